import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { checkout, run, start } from '../user.ts';

/** The id of the cluster, and so the value of its ownership mark. */
export const clusterId = (name) => `${name}-0c0ffee0`;

/** The contract's commands for a cloud whose machines are only records. `startThere` runs them on another machine. */
export async function cloudCommands({ config, env }, startThere = start) {
  await run([join(checkout, 'scripts/refresh.sh')]);
  // Inside the checkout, so that the program finds its packages.
  const cache = join(checkout, 'node_modules/.cache');
  mkdirSync(cache, { recursive: true });
  const folder = mkdtempSync(join(cache, 'contract-'));
  symlinkSync(join(checkout, 'dist/resources'), join(folder, 'resources'));
  await build({
    entryPoints: [join(checkout, 'test/support/contract/cloud-program.ts')],
    outdir: folder,
    outExtension: { '.js': '.mjs' },
    ...{ bundle: true, splitting: true, platform: 'node', format: 'esm', target: 'node20', packages: 'external' },
  });
  writeFileSync(join(folder, 'config.json'), JSON.stringify({ apiVersion: 'slipway/v1', kind: 'Cluster', ...config }));
  const variables = { PATH: process.env.PATH, HOME: folder, SLIPWAY_HOME: join(folder, 'home'), ...env };
  const program = ['node', join(folder, 'cloud-program.mjs'), folder, clusterId(config.name)];
  return {
    start(verb) {
      const running = startThere([...program, verb], { env: variables });
      return Object.assign(running, {
        kill: () => Object.assign(running, { wasKilled: running.child.kill('SIGKILL') }),
      });
    },
    stop: () => rmSync(folder, { recursive: true }),
  };
}
