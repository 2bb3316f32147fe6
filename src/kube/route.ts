import { lookup as systemLookup } from 'node:dns/promises';
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, isIP } from 'node:net';
import { type Duplex, pipeline } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { errnoOf } from '../base/errors.ts';
import { withoutBrackets } from '../base/url.ts';

/** The ways to an API server besides the plain one. */
export interface Detours {
  /** Where the server is, for as long as its name does not resolve. */
  address?: string | undefined;
  /** Connects from among the machines, for where this host has no route to them. */
  dial?: ((host: string, port: number) => Duplex) | undefined;
  /** Told once of each detour that has led to the server. */
  onDetour?: ((message: string) => void) | undefined;
  /** In place of the system's resolver. */
  lookup?: ((name: string) => Promise<unknown>) | undefined;
}

/** A connection on which TLS has yet to begin. */
export interface Way {
  stream: Duplex;
  /** To be called once the server has proved who it is. */
  confirm(): void;
}

/** For a resolver or a firewall that says nothing. */
const patienceMs = 3000;
const noRoute = ['ENETUNREACH', 'EHOSTUNREACH', 'ETIMEDOUT', 'ENOTFOUND', 'EAI_AGAIN', 'EACCES', 'EPERM'];

/** Finds a way to one server. Whichever it is, the certificate is checked against the server's own name. */
export class Route {
  private readonly host: string;
  private readonly port: number;
  private readonly said = new Set<string>();
  private readonly connecting = new Set<Duplex>();
  private mustDial = false;

  constructor(
    server: string,
    private readonly detours: Detours,
  ) {
    const { hostname, port } = new URL(server);
    this.host = withoutBrackets(hostname);
    this.port = Number(port || 443);
  }

  async open(): Promise<Way> {
    const target = await this.target();
    const direct = await this.direct(target);
    const stream = direct ?? this.dial(target);
    const confirm = (): void => {
      if (target !== this.host)
        this.say(`${this.host} does not resolve yet, so slipway dials ${target} and still verifies the name.`);
      if (direct) return;
      this.mustDial = true;
      this.say(`This host has no route to ${target}, so slipway reaches the API through one of the machines.`);
    };
    return { stream, confirm };
  }

  /** Ends the attempts that are under way, which would keep the process alive. */
  close(): void {
    for (const socket of this.connecting) socket.destroy(new Error('closed'));
  }

  /** The flags that send a kubectl the same way. Any port that they name is served while this process lives. */
  async kubectlFlags(): Promise<string[]> {
    const flagsFor = (host: string, port: number): string[] => [
      `--server=https://${isIP(host) === 6 ? `[${host}]` : host}:${port}`,
      `--tls-server-name=${this.host}`,
    ];
    const target = await this.target();
    if (await this.hasRoute(target)) return target === this.host ? [] : flagsFor(target, this.port);
    const relay = createServer((socket) => pipeline(socket, this.dial(target), socket, () => {})).unref();
    await once(relay.listen(0, '127.0.0.1'), 'listening');
    return flagsFor('127.0.0.1', (relay.address() as AddressInfo).port);
  }

  private async target(): Promise<string> {
    const { address, lookup = systemLookup } = this.detours;
    if (address === undefined || isIP(this.host)) return this.host;
    const resolved = lookup(this.host).then(() => this.host);
    return Promise.race([resolved.catch(() => address), sleep(patienceMs, address, { ref: false })]);
  }

  private async hasRoute(target: string): Promise<boolean> {
    if (!this.detours.dial) return true;
    // A refusal comes from the other end.
    return this.direct(target).then(
      (stream) => stream?.destroy() !== undefined,
      () => true,
    );
  }

  /** Gives nothing if there is no route, and another way to try. */
  private async direct(host: string): Promise<Duplex | undefined> {
    if (this.mustDial) return undefined;
    const { dial } = this.detours;
    const socket = connect({ host, port: this.port, noDelay: true, keepAlive: true });
    const silence = Object.assign(new Error(`no answer from ${host}`), { code: 'ETIMEDOUT' });
    const timer = setTimeout(() => socket.destroy(silence), dial ? patienceMs : 3 * patienceMs);
    this.connecting.add(socket);
    try {
      await once(socket, 'connect');
      return socket;
    } catch (error) {
      if (dial && noRoute.includes(errnoOf(error) ?? '')) return undefined;
      throw error;
    } finally {
      clearTimeout(timer);
      this.connecting.delete(socket);
    }
  }

  private dial(host: string): Duplex {
    if (!this.detours.dial) throw new RangeError('this route has no way through the machines');
    return this.detours.dial(host, this.port);
  }

  private say(message: string): void {
    if (!this.said.has(message)) this.detours.onDetour?.(message);
    this.said.add(message);
  }
}
