import { createInterface } from 'node:readline/promises';
import { isDeepStrictEqual } from 'node:util';
import { SlipwayError } from '../base/errors.ts';
import type { ErasedDisk, EraseOptions } from '../operations/api.ts';
import { printable } from './output.ts';

/** Shows what is about to be destroyed, and fails unless the user agrees. */
export async function confirm(plan: string, ifDeclined = 'Nothing was changed.'): Promise<void> {
  if (!process.stdin.isTTY || !process.stderr.isTTY)
    throw new SlipwayError('confirmation-needed', plan, { kind: 'usage', hint: 'Add --yes to go ahead.' });

  process.stderr.write(`${printable(plan)}\n`);
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await new Promise<string>((resolve) => {
    terminal.once('close', () => resolve(''));
    terminal.question('Go ahead? [y/N] ').then(resolve, () => resolve(''));
  });
  terminal.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new SlipwayError('declined', ifDeclined, { kind: 'interrupted' });
}

/** For an operation's `confirmErase`. What the user has `agreed` to already is not asked again. */
export function erasing(
  flags: { yes?: boolean },
  agreed: ErasedDisk[] = [],
): NonNullable<EraseOptions['confirmErase']> {
  return async (disks) => {
    const isAgreed = disks.every((one) => agreed.some((other) => isDeepStrictEqual(one, other)));
    if (!flags.yes && !isAgreed) await confirm((await import('../operations/cloud/erase.ts')).erasureText(disks));
    return true;
  };
}
