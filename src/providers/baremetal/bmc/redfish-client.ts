import type { ConnectionOptions } from 'node:tls';
import { Agent, request } from 'undici';
import * as z from 'zod';
import { errnoOf, messageOf, SlipwayError } from '../../../base/errors.ts';
import type { Task } from '../../../base/events.ts';
import { type JsonObject, parseIfJson } from '../../../base/json.ts';
import type { Login } from '../../../spec/premises.ts';
import { type Pause, realPause } from '../../cloud/graph/retry.ts';
import { type Complain, plainly } from './bmc.ts';
import { patiently, Setback } from './patience.ts';
import { collectionSchema, complaintIn, taskSchema } from './redfish-schemas.ts';

export interface RedfishAccess {
  origin: string;
  login: Login;
  tls: ConnectionOptions;
  complain: Complain;
  pause?: Pause;
}

interface Answer {
  status: number;
  header(name: string): string | undefined;
  body: unknown;
}

interface Call {
  method: 'GET' | 'POST' | 'PATCH';
  path: string;
  body?: JsonObject;
  etag?: string | undefined;
}

export interface Read<T> {
  path: string;
  value: T;
  etag: string | undefined;
}

/** An answer that says no. `words` are the BMC's own, with the IDs of its messages. */
export class Refusal extends SlipwayError {
  // The base class takes every slipway error for its own, and so would this one.
  static override [Symbol.hasInstance](value: unknown): value is Refusal {
    return value instanceof SlipwayError && 'status' in value;
  }

  constructor(
    { code, message, kind, hint }: SlipwayError,
    readonly status: number,
    readonly words: string,
  ) {
    super(code, message, { kind, hint });
  }
}

const limits = {
  firstAnswerMs: 20_000,
  answerMs: 120_000,
  bytes: 4 << 20,
  redirects: 3,
  members: 512,
  taskPolls: 600,
  bootTaskPolls: 20,
  looks: 10,
};
const busyWords = /TemporarilyUnavailable|ResourceInUse|DuringSystemPOST|InProgress|SYS518|\b(busy|not ready)\b/i;
const taggedSchema = z.object({ '@odata.etag': z.string() });

/**
 * Redfish over HTTP with Basic authentication, which every service must take, and which uses up none of a BMC's few
 * sessions. It goes through no proxy, and to no other origin whatever a link says.
 */
export class RedfishClient {
  private readonly agent: Agent;
  private readonly pause: Pause;
  private isReached = false;

  constructor(private readonly access: RedfishAccess) {
    this.agent = new Agent({ connect: access.tls, connections: 2, maxResponseSize: limits.bytes });
    this.pause = access.pause ?? realPause;
  }

  patiently<T>(task: Task, work: () => Promise<T>): Promise<T> {
    return patiently(task, this.pause, work);
  }

  async read<T>(path: string, schema: z.ZodType<T>, task: Task): Promise<Read<T>> {
    const { body, header } = await this.patiently(task, () => this.call({ method: 'GET', path }, task));
    const parsed = schema.safeParse(body);
    if (parsed.success)
      return { path, value: parsed.data, etag: header('etag') ?? taggedSchema.safeParse(body).data?.['@odata.etag'] };
    const hint = 'Check that bmc.address names a Redfish service, and a system of it.';
    throw this.access.complain('bmc-unfit', `answers ${plainly(path)} with something that is not Redfish`, hint);
  }

  /** For what a BMC may lack, or keep behind a licence. */
  readIfThere<T>(path: string, schema: z.ZodType<T>, task: Task): Promise<Read<T> | undefined> {
    return this.read(path, schema, task).catch((error: unknown) => {
      if (error instanceof Refusal && [400, 403, 404, 405, 501].includes(error.status)) return undefined;
      throw error;
    });
  }

  /** Gives a change some seconds to show. Not every BMC ever shows it, so that is no failure. */
  async waitToShow<T>(path: string, schema: z.ZodType<T>, shows: (value: T) => boolean, task: Task): Promise<void> {
    for (let looks = 1; looks < limits.looks && !shows((await this.read(path, schema, task)).value); looks++)
      await this.pause(200 * looks, task.signal);
  }

  /** The paths of a collection's members, from all of its pages. */
  async members(path: string | undefined, task: Task): Promise<string[]> {
    const found: string[] = [];
    for (let [next, pages] = [path, 0]; next && Math.max(pages, found.length) < limits.members; pages++) {
      const page: z.output<typeof collectionSchema> | undefined = (await this.readIfThere(next, collectionSchema, task))
        ?.value;
      found.push(...(page?.Members ?? []));
      next = page?.['Members@odata.nextLink'];
    }
    return found.slice(0, limits.members);
  }

  /** One after the other, as a BMC has little to spare. */
  async readAll<T>(paths: string[], schema: z.ZodType<T>, task: Task): Promise<Read<T>[]> {
    const found: (Read<T> | undefined)[] = [];
    for (const path of paths) found.push(await this.readIfThere(path, schema, task));
    return found.filter((one) => one !== undefined);
  }

  /** Like `patch`, it throws setbacks, and so belongs inside `patiently`. */
  async post(path: string, body: JsonObject, task: Task): Promise<void> {
    await this.finish(await this.call({ method: 'POST', path, body }, task), task);
  }

  async patch(resource: Read<unknown>, body: JsonObject, task: Task): Promise<void> {
    await this.finish(await this.change(resource, body, task), task);
  }

  /** A boot setting may become a job that runs only as the host starts, so it is followed for a few seconds. */
  async patchBoot(resource: Read<unknown>, body: JsonObject, task: Task): Promise<void> {
    await this.follow(await this.change(resource, body, task), limits.bootTaskPolls, task);
  }

  /** Some BMCs give a weak tag and take only a strong one, and some take none of their own. */
  private async change({ path, etag }: Read<unknown>, body: JsonObject, task: Task): Promise<Answer> {
    const tags = [...new Set([etag, etag?.replace(/^W\//, ''), undefined])];
    for (;;) {
      try {
        return await this.call({ method: 'PATCH', path, body, etag: tags.shift() }, task);
      } catch (error) {
        if (!(error instanceof Refusal) || ![412, 428].includes(error.status)) throw error;
        // The resource has changed since it was read.
        if (tags.length === 0) throw new Setback('failed', error);
      }
    }
  }

  private async finish(first: Answer, task: Task): Promise<void> {
    const path = await this.follow(first, limits.taskPolls, task);
    if (path) throw this.access.complain('bmc-failed', `has not finished the task ${plainly(path)} in ten minutes`);
  }

  /** Follows what was only accepted. Gives the path of its task if that has not ended. */
  private async follow(first: Answer, mostPolls: number, task: Task): Promise<string | undefined> {
    const accepted = first.status === 202 ? taskSchema.safeParse(first.body).data : undefined;
    const path = first.status === 202 && (first.header('location') ?? accepted?.TaskMonitor ?? accepted?.['@odata.id']);
    if (!path) return undefined;
    for (let polls = 1; polls <= mostPolls; polls++) {
      const answer = await this.patiently(task, () => this.call({ method: 'GET', path }, task)).catch(
        (error: unknown) => {
          // A monitor may go as soon as its task has ended.
          if (error instanceof Refusal && [404, 410].includes(error.status)) return undefined;
          throw error;
        },
      );
      const { TaskState, TaskStatus } = taskSchema.safeParse(answer?.body).data ?? {};
      if (/^(Exception|Killed|Cancelled)$/.test(TaskState ?? '') || TaskStatus === 'Critical')
        throw this.access.complain('bmc-failed', `gave up a task: ${complaintIn(answer?.body).text || TaskState}`);
      if (TaskState ? TaskState === 'Completed' : answer?.status !== 202) return undefined;
      await this.pause(Math.min(100 * polls, 1000), task.signal);
    }
    return path;
  }

  private async call(call: Call, task: Task, redirects = 0): Promise<Answer> {
    const { complain, login } = this.access;
    const answer = await this.send(call, task);
    const { status } = answer;
    const location = answer.header('location');
    if (status < 300) return answer;
    if ([301, 302, 307, 308].includes(status) && location && redirects < limits.redirects)
      return this.call({ ...call, path: location }, task, redirects + 1);
    if (status === 401) throw complain('bmc-login-refused', `refused the user ${login.user} or the password`);
    const { text, ids } = complaintIn(answer.body);
    const what = `answered ${call.method} ${plainly(call.path)} with ${status}${text && `: ${text}`}`;
    const hint = `Check that ${login.user} may switch the power and use virtual media, and that the BMC is licensed for that.`;
    const refusal = new Refusal(complain('bmc-failed', what, status === 403 ? hint : undefined), status, ids + text);
    const askedMs = Number(/^\d+$/.exec(answer.header('retry-after') ?? '') ?? 0) * 1000;
    if ([429, 503].includes(status) || busyWords.test(refusal.words)) throw new Setback('busy', refusal, askedMs);
    throw [408, 500, 502, 504].includes(status) ? new Setback('failed', refusal) : refusal;
  }

  private async send({ method, path, body, etag }: Call, task: Task): Promise<Answer> {
    const { origin, login } = this.access;
    // A link may have the name by which the BMC knows itself.
    const { pathname = '/', search = '' } = URL.parse(path, origin) ?? {};
    const limitMs = this.isReached ? limits.answerMs : limits.firstAnswerMs;
    const limit = AbortSignal.timeout(limitMs);
    try {
      const answer = await request(`${origin}${pathname}${search}`, {
        method,
        headers: {
          accept: 'application/json',
          authorization: `Basic ${Buffer.from(`${login.user}:${login.password}`).toString('base64')}`,
          'odata-version': '4.0',
          'user-agent': 'slipway',
          ...(body && { 'content-type': 'application/json' }),
          ...(etag && { 'if-match': etag }),
        },
        body: body && JSON.stringify(body),
        dispatcher: this.agent,
        signal: AbortSignal.any([task.signal, limit]),
      });
      const text = await answer.body.text();
      this.isReached = true;
      task.debug(`${method} ${origin}${pathname}: ${answer.statusCode}`);
      return { status: answer.statusCode, header: (name) => answer.headers[name]?.toString(), body: parseIfJson(text) };
    } catch (error) {
      task.signal.throwIfAborted();
      throw this.noAnswer(limit.aborted ? `nothing came in ${limitMs / 1000} s` : error);
    }
  }

  private noAnswer(error: unknown): Error {
    const { complain } = this.access;
    const reason = plainly(messageOf(error) || (errnoOf(error) ?? ''));
    if (/CERT|SELF_SIGNED|UNABLE_TO_VERIFY/.test(errnoOf(error) ?? '')) {
      const hint = "Name its authority in the host's bmc.caFile, or set bmc.disableCertificateVerification.";
      return complain('bmc-not-trusted', `has a certificate that cannot be trusted: ${reason}`, hint);
    }
    return new Setback(
      this.isReached ? 'failed' : 'neverReached',
      complain('bmc-unreachable', `does not answer: ${reason}`),
    );
  }
}
