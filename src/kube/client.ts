import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { text } from 'node:stream/consumers';
import { messageOf, SlipwayError } from '../base/errors.ts';
import { isJsonObject, type Json } from '../base/json.ts';

export interface Connection {
  server: string;
  caPem: string;
  certPem?: string;
  keyPem?: string;
  /** Asked for each request, as tokens are replaced. */
  token?: () => Promise<string>;
}

export interface RequestOptions {
  body?: Json;
  contentType?: string;
  signal?: AbortSignal | undefined;
  /** How long the server may be silent. */
  timeoutMs?: number;
}

/** The API refused a request, or, with status 0, did not answer it. */
export class ApiError extends SlipwayError {
  constructor(
    readonly status: number,
    /** In the server's or the network's own words. */
    readonly reason: string,
    request: string,
  ) {
    super(status === 0 ? 'api-unreachable' : 'api-refused', `${request}: ${reason}`);
  }

  /** Whether the same request may succeed later. */
  get transient(): boolean {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }

  // SlipwayError's own test would take any slipway error for this one.
  static override [Symbol.hasInstance](value: unknown): boolean {
    return value instanceof SlipwayError && 'status' in value;
  }
}

/** Turns the named statuses into `undefined`. */
export async function unlessStatus<T>(statuses: number[], work: Promise<T>): Promise<T | undefined> {
  try {
    return await work;
  } catch (error) {
    if (error instanceof ApiError && statuses.includes(error.status)) return undefined;
    throw error;
  }
}

/** A small Kubernetes client. It goes straight to the server, whatever proxy the environment names. */
export class KubeClient {
  private readonly agent: Agent;

  constructor(private readonly connection: Connection) {
    this.agent = new Agent({
      keepAlive: true,
      maxSockets: 16,
      ca: connection.caPem,
      cert: connection.certPem,
      key: connection.keyPem,
    });
  }

  async json(method: string, path: string, options: RequestOptions = {}): Promise<Json> {
    return JSON.parse(await this.text(method, path, options));
  }

  async text(method: string, path: string, options: RequestOptions = {}): Promise<string> {
    const response = await this.open(method, path, options);
    return text(response).catch((error: unknown) => this.unanswered(error, `${method} ${path}`, options));
  }

  /** Gives a successful response before its body has come. */
  async open(method: string, path: string, options: RequestOptions = {}): Promise<IncomingMessage> {
    const { body, signal, timeoutMs = 15_000 } = options;
    const { server, token } = this.connection;
    const headers = {
      'user-agent': 'slipway',
      ...(body !== undefined && { 'content-type': options.contentType ?? 'application/json' }),
      ...(token && { authorization: `Bearer ${await token()}` }),
    };
    const what = `${method} ${path.split('?')[0]}`;
    let response: IncomingMessage;
    let refusal: string;
    try {
      const sent = request(server + path, { method, headers, signal, agent: this.agent, timeout: timeoutMs });
      sent.on('timeout', () => sent.destroy(new Error(`no answer for ${timeoutMs / 1000} s`)));
      // Once there is a response, it reports errors.
      sent.on('error', () => {}).end(body === undefined ? undefined : JSON.stringify(body));
      [response] = await once(sent, 'response');
      if ((response.statusCode ?? 0) < 300) return response;
      refusal = await text(response);
    } catch (error) {
      return this.unanswered(error, what, options);
    }
    throw new ApiError(response.statusCode ?? 0, reasonIn(refusal), what);
  }

  close(): void {
    this.agent.destroy();
  }

  private unanswered(error: unknown, what: string, { signal }: RequestOptions): never {
    signal?.throwIfAborted();
    throw new ApiError(0, messageOf(error), what);
  }
}

function reasonIn(body: string): string {
  try {
    const status: unknown = JSON.parse(body);
    return isJsonObject(status) && typeof status.message === 'string' ? status.message : body;
  } catch {
    return body.trim();
  }
}
