import { createReadStream } from 'node:fs';
import { join } from 'node:path';
import { digestOf } from '../../base/digest.ts';
import type { Task } from '../../base/events.ts';
import { removeTree } from '../../base/files.ts';
import { readResource } from '../../base/resources.ts';
import { finishAll } from '../../base/wait.ts';
import { startBundleServer } from '../../boot/bundle-server.ts';
import { runInline } from '../../providers/inline.ts';
import type { Machine } from '../../providers/provider.ts';
import { writeBundle } from '../../release/bundle/write.ts';
import { releaseKey } from '../../release/machine-archive.ts';
import type { Release } from '../../release/release.ts';
import type { ClusterFolder } from '../folder.ts';

const script = 'pool-bundle.sh';

/** Has every control plane serve a bundle of this release, from which a pool's new machines install. Gives its SHA-256. */
export async function serveBundle(
  folder: ClusterFolder,
  release: Release,
  controlPlanes: Machine[],
  task: Task,
): Promise<string> {
  const { extraImages = [], drivers = [] } = release;
  const extras = [...extraImages.map(({ id }) => id), ...drivers.map(({ sha256 }) => sha256)];
  const key = `${releaseKey(release)}-${digestOf([await readResource('boot.mjs'), ...extras].join()).slice(0, 12)}`;
  const marks = await Promise.all(
    controlPlanes.map(async (machine) => {
      const mark = await runInline(machine, { script, args: ['show'], purpose: `look at ${machine.name}` }, task);
      return mark.trim();
    }),
  );
  let [, sha256 = ''] = marks[0]?.split(' ') ?? [];
  if (marks.some((mark) => mark !== `${key} ${sha256}`)) {
    // A folder, so that what a killed run was writing goes too.
    const scratch = join(folder.pathOf('provider'), 'pool-bundle');
    const file = join(scratch, 'bundle.tar');
    try {
      ({ sha256 } = await writeBundle([release], file, task));
      task.progress('sending the bundle to the control planes');
      const send = async (machine: Machine): Promise<void> => {
        const call = { script, args: ['take', key, sha256], purpose: `send ${machine.name} the bundle` };
        await runInline(machine, { ...call, input: createReadStream(file) }, task);
      };
      await finishAll(controlPlanes.filter((_, index) => marks[index] !== `${key} ${sha256}`).map(send));
    } finally {
      await removeTree(scratch);
    }
  }
  await finishAll(controlPlanes.map((machine) => startBundleServer(machine, task)));
  return sha256;
}
