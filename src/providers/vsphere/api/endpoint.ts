import { isIP, type Socket } from 'node:net';
import { type ConnectionOptions, connect, type SecureContext, type TLSSocket } from 'node:tls';
import { Client, type Dispatcher, Pool } from 'undici';
import { errnoOf, messageOf, SlipwayError } from '../../../base/errors.ts';
import type { Task } from '../../../base/events.ts';
import { proxyFor } from '../../../release/upstream/proxy.ts';
import { type Trust, trustOf } from '../../cloud/trust.ts';
import { Fault, noAnswer } from './faults.ts';

export interface Address {
  server: string;
  port: number;
  /** In PEM, beside the system's. */
  authorities: () => Promise<string>;
  /** SHA-1 or SHA-256. With it, no other certificate is trusted. */
  thumbprint?: string | undefined;
}

export interface Answer {
  status: number;
  cookies: string[];
  text: string;
}

const [connectMs, stallMs] = [20_000, 120_000];
const digits = (thumbprint: string): string => thumbprint.replaceAll(':', '').toUpperCase();

/**
 * HTTPS to one vCenter. Not a byte is sent before its certificate has passed. The clouds' transport does not fit: it knows
 * no thumbprints, and takes status 500, with which SOAP refuses, for a reason to try again.
 */
export class Endpoint {
  private readonly url: URL;
  private pool: Pool | undefined;
  private wasReached = false;
  private trust: Trust | undefined;
  private passed: string | undefined;

  constructor(
    private readonly address: Address,
    private readonly env: NodeJS.ProcessEnv,
  ) {
    const { server, port } = address;
    this.url = new URL(`https://${isIP(server) === 6 ? `[${server}]` : server}:${port}`);
  }

  async send(
    request: Pick<Dispatcher.RequestOptions, 'method' | 'path' | 'body'>,
    headers: Record<string, string>,
    task: Task,
  ): Promise<Answer> {
    const proxy = proxyFor(this.url, this.env);
    this.pool ??= this.open(proxy);
    try {
      const answer = await this.pool.request({
        ...request,
        headers: { ...headers, 'user-agent': 'slipway' },
        // One of its own, as a task's would gather a listener for each request under way.
        signal: AbortSignal.any([task.signal]),
      });
      this.wasReached = true;
      const cookies = [answer.headers['set-cookie'] ?? []].flat().map((line) => line.replace(/;.*/, ''));
      return { status: answer.statusCode, cookies, text: await answer.body.text() };
    } catch (error) {
      task.signal.throwIfAborted();
      if (error instanceof SlipwayError) throw error;
      const reason = `${messageOf(error) || errnoOf(error)}${proxy ? ` (through the proxy ${proxy.origin})` : ''}`;
      // One that was never reached is likely misnamed, and is not waited for.
      const fault = this.wasReached || errnoOf(error) === 'UND_ERR_SOCKET' ? noAnswer : 'Unreachable';
      throw new Fault(fault, 'cloud-unreachable', `Could not reach the vCenter ${this.url.host}: ${reason}.`, {
        hint: "Check its name and port, this host's DNS, and HTTPS_PROXY and NO_PROXY.",
      });
    }
  }

  /** What another client needs to trust this vCenter too, once it has answered. Those in Go know only SHA-1. */
  get grounds(): { thumbprint: string | undefined; caPem: string | undefined } {
    return { thumbprint: this.address.thumbprint && this.passed, caPem: this.trust?.privateRoots().join('') };
  }

  async close(): Promise<void> {
    const { pool } = this;
    this.pool = undefined;
    await pool?.close();
  }

  private open(proxy: URL | undefined): Pool {
    return new Pool(this.url.origin, {
      connections: 8,
      headersTimeout: stallMs,
      bodyTimeout: stallMs,
      maxResponseSize: 256 * 2 ** 20,
      connect: (_options, done) =>
        void this.dial(proxy).then(
          (socket) => done(null, socket),
          (error: Error) => done(error, null),
        ),
    });
  }

  private async dial(proxy: URL | undefined): Promise<TLSSocket> {
    const trust = this.trust ?? (await trustOf(await this.address.authorities(), this.env));
    this.trust ??= trust;
    const { tls } = this.trust;
    const { server: host, port } = this.address;
    const tunnel = proxy && (await throughProxy(proxy, `${this.url.hostname}:${port}`, tls.secureContext));
    // The verdict is read below, where the certificate is still at hand for the error.
    const options: ConnectionOptions = { ...tls, host, port, rejectUnauthorized: false };
    const socket = connect({ ...options, ...(tunnel && { socket: tunnel }), ...(!isIP(host) && { servername: host }) });
    socket.setTimeout(connectMs, () => socket.destroy(new Error(`no answer within ${connectMs / 1000} s`)));
    await new Promise((resolve, reject) => socket.once('secureConnect', resolve).on('error', reject));
    socket.setTimeout(0).setNoDelay();
    const distrust = this.distrustOf(socket);
    if (distrust) {
      socket.destroy();
      throw distrust;
    }
    this.passed = socket.getPeerCertificate().fingerprint;
    return socket;
  }

  private distrustOf(socket: TLSSocket): SlipwayError | undefined {
    const { fingerprint, fingerprint256 } = socket.getPeerCertificate();
    const pinned = this.address.thumbprint;
    if (pinned ? [fingerprint, fingerprint256].map(digits).includes(digits(pinned)) : socket.authorized)
      return undefined;
    const why = pinned
      ? `it is not the one with the thumbprint ${pinned}`
      : reasonFor(String(socket.authorizationError));
    const message = `Could not trust the certificate of the vCenter ${this.url.host}: ${why}. Its SHA-256 thumbprint is ${fingerprint256}.`;
    return new SlipwayError('cloud-not-trusted', message, {
      kind: 'infrastructure',
      hint: pinned
        ? "If vCenter's administrator confirms that its certificate was renewed, put that thumbprint in place of the old one."
        : `If vCenter's administrator confirms that thumbprint, give it as this vCenter's "thumbprint". Or trust its authority, which is in ${this.url.origin}/certs/download.zip: name the file in NODE_EXTRA_CA_CERTS, or add it to this system's.`,
    });
  }
}

function reasonFor(code: string): string {
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID') return 'it is for another name';
  if (code === 'CERT_HAS_EXPIRED') return 'it has expired';
  return /SELF_SIGNED|UNABLE_TO/.test(code) ? 'no authority that this host trusts has signed it' : code;
}

async function throughProxy(proxy: URL, target: string, secureContext: SecureContext | undefined): Promise<Socket> {
  const client = new Client(proxy.origin, { connect: { secureContext }, headersTimeout: connectMs });
  const login = Buffer.from(decodeURIComponent(`${proxy.username}:${proxy.password}`)).toString('base64');
  const headers = { host: target, ...(proxy.username && { 'proxy-authorization': `Basic ${login}` }) };
  try {
    const { statusCode, socket } = await client.connect({ path: target, headers });
    if (statusCode === 200) return socket as Socket;
    socket.on('error', () => {}).destroy();
    throw new Error(`the proxy answered with status ${statusCode}`);
  } finally {
    await client.close();
  }
}
