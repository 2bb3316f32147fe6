import { SlipwayError } from '../../../base/errors.ts';
import type { Task } from '../../../base/events.ts';
import type { Pending } from '../../../base/wait.ts';
import type { Call } from '../../cloud/graph/kind.ts';
import { Reader } from '../../cloud/graph/reader.ts';
import type { Pause } from '../../cloud/graph/retry.ts';
import type { commands } from './commands.ts';
import { troubleOf } from './errors.ts';

export type Operation = keyof typeof commands;
type CommandOf<O extends Operation> = InstanceType<(typeof commands)[O]>;
export type Input<O extends Operation> = CommandOf<O>['input'];
export type Output<O extends Operation> = Awaited<ReturnType<ReturnType<CommandOf<O>['resolveMiddleware']>>>['output'];

/** Signed in to one account's region, for one cluster. */
export interface Aws {
  clusterId: string;
  account: string;
  region: string;
  pause: Pause;
  /** Outlasts throttling, and a read any passing failure. A write that may have been carried out is not sent again. */
  send<O extends Operation>(operation: O, input: Input<O>, task: Task): Promise<Output<O>>;
}

export type AwsCall = Call<Aws>;

export function send<O extends Operation>({ api, task }: AwsCall, operation: O, input: Input<O>): Promise<Output<O>> {
  return api.send(operation, input, task);
}

/** Each service has its own words for where the next page begins. */
interface Page {
  NextToken?: string;
  NextMarker?: string;
  IsTruncated?: boolean;
  Marker?: string;
}

function afterPage({ NextToken, NextMarker, IsTruncated, Marker }: Page): object | undefined {
  if (NextToken) return { NextToken };
  const marker = NextMarker || (IsTruncated ? Marker : undefined);
  return marker ? { Marker: marker } : undefined;
}

/** The items of every page. A page may be empty and still not be the last. */
export async function all<O extends Operation, Item>(
  call: AwsCall,
  operation: O,
  input: Input<O>,
  itemsOf: (page: Output<O>) => Item[] | undefined,
): Promise<Item[]> {
  const items: Item[] = [];
  for (let start: object | undefined = {}; start; ) {
    const page: Output<O> = await send(call, operation, { ...input, ...start });
    items.push(...(itemsOf(page) ?? []));
    start = afterPage(page as Page);
  }
  return items;
}

export function unlessMissing<T>(work: Promise<T>): Promise<T | undefined> {
  return work.catch((error: unknown) => (troubleOf(error) === 'missing' ? undefined : Promise.reject(error)));
}

export function until<T>({ api, task }: AwsCall, probe: () => Promise<T | Pending>): Promise<T> {
  return new Reader({ api, kinds: [], lagMs: 0, troubleOf, pause: api.pause }).until(task, probe);
}

/** The SDK's types leave every field of an answer optional. */
export function given<T>(value: T | undefined, field: string): T {
  if (value !== undefined) return value;
  throw new SlipwayError('unexpected-answer', `An answer from AWS has no ${field}.`, {
    kind: 'infrastructure',
    hint: 'Check provider.aws.serviceEndpoints and AWS_ENDPOINT_URL.',
  });
}

/** For calls that take only so many names. */
export function inBatches<T>(items: readonly T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, at) => items.slice(at * size, (at + 1) * size));
}
