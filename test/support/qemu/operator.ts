import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll } from 'vitest';
import { launcher, newUser, run } from '../user.ts';
import { startLink } from './network.ts';

/** A link for a file's tests, and somebody on it whose cache holds the installer and Kubernetes. */
export async function operatorOnLink() {
  for (const flags of [['--installer'], ['--provider', 'embedded']]) await run([launcher, 'fetch', ...flags]);
  const link = await startLink();
  afterAll(link.stop);
  const env = { SLIPWAY_OFFLINE: undefined, SLIPWAY_PROVIDER: undefined };
  const user = newUser({ prefix: () => link.atOperator, env });

  /** Starts a create whose first host is the control plane. None has a BMC. */
  function startCreate(name, osImage, hosts) {
    const provider = { baremetal: { osImage, hosts, bootServer: { address: '192.0.2.2' } } };
    const pools = [{ name: 'worker', count: hosts.length - 1 }];
    const config = user.writeConfig({ name, provider, controlPlane: { count: 1 }, pools });
    const create = user.start(['create', 'cluster', '-f', config, '--yes']);
    return {
      ...create,
      /** Polls until `probe` gives something, and fails if slipway ends first. */
      async until(probe) {
        for (;;) {
          const hasEnded = create.child.exitCode !== null || create.child.signalCode !== null;
          const found = await probe(create.result.stderr);
          if (found) return found;
          if (hasEnded) throw new Error(`slipway has ended:\n${create.result.stderr}`);
          await sleep(250);
        }
      },
    };
  }
  return { link, user, startCreate };
}
