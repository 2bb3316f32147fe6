import { Readable } from 'node:stream';
import { Agent, type Dispatcher, ProxyAgent, request } from 'undici';
import { messageOf, SlipwayError } from '../../../base/errors.ts';
import { readUserFile } from '../../../base/text.ts';
import { proxyFor } from '../../../release/upstream/proxy.ts';

interface Signed {
  protocol: string;
  hostname: string;
  port?: number | undefined;
  method: string;
  path: string;
  query?: Record<string, string | string[] | null> | undefined;
  headers: Record<string, string>;
  body?: string | Uint8Array | undefined;
}

interface Handled {
  response: { statusCode: number; headers: Record<string, string>; body: Readable };
}

const stallMs = 60_000;

/** Sends the SDK's requests. Its own handler knows neither HTTPS_PROXY nor AWS_CA_BUNDLE, which AWS's other tools do. */
export class Handler {
  private readonly routes = new Map<string, Dispatcher>();

  private constructor(
    private readonly env: NodeJS.ProcessEnv,
    private readonly ca: string | undefined,
  ) {}

  static async open(env: NodeJS.ProcessEnv): Promise<Handler> {
    const unreadable = (error: unknown): never => {
      throw new SlipwayError('invalid-variable', `AWS_CA_BUNDLE cannot be read: ${messageOf(error)}`, {
        kind: 'usage',
      });
    };
    return new Handler(env, env.AWS_CA_BUNDLE ? await readUserFile(env.AWS_CA_BUNDLE).catch(unreadable) : undefined);
  }

  async handle(signed: Signed, { abortSignal }: { abortSignal?: AbortSignal } = {}): Promise<Handled> {
    const url = urlOf(signed);
    const answer = await request(url, {
      method: signed.method as Dispatcher.HttpMethod,
      headers: signed.headers,
      body: signed.body,
      dispatcher: this.route(proxyFor(url, this.env)),
      signal: abortSignal,
      headersTimeout: stallMs,
      bodyTimeout: stallMs,
    });
    // Read here, so that a line that breaks halfway is not taken for an answer.
    const body = Readable.from([Buffer.from(await answer.body.arrayBuffer())]);
    const headers = Object.fromEntries(Object.entries(answer.headers).map(([name, value]) => [name, String(value)]));
    return { response: { statusCode: answer.statusCode, headers, body } };
  }

  private route(proxy: URL | undefined): Dispatcher {
    const key = proxy?.href ?? 'direct';
    const tls = { ca: this.ca };
    const route =
      this.routes.get(key) ??
      (proxy
        ? new ProxyAgent({ uri: key, requestTls: tls, connections: 16 })
        : new Agent({ connect: tls, connections: 16 }));
    this.routes.set(key, route);
    return route;
  }
}

function urlOf({ protocol, hostname, port, path, query = {} }: Signed): URL {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values ?? ''].flat().map((value) => `${encodeURIComponent(name)}=${encodeURIComponent(value)}`),
  );
  return new URL(
    `${protocol}//${hostname}${port ? `:${port}` : ''}${path}${pairs.length ? '?' : ''}${pairs.join('&')}`,
  );
}
