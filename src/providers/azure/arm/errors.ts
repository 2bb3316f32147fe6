import { SlipwayError } from '../../../base/errors.ts';
import type { Task } from '../../../base/events.ts';
import { isJsonObject, type Json, parseIfJson } from '../../../base/json.ts';
import { objectsAt, textAt } from './shapes.ts';

/** What ARM said of a request or an operation that failed. It is the cause of the error that callers get. */
export class Refusal extends Error {
  constructor(
    /** 0 for an operation that was accepted and failed later. */
    readonly status: number,
    /** The outermost first. */
    readonly codes: readonly string[],
    message: string,
  ) {
    super(message);
  }

  is(pattern: RegExp): boolean {
    return this.codes.some((code) => pattern.test(code));
  }
}

export function refusalOf({ status, text }: { status: number; text: string }): Refusal {
  const body = parseIfJson(text);
  const flattened = (error: Json): Json[] => [error, ...objectsAt(error, 'details').flatMap(flattened)];
  const errors = isJsonObject(body) ? flattened(body.error ?? body) : [];
  const codes = errors.flatMap((error) => textAt(error, 'code') || []);
  const said = [...new Set(errors.flatMap((error) => textAt(error, 'message') || []))].join(' ');
  const message = (said || text.slice(0, 200) || 'no reason was given').replace(/[\s\p{Cc}]+/gu, ' ').trim();
  return new Refusal(status, codes, `${message} (${codes.join(', ') || `status ${status}`})`);
}

export function refusalIn(error: unknown): Refusal | undefined {
  return error instanceof Refusal ? error : error instanceof Error ? refusalIn(error.cause) : undefined;
}

export const quotaHint =
  "Ask for a higher quota (on a Hub, its operator sets it in the subscription's plan), or use fewer or smaller machines.";

const meanings: [RegExp, code: string, hint: string][] = [
  [
    /AuthorizationFailed$/,
    'not-permitted',
    'Give the identity that signs in a role that allows this on the resource group.',
  ],
  [
    /AuthenticationToken|^AuthenticationFailed/,
    'sign-in-failed',
    "Check the tenant, the cloud's token audience, and this host's clock.",
  ],
  [/^DnsRecordInUse$/, 'dns-name-taken', 'Choose another DNS prefix.'],
  [
    /SkuNotAvailable|Allocation(Failed|Request)/,
    'size-unavailable',
    'Choose another size, zone or location, or try later.',
  ],
  [/InUse/, 'resource-in-use', 'Something that slipway did not make uses it. Detach that, and run the command again.'],
  [/^RequestDisallowedByPolicy$/, 'not-permitted', 'Change the config to suit the policy, or ask for an exemption.'],
];

/** `what` follows "Could not". */
export function failureOf(what: string, refusal: Refusal): SlipwayError {
  const isQuota =
    refusal.is(/QuotaExceeded|CountLimitReached/i) ||
    (refusal.is(/^OperationNotAllowed$/) && /quota/i.test(refusal.message));
  const [, code = 'cloud-refused', hint = 'Mend the cause and run the command again. It carries on from what exists.'] =
    isQuota ? [undefined, 'quota-exceeded', quotaHint] : (meanings.find(([codes]) => refusal.is(codes)) ?? []);
  return new SlipwayError(code, `Could not ${what}: ${refusal.message}`, {
    kind: 'infrastructure',
    hint,
    cause: refusal,
  });
}

/** An identity with rights on one group only may not read the subscription's lists, and a Hub lacks some. */
export async function unlessWithheld<T>(reading: Promise<T>, what: string, task: Task): Promise<T | undefined> {
  try {
    return await reading;
  } catch (error) {
    const refusal = refusalIn(error);
    if (refusal?.status !== 403 && refusal?.status !== 400) throw error;
    task.emit({ type: 'warning', code: 'not-checked', message: `Could not check ${what} ahead: ${refusal.message}` });
    return undefined;
  }
}
