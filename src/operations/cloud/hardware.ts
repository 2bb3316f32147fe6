// Machines on the user's own hardware: they take long to boot, and DHCP may give their addresses only then.
import { isDeepStrictEqual } from 'node:util';
import type { SlipwayError } from '../../base/errors.ts';
import { someOf } from '../../base/words.ts';
import type { Booted } from '../../providers/cloud-machines.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import { asStored } from '../../spec/stored.ts';
import { type RunContext, runStep } from '../steps.ts';
import type { StoredCluster } from '../stored-cluster.ts';

/** A cloud may take minutes over each machine, and then its programs must be sent. */
export const cloudTimeoutMs = 45 * 60_000;

/** For each step that may have to wait for a machine: the platform's boot limit, if it has its own. */
export async function timeoutFor({ provider }: StoredCluster, otherwise: number): Promise<number> {
  return (await provider.cloud?.hardware?.bootLimitMs()) ?? otherwise;
}

export async function withAddresses({ provider }: StoredCluster, spec: ClusterSpec): Promise<ClusterSpec> {
  const hardware = provider.cloud?.hardware;
  return hardware ? asStored(await hardware.withAddresses(spec)) : spec;
}

/**
 * Has these machines take logins, and puts their addresses into the record, from which the nodes' files are then made.
 * Elsewhere addresses are known ahead, and it does nothing.
 */
export async function bootMachines(cluster: StoredCluster, names: string[], context: RunContext): Promise<Booted> {
  const hardware = cluster.provider.cloud?.hardware;
  let booted: Booted = { up: names, failure: undefined };
  if (!hardware || names.length === 0) return booted;
  // The timeout is each machine's, so that every one that overruns it is reported in its own words.
  const { timeoutMs = cloudTimeoutMs, ...untimed } = context;
  try {
    await runStep(untimed, {
      id: 'cloud/machines',
      title: `Boot ${someOf(names)}`,
      failure: 'infrastructure',
      async run(task): Promise<void> {
        booted = await hardware.boot(names, timeoutMs, task);
        if (booted.failure) throw booted.failure;
      },
    });
  } catch (error) {
    if (error !== booted.failure) throw error;
  } finally {
    const spec = await withAddresses(cluster, cluster.record.spec);
    if (!isDeepStrictEqual(spec, cluster.record.spec)) await cluster.update({ spec });
  }
  return booted;
}

export async function bootAll(cluster: StoredCluster, names: string[], context: RunContext): Promise<void> {
  const { failure } = await bootMachines(cluster, names, context);
  if (failure) throw failure;
}

/** The others are then up, which may have taken an hour. */
export function isOfSomeMachines({ code }: SlipwayError): boolean {
  return code === 'machines-failed';
}
