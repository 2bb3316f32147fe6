import { join } from 'node:path';
import { SlipwayError } from '../base/errors.ts';
import { linkOrCopy } from '../base/files.ts';
import { hostTarget } from '../release/target.ts';
import { type ClusterOnHost, type Provider, programsIn } from './provider.ts';
import { assumedTraits } from './survey.ts';

/** The user boots the machines, so this makes, sees and destroys none. Only the cluster's API knows of them. */
export function selfBootingProvider({ name, folder, spec }: ClusterOnHost): Provider {
  const hostProgram = (program: string, version: string): string => join(programsIn(folder), version, 'bin', program);
  const nothing = async (): Promise<void> => {};
  const notOurs = async (machine: string): Promise<never> => {
    throw new SlipwayError('not-slipways-machine', `slipway neither makes nor runs ${machine}, which boots by itself.`);
  };
  return {
    checkHost: nothing,
    target: async () => ({ architecture: spec?.architecture ?? hostTarget().architecture }),
    // For the assets that all nodes share. Each machine makes its own from what it finds itself to be.
    machineTraits: async () => assumedTraits,
    reserve: async () => 0,
    releaseReserved: nothing,
    observe: async () => ({ runningMachines: [], portsPublished: true }),
    ensurePrograms: (release) => linkOrCopy(release.kubectl, hostProgram('kubectl', release.version)),
    ensureNetwork: nothing,
    ensurePorts: async () => [],
    ensureMachine: (machine) => notOurs(machine.name),
    machine: notOurs,
    hostProgram,
    async destroy(task): Promise<void> {
      const message = `No machine was touched. Any that you booted for ${name} keep running, with its keys, until you delete them.`;
      task.emit({ type: 'warning', code: 'machines-left', message });
    },
  };
}
