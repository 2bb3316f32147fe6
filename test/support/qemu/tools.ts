// Debian's programs, unpacked into the cache, where a lab's operator sees them too.
import { createHash } from 'node:crypto';
import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { quietTask } from '../../../src/base/events.ts';
import { settingsFrom } from '../../../src/base/settings.ts';
import { unpackDebianPackages } from '../../../src/release/apt.ts';
import { Cache } from '../../../src/release/cache.ts';

/** Gives the tree of `packages` once `finish` has worked on it. Whatever that depends on belongs in `recipe`. */
export async function cachedTree(name, packages, recipe, finish) {
  const { cache, env } = settingsFrom();
  const task = quietTask();
  const digest = createHash('sha256').update(JSON.stringify([packages, recipe]));
  const entry = await new Cache(cache).ensure(`${name}-${digest.digest('hex').slice(0, 10)}`, task, async (folders) => {
    const tree = join(folders.scratch, 'tree');
    mkdirSync(tree);
    const records = await unpackDebianPackages({ packages, root: tree, scratch: folders.scratch, env }, task);
    await finish(tree, folders.root);
    return { source: 'packages', packages: records };
  });
  return entry.root;
}

const launcherOf = (program) => `#!/bin/sh
usr=\${0%/*}/../usr
lib=$usr/lib/x86_64-linux-gnu
QEMU_MODULE_DIR=$lib/qemu exec "$lib/ld-linux-x86-64.so.2" --library-path "$lib" "$usr/${program}" "$@"
`;

/** Each program gets a script in `bin` that runs it with the libraries that came with it. */
function tools(name, packages, programs) {
  const launchers = programs.map((program) => [basename(program), launcherOf(program)]);
  return cachedTree(name, packages, launchers, (tree, root) => {
    renameSync(join(tree, 'usr'), join(root, 'usr'));
    mkdirSync(join(root, 'bin'));
    for (const [file, text] of launchers) writeFileSync(join(root, 'bin', file), text, { mode: 0o755 });
  });
}

/** A folder for PATH. */
export const dnsmasqFolder = async () => join(await tools('dnsmasq', ['dnsmasq-base'], ['sbin/dnsmasq']), 'bin');

export const qemuTools = () =>
  tools(
    'qemu',
    ['qemu-system-x86', 'qemu-utils', 'ovmf', 'e2fsprogs', 'zstd'],
    ['bin/qemu-system-x86_64', 'bin/qemu-img', 'sbin/mke2fs', 'bin/zstd'],
  );
