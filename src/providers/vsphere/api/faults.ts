import * as z from 'zod';
import { type ErrorDetails, SlipwayError } from '../../../base/errors.ts';
import type { Trouble } from '../../cloud/graph/retry.ts';
import { many, ref } from './shapes.ts';

/** A refusal by vCenter, or the lack of an answer. */
export class Fault extends SlipwayError {
  constructor(
    /** vSphere's, such as `DuplicateName`. */
    readonly fault: string,
    code: string,
    message: string,
    details: ErrorDetails = {},
  ) {
    super(code, message, { kind: 'infrastructure', ...details });
  }
}

/** `instanceof` holds for any SlipwayError. */
export function faultOf(error: unknown): string | undefined {
  return error instanceof SlipwayError && 'fault' in error ? String(error.fault) : undefined;
}

/** In place of a fault's type, where it is not known whether the request was carried out. */
export const noAnswer = 'NoAnswer';

const troubles: Record<string, Trouble> = {
  [noAnswer]: 'failed',
  HostCommunication: 'failed',
  RequestCanceled: 'failed',
  Throttled: 'throttled',
  ManagedObjectNotFound: 'missing',
  DuplicateName: 'late',
  AlreadyExists: 'late',
  // The machine was not as it had been read.
  InvalidPowerState: 'late',
  InvalidState: 'late',
  TaskInProgress: 'busy',
  ConcurrentAccess: 'busy',
};

export function troubleOf(error: unknown): Trouble | undefined {
  return troubles[faultOf(error) ?? ''];
}

/** For `catch`: gives nothing for these faults. */
export function unless(...faults: string[]): (error: unknown) => undefined {
  return (error) => {
    if (!faults.includes(faultOf(error) ?? '')) throw error;
    return undefined;
  };
}

export const methodFault = z.object({
  $type: z.string().default('MethodFault'),
  faultMessage: many(z.object({ message: z.string().optional() })),
  privilegeId: z.string().optional(),
  object: ref.optional().catch(undefined),
  invalidProperty: z.string().optional(),
});

/** As a task or a property has it. */
export const localizedFault = z.object({ fault: methodFault, localizedMessage: z.string().optional() });
export type LocalizedFault = z.infer<typeof localizedFault>;

export const grantHint =
  'Grant it, and run the command again. "slipway create permissions-policy" prints the roles that this config needs.';

const noRoom = 'Free some room there, or ask for fewer or smaller machines, and run the command again.';
const hints: Record<string, string> = {
  DuplicateName:
    'Something of that name is there, which this user may not be allowed to see. Rename it or the cluster.',
  NoDiskSpace: noRoom,
  InsufficientCpuResourcesFault: noRoom,
  InsufficientMemoryResourcesFault: noRoom,
  InsufficientFailoverResourcesFault: noRoom,
  InsufficientResourcesFault: noRoom,
};

/** `what` follows "Could not". */
export function refusal(server: string, what: string, { fault, localizedMessage }: LocalizedFault): Fault {
  const { $type, privilegeId, object, invalidProperty, faultMessage } = fault;
  if ($type === 'NoPermission') {
    const lacks = `the user lacks ${privilegeId || 'a privilege'}${object ? ` on the ${object.type} ${object.value}` : ''}`;
    return new Fault($type, 'not-permitted', `Could not ${what} in ${server}: ${lacks}.`, { hint: grantHint });
  }
  const said = [localizedMessage, ...faultMessage.map(({ message }) => message)].flatMap((text) => text?.trim() || []);
  const reason = [...new Set(said)].join(' ').replace(/\.$/, '') || 'it refused';
  const named = invalidProperty ? `${$type}: ${invalidProperty}` : $type;
  return new Fault($type, 'cloud-refused', `Could not ${what} in ${server}: ${reason} (${named}).`, {
    hint: hints[$type] ?? "vCenter's tasks and events may say more. The same command carries on from what exists.",
  });
}

/** For an answer that is neither a result nor a fault. */
export function badStatus(server: string, what: string, status: number): Fault {
  const fault = status === 429 ? 'Throttled' : status >= 500 || status === 408 ? noAnswer : 'BadStatus';
  return new Fault(fault, 'unexpected-answer', `Could not ${what}: ${server} answered with status ${status}.`, {
    hint: 'Check that this is a vCenter, and that its services run.',
  });
}

export function parsed<Shape extends z.ZodType>(
  server: string,
  what: string,
  shape: Shape,
  data: unknown,
): z.infer<Shape> {
  const result = shape.safeParse(data);
  if (result.success) return result.data;
  const message = `Could not ${what}: the answer of ${server} is not as documented at "${result.error.issues[0]?.path.join('.')}".`;
  throw new Fault('BadAnswer', 'unexpected-answer', message, { hint: 'slipway needs vCenter 6.7 or later.' });
}
