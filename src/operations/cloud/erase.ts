// No disk that may hold the user's data is overwritten before they have seen it listed, and agreed.
import { SlipwayError } from '../../base/errors.ts';
import type { Emit, Task } from '../../base/events.ts';
import type { Provider } from '../../providers/provider.ts';
import type { ErasedDisk, EraseOptions } from '../api.ts';

/** `made` get machines, and `replaced` new ones. */
export async function disksToErase(
  { cloud }: Provider,
  { made = [], replaced = [] }: { made?: string[]; replaced?: string[] },
  task: Task,
): Promise<ErasedDisk[]> {
  const of = async (names: string[], anew: boolean): Promise<ErasedDisk[]> => {
    const found = names.length > 0 ? await cloud?.hardware?.erasures(names, { anew }, task) : undefined;
    return (found ?? []).map(({ machine, disk, where = null }) => ({ machine, disk, where }));
  };
  return [...(await of(made, false)), ...(await of(replaced, true))];
}

export function erasureText(disks: readonly ErasedDisk[]): string {
  const lines = disks.map(({ machine, disk, where }) => `  ${machine}${where ? ` (${where})` : ''}: ${disk}`);
  return [`${disks.length === 1 ? 'This disk is' : 'These disks are'} erased, with all data:`, ...lines].join('\n');
}

export async function requireConsent(disks: ErasedDisk[], { confirmErase }: EraseOptions, emit: Emit): Promise<void> {
  if (disks.length === 0) return;
  if (!confirmErase) {
    const hint = 'Nothing was changed. Pass a `confirmErase` function that returns true.';
    throw new SlipwayError('confirmation-needed', erasureText(disks), { kind: 'usage', hint });
  }
  if (!(await confirmErase(disks))) throw new SlipwayError('declined', 'Nothing was erased.', { kind: 'interrupted' });
  emit({ type: 'notice', message: erasureText(disks) });
}
