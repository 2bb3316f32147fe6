import { errnoOf, messageOf, SlipwayError } from '../../../base/errors.ts';
import type { Trouble } from '../../cloud/graph/retry.ts';

/** Why a call failed. It is the cause of the error that callers get. */
class Refusal extends Error {
  constructor(
    /** AWS's, or the system's where there was no answer. */
    readonly code: string,
    message: string,
    /** Absent where there was no answer. */
    readonly status?: number,
  ) {
    super(message);
  }
}

/** A failure that has been tried again for long enough. */
export class GivenUp extends Error {}

type SdkError = Error & { Code?: string; $metadata?: { httpStatusCode?: number } };

export function refusalOf(error: unknown): Refusal {
  const { name = '', Code, $metadata }: Partial<SdkError> = error instanceof Error ? error : {};
  const status = $metadata?.httpStatusCode;
  // Only another action can decode that part, which runs to a thousand characters.
  const said = messageOf(error).replace(/Encoded authorization failure message: \S+/, '');
  const code = status ? (Code ?? name) : (errnoOf(error) ?? name);
  return new Refusal(code, said.replace(/[\s\p{Cc}]+/gu, ' ').trim(), status);
}

export const quotaHint = 'Ask for a higher quota in Service Quotas, or use fewer or smaller machines.';
export const signInHint =
  'Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE. Renew a session that has expired, and check the clock.';

const throttled = /^(Throttling|RequestLimitExceeded|RequestThrottled|TooManyRequests|PriorRequestNotComplete)/;
const denied = /^(UnauthorizedOperation|AccessDenied)/;
const noCapacity = /^Insufficient.*Capacity$|^SpotMaxPriceTooLow$|^Unsupported$/;
const inUse = /^(DependencyViolation|ResourceInUse|DeleteConflict|VolumeInUse|InvalidGroup\.InUse|HostedZoneNotEmpty)/;

const meanings: [RegExp, code: string, hint: string][] = [
  [
    /^(AuthFailure|InvalidClientTokenId|SignatureDoesNotMatch|ExpiredToken|RequestExpired|UnrecognizedClient)/,
    'sign-in-failed',
    signInHint,
  ],
  [/LimitExceeded|^TooMany|^MaxSpotInstanceCountExceeded$/, 'quota-exceeded', quotaHint],
  [noCapacity, 'size-unavailable', 'Choose another instance type or zone, or try later.'],
  [inUse, 'resource-in-use', 'Something that slipway did not make uses it. Remove that, and run the command again.'],
];

export function failureOf(action: string, refusal: Refusal, subject = ''): SlipwayError {
  const failure = (code: string, message: string, hint: string): SlipwayError =>
    new SlipwayError(code, message, { kind: 'infrastructure', hint, cause: refusal });
  const { code, message, status } = refusal;
  if (/^(Credentials|Token)ProviderError$/.test(code))
    return failure('sign-in-failed', `Could not sign in to AWS: ${message}`, signInHint);
  if (!status) {
    const hint = "Check the region, the endpoints, this host's DNS, and HTTPS_PROXY, NO_PROXY and AWS_CA_BUNDLE.";
    return failure('cloud-unreachable', `Could not reach AWS for ${action}: ${message}`, hint);
  }
  if (denied.test(code)) {
    // It may be one that the call needs besides its own, such as iam:PassRole.
    const lacking = /not authorized to perform:? ([\w-]+:\w+)/.exec(message)?.[1] ?? action;
    const hint = '"slipway create permissions-policy" prints all that this config needs.';
    return failure('not-permitted', `AWS does not allow ${lacking}: ${message}`, hint);
  }
  const [
    ,
    meaning = 'cloud-refused',
    hint = 'Mend the cause and run the command again. It carries on from what exists.',
  ] = (!throttled.test(code) && meanings.find(([codes]) => codes.test(code))) || [];
  return failure(meaning, `AWS refused ${action}${subject && ` for ${subject}`}: ${message} (${code})`, hint);
}

/** Matched against `code: message`, as some codes stand for much. The first that fits decides. */
const troubles: [RegExp, Trouble | undefined][] = [
  [throttled, 'throttled'],
  // These come with status 500.
  [/^Insufficient\w*Capacity:/, undefined],
  [/^InvalidAMIID/, undefined],
  [/^[\w.]*NotFound(Exception)?:|^NoSuch(Entity|HostedZone)|^Gateway\.NotAttached/, 'missing'],
  [/^InvalidChangeBatch:.* not found/, 'missing'],
  [/^InvalidChangeBatch:.* already exists/, 'late'],
  [/^[\w.]*(Duplicate|Already)|^IdempotentParameterMismatch|^InvalidSubnet\.Conflict|^InvalidIPAddress\.InUse/, 'late'],
  [/^InvalidParameterValue:.*(Invalid IAM Instance Profile|has no associated IAM Roles)/, 'late'],
  [/^InvalidTarget:/, 'missing'],
  [/^Invalid(Subnet|SecurityGroup|VPCId)\w*:/, 'late'],
  [/^LimitExceeded:.*InstanceSessionsPerInstanceProfile|^ValidationError:.*(not found|does not exist)/, 'late'],
  // An address is not its holder's for a while after its NAT gateway has gone.
  [/^AuthFailure:.*permission to access the specified resource/, 'late'],
  [inUse, 'busy'],
  [/^Incorrect(Instance)?State|^ConcurrentModification/, 'busy'],
];

export function troubleOf(error: unknown): Trouble | undefined {
  const refusal = error instanceof SlipwayError ? error.cause : undefined;
  if (!(refusal instanceof Refusal)) return undefined;
  const { code, message, status } = refusal;
  if (!status) return /^(E[A-Z_]+|UND_ERR_\w+)$/.test(code) && !code.startsWith('ERR_') ? 'failed' : undefined;
  const known = troubles.find(([pattern]) => pattern.test(`${code}: ${message}`));
  if (known) return known[1];
  return status === 429 ? 'throttled' : status >= 500 || status === 408 ? 'failed' : undefined;
}
