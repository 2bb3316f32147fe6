import { setTimeout as sleep } from 'node:timers/promises';
import { type FailureKind, SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { Pending } from '../../base/wait.ts';
import { ApiError, type KubeClient } from '../../kube/client.ts';
import { machineOrigin } from '../../spec/providers.ts';
import { type Census, takeCensus } from '../machines.ts';
import { type RunContext, runStep } from '../steps.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import { deadlineNotice, RepeatedErrors } from './patience.ts';

export interface Wait<T> {
  id: string;
  /** To follow "wait for". */
  what: string;
  /** A URL, for the notice. */
  at?: string | undefined;
  failure: FailureKind;
  limitMs: number;
  /** Gets a fresh look at the cluster each time that the API answers. */
  probe(look: Look): Promise<T | Pending>;
  /** Hears of each time that it does not. It may throw, to end the wait. */
  onError?(error: ApiError): Promise<void> | void;
  /** Whether to go on though the time is up. */
  isEnding?(): boolean;
  /** Gives or throws the outcome when the time is up. `state` follows "waiting for". */
  onTimeout(state: string): T;
}

export interface Look extends Census {
  client: KubeClient;
  signal: AbortSignal;
}

export interface WatcherOptions {
  intervalMs?: number;
  /** How long a fault must last unchanged to count as one that will not heal. */
  lastingMs?: number;
  /** Called each time that the API answers, which shows that the machines run. */
  onAnswer?(): Promise<void>;
}

const notBegun = '"slipway create cluster" to start the machines';
const untrusted = /^(UNABLE_TO_(VERIFY|GET)_|CERT_|ERR_TLS_CERT_)|SELF_SIGNED/;

/**
 * Follows a cluster through its API, holding no lock. It polls, and each request has a limit,
 * so a balancer that drops a connection without a word costs one request and not the wait.
 */
export class Watcher {
  private client: KubeClient | undefined;
  private untrustedSince: number | undefined;

  constructor(
    readonly cluster: StoredCluster,
    readonly context: RunContext,
    private readonly options: WatcherOptions = {},
  ) {}

  hasLasted(since: number): boolean {
    return Date.now() - since >= (this.options.lastingMs ?? 30_000);
  }

  until<T>(wait: Wait<T>): Promise<T> {
    const { emit, signal } = this.context;
    const { id, what, at, failure, limitMs } = wait;
    emit({ type: 'notice', message: deadlineNotice(limitMs, at ? `${what} at ${at}` : what) });
    return runStep({ emit, signal }, { id, title: `Wait for ${what}`, failure, run: (task) => this.poll(wait, task) });
  }

  close(): void {
    this.client?.close();
  }

  private async poll<T>(wait: Wait<T>, task: Task): Promise<T> {
    const deadline = Date.now() + wait.limitMs;
    const isOver = (): boolean => Date.now() >= deadline && !wait.isEnding?.();
    const over = new AbortController();
    const signal = AbortSignal.any([task.signal, over.signal]);
    const timer = setInterval(() => isOver() && over.abort(), 100);
    const errors = new RepeatedErrors();
    let [state, shown] = ['the API (no answer)', ''];
    try {
      while (!signal.aborted) {
        const result = await this.attempt(wait, signal);
        if (!(result instanceof Pending || result instanceof ApiError)) return result;
        if (signal.aborted) break;
        state = result instanceof Pending ? result.what : `the API (${result.reason})`;
        const news = result instanceof Pending ? state : errors.note(state);
        if (news !== undefined && news !== shown) task.progress(`waiting for ${news}`);
        shown = news ?? shown;
        if (isOver()) break;
        await sleep(this.options.intervalMs ?? 1000, undefined, { signal }).catch(() => {});
      }
    } finally {
      clearInterval(timer);
    }
    task.signal.throwIfAborted();
    return wait.onTimeout(state);
  }

  private async attempt<T>(wait: Wait<T>, signal: AbortSignal): Promise<T | Pending | ApiError> {
    try {
      const client = await this.connect();
      if (!client) return new Pending(notBegun);
      const census = await takeCensus(this.cluster, client, signal);
      this.untrustedSince = undefined;
      await this.options.onAnswer?.();
      return await wait.probe({ ...census, client, signal });
    } catch (error) {
      if (signal.aborted) return new Pending('');
      if (!(error instanceof ApiError)) throw error;
      // A balancer keeps a connection on the server that it began with, as on a bootstrap machine that has left etcd.
      this.client?.dropIdleConnections();
      this.refuseStranger(error);
      await wait.onError?.(error);
      return error;
    }
  }

  /** A create beside this wait may have yet to say where the API is, or may fail and take the cluster away. */
  private async connect(): Promise<KubeClient | undefined> {
    const { cluster } = this;
    const { server } = cluster.record;
    await cluster.reload();
    if (cluster.record.server !== server) {
      this.close();
      this.client = undefined;
    }
    // Until then, what answers at its endpoint is another's.
    if (cluster.record.state === 'staged' && machineOrigin(cluster.record.spec) !== 'self-booting') return undefined;
    this.client ??= await cluster.connect(this.context.emit).catch((error: unknown) => {
      if (error instanceof SlipwayError && error.code === 'cluster-unfinished') return undefined;
      throw error;
    });
    return this.client;
  }

  /** For a while it may be one stale member of a balancer. */
  private refuseStranger({ errno = '', reason }: ApiError): void {
    this.untrustedSince = untrusted.test(errno) ? (this.untrustedSince ?? Date.now()) : undefined;
    if (this.untrustedSince === undefined || !this.hasLasted(this.untrustedSince)) return;
    const { server, name } = this.cluster.record;
    throw new SlipwayError(
      'api-untrusted',
      `${server} keeps showing a certificate that is not good for ${name}: ${reason}`,
      {
        hint:
          errno === 'CERT_HAS_EXPIRED' || errno === 'CERT_NOT_YET_VALID'
            ? "Compare this host's clock with the machines', and both with the certificate's dates."
            : 'Another cluster may hold the endpoint, the machines may have booted from older documents, or the balancer may end TLS where it must pass TCP through.',
      },
    );
  }
}
