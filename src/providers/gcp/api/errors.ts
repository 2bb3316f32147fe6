import * as z from 'zod';
import { SlipwayError } from '../../../base/errors.ts';
import { parseIfJson } from '../../../base/json.ts';
import type { Trouble } from '../../cloud/graph/retry.ts';

/** What Google said of a request or an operation that failed. It is the cause of the error that callers get. */
export class Refusal extends Error {
  readonly reasons: readonly string[];

  constructor(
    readonly status: number,
    reasons: readonly (string | undefined)[],
    said: string,
    /** Whether it was accepted, and failed later. */
    readonly ofOperation = false,
  ) {
    const given = [...new Set(reasons.flatMap((reason) => reason || []))];
    const text = said.replace(/[\s\p{Cc}]+/gu, ' ').trim() || 'no reason was given';
    super(`${text} (${given.join(', ') || `status ${status}`})`);
    this.reasons = given;
  }

  /** An answer writes a reason as `resourceNotReady` and an operation as `RESOURCE_NOT_READY`. Either is `resourcenotready` here. */
  is(pattern: RegExp): boolean {
    return this.reasons.some((reason) => pattern.test(reason.replaceAll('_', '').toLowerCase()));
  }

  get isThrottling(): boolean {
    return this.status === 429 || this.is(/ratelimitexceeded$|rateexceeded$/);
  }

  get isApiDisabled(): boolean {
    return this.is(/^(servicedisabled|accessnotconfigured)$/);
  }
}

const reasons = z.array(z.object({ reason: z.string().optional() })).default([]);
const errorBody = z.object({
  error: z.object({
    message: z.string().default(''),
    status: z.string().optional(),
    errors: reasons,
    details: reasons,
  }),
});

export function refusalOf({ status, text }: { status: number; text: string }): Refusal {
  const error = errorBody.safeParse(parseIfJson(text)).data?.error;
  if (!error) return new Refusal(status, [], text.slice(0, 200));
  const given = [...error.errors, ...error.details].map(({ reason }) => reason);
  return new Refusal(status, [...given, error.status], error.message);
}

export function refusalIn(error: unknown): Refusal | undefined {
  return error instanceof Refusal ? error : error instanceof Error ? refusalIn(error.cause) : undefined;
}

export function noneIfMissing(error: unknown): undefined {
  if (refusalIn(error)?.status !== 404) throw error;
}

/** Server errors and broken connections are not among these, as the transport has outlasted what could be. */
export function troubleOf(error: unknown): Trouble | undefined {
  const refusal = refusalIn(error);
  if (!refusal) return undefined;
  if (refusal.isThrottling) return 'throttled';
  if (refusal.status === 404) return 'missing';
  if (refusal.status === 412 || refusal.is(/^(resourcenotready|conditionnotmet|aborted)$/)) return 'busy';
  if (refusal.ofOperation && refusal.is(/^(internalerror|serviceunavailable)$/)) return 'failed';
  const isAccountUnknown = /service ?account.* (does not exist|not found)/i.test(refusal.message);
  // Deletions are waited for, so what stays in use for long is used by something that is not the cluster's.
  return isAccountUnknown || refusal.is(/alreadyexists$|^resourceinuse/) ? 'late' : undefined;
}

export const quotaHint = 'Ask for a higher quota under "IAM & Admin" in the console, or use fewer or smaller machines.';

export const permissionHint =
  '"slipway create permissions-policy" prints the role that this config needs. Grant it to whoever signs in.';

const meanings: [RegExp, code: string, hint: string][] = [
  [
    /^(servicedisabled|accessnotconfigured)$/,
    'api-disabled',
    'Turn it on with "gcloud services enable", and run the command again.',
  ],
  [/ratelimitexceeded$|rateexceeded$/, 'cloud-refused', 'Run the command again later. It carries on from what exists.'],
  [/quotaexceeded$/, 'quota-exceeded', quotaHint],
  [/poolexhausted/, 'size-unavailable', 'Choose another machine type or zone, or try later.'],
  [
    /^resourceinuse/,
    'resource-in-use',
    'Something that slipway did not make uses it. Remove that, and run the command again.',
  ],
];

/** `what` follows "Could not". Only Compute Engine always says which permission is lacking, so others' calls give `needs`. */
export function failureOf(what: string, refusal: Refusal, needs: readonly string[] = []): SlipwayError {
  const failure = (code: string, hint: string, more = ''): SlipwayError =>
    new SlipwayError(code, `Could not ${what}: ${refusal.message}${more}`, {
      kind: 'infrastructure',
      hint,
      cause: refusal,
    });
  const [, code, hint] = meanings.find(([pattern]) => refusal.is(pattern)) ?? [];
  if (code && hint) return failure(code, hint);
  if (refusal.status === 401) return failure('sign-in-failed', "Check the credentials, and this host's clock.");
  if (refusal.is(/^serviceaccountaccessdenied$/))
    return failure('not-permitted', permissionHint, '. That takes iam.serviceAccounts.actAs.');
  if (refusal.status !== 403)
    return failure('cloud-refused', 'Mend the cause and run the command again. It carries on from what exists.');
  const isNamed = needs.length === 0 || needs.some((permission) => refusal.message.includes(permission));
  return failure('not-permitted', permissionHint, isNamed ? '' : `. That takes ${needs.join(', ')}.`);
}

export function unexpected(what: string, fault: string): SlipwayError {
  return new SlipwayError('unexpected-answer', `Could not ${what}: Google Cloud's answer ${fault}.`, {
    kind: 'infrastructure',
    hint: 'Check serviceEndpoints, and any proxy on the way.',
  });
}
