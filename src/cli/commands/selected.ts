import type { Examined } from '../../operations/examined.ts';
import type { StageOptions } from '../../operations/stages/config.ts';
import type { StoredCluster } from '../../operations/stored-cluster.ts';
import { type ConfigFlags, type ExaminedFlags, overridesIn, type SelectorFlags } from '../options.ts';

/** Operations are loaded by the commands that use them, so that help and completion answer at once. */
export async function selectedCluster(
  { name, dir }: SelectorFlags,
  how?: { toDelete: boolean },
): Promise<StoredCluster> {
  return (await import('../../operations/stored-cluster.ts')).StoredCluster.open({ name, dir }, how);
}

export async function examinedCluster({ name, dir, apiModel, kubeconfig }: ExaminedFlags): Promise<Examined> {
  return (await import('../../operations/examined.ts')).openExamined({ name, dir, apiModel, kubeconfig });
}

/** The cluster and config that the flags of `withConfig` mean. */
export async function stageOptionsIn(flags: ConfigFlags): Promise<StageOptions> {
  const { kernelAccess, set, ...chosen } = overridesIn(flags);
  // An override stands for a new config, and a variable that is always set must not keep a name from meaning its cluster.
  const hasIt = async (): Promise<boolean> =>
    !flags.file &&
    !(await (await import('../../operations/stages/config.ts')).installConfigIn(flags.dir)) &&
    Boolean((await selectedCluster(flags).catch(() => undefined))?.record.spec.kernelAccess);
  const access = kernelAccess && !(await hasIt()) ? { kernelAccess } : undefined;
  const overrides = set ? { ...access, set } : access;
  return { ...chosen, overrides, config: flags.file, dir: flags.dir };
}
