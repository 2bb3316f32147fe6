import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { run } from '../../../src/base/process.ts';
import { enter } from './enter.ts';
import { entranceOf, groupOf, network, nodeMounts, startSandbox } from './sandbox.ts';

const name = 'test-host';

/** Boots a test host, as the one machine of an embedded provider. Gives what `enter` needs. */
export async function startMachine(folder, { checkout, shares, debs, docker }, settings, task) {
  const { provider, shared } = await startSandbox(folder, settings, task);
  const folders = new Set([checkout, settings.cache, shared, ...shares]);
  const mounts = [...folders].map((path) => ({ hostPath: path, nodePath: path, readOnly: false }));
  mounts.push(...(await nodeMounts(settings.env)));
  await provider.ensureMachine(
    { name, role: 'worker', address: '192.0.2.2', ipv6Address: '2001:db8::2', mounts },
    network,
    task,
  );

  const host = { entrance: await entranceOf(`${groupOf(folder)}/${name}`), shared, cache: settings.cache };
  if (debs) await unpackOver(host, debs, task);
  const setUp = join(checkout, 'test/support/test-host/set-up.sh');
  await run(enter(host, ['sh', setUp]), { task, purpose: 'set up the test host' });
  if (docker) await run(enter(host, ['systemctl', 'start', 'docker']), { task, purpose: 'start dockerd' });
  await writeFile(join(folder, 'host.json'), JSON.stringify(host));
  return host;
}

function unpackOver(host, debs, task) {
  const script = 'cd "$1"; shift; for deb in *.deb; do dpkg-deb --fsys-tarfile "$deb" | "$@"; done';
  const extract = enter(host, ['tar', '--extract', '--keep-directory-symlink']);
  return run(['bash', '-eo', 'pipefail', '-c', script, 'bash', debs, ...extract], { task, purpose: `unpack ${debs}` });
}
