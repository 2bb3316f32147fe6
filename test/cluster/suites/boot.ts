import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseAllDocuments, stringify } from 'yaml';

export const virtualAddress = '192.0.2.200';
export const pullPassword = Buffer.from('robot:planted-pull-password').toString('base64');

/** Makes a cluster's folder with an install-config for a lab's first subnet. */
export function folderWithInstallConfig(user, name, { masters, workers, sshKey }) {
  const dir = join(user.folder, name);
  const config = {
    apiVersion: 'v1',
    metadata: { name },
    baseDomain: 'lab.test',
    controlPlane: { name: 'master', replicas: masters },
    compute: [{ name: 'worker', replicas: workers }],
    networking: { machineNetwork: [{ cidr: '192.0.2.0/24' }] },
    platform: { baremetal: { apiVIPs: [virtualAddress], ingressVIPs: ['192.0.2.201'] } },
    pullSecret: JSON.stringify({ auths: { 'registry.lab.test': { auth: pullPassword } } }),
    sshKey,
  };
  mkdirSync(dir);
  writeFileSync(join(dir, 'install-config.yaml'), stringify(config));
  return dir;
}

export function editManifest(file, kind, change) {
  const objects = parseAllDocuments(readFileSync(file, 'utf8')).map((document) => document.toJS());
  change(objects.find((object) => object.kind === kind));
  writeFileSync(file, objects.map((object) => stringify(object)).join('---\n'));
}

/** Fedora CoreOS has `core` already, with sudo. */
const addUser = `useradd --create-home "$0"
echo "$0 ALL=(ALL) NOPASSWD: ALL" >"/etc/sudoers.d/$0"
runuser -u "$0" -- sh -ec 'mkdir -m 700 ~/.ssh; cat >~/.ssh/authorized_keys'`;

/** Does with a config's users, files and units what Ignition would, and starts the units as the boot after it would. */
export async function layIgnition(machine, text) {
  const { passwd, storage, systemd } = JSON.parse(text);
  for (const { name, sshAuthorizedKeys } of passwd.users)
    await machine.run(['sh', '-ec', addUser, name], { input: sshAuthorizedKeys.join('\n') });
  const write = (path, mode, input) =>
    machine.run(['sh', '-ec', 'install -D -m "$0" /dev/null "$1"; cat >"$1"', mode.toString(8), path], { input });
  for (const { path, mode, contents } of storage.files)
    await write(path, mode, Buffer.from(await (await fetch(contents.source)).arrayBuffer()));
  for (const { name, contents, enabled } of systemd.units) {
    await write(`/etc/systemd/system/${name}`, 0o644, contents);
    if (enabled) await machine.run(['systemctl', 'enable', '--now', name]);
  }
}

export const bootJournal = (machine) =>
  machine.run(['journalctl', '--unit=slipway-boot', '--output=cat', '--no-pager']);

/** Shows a machine's progress as it comes: a boot is long, and a machine that fails may be off by the end of it. */
export function followBoot(machine) {
  const { child } = machine.start(['journalctl', '--follow', '--identifier=slipway-boot', '--quiet']);
  child.stdout.on('data', (lines) => process.stderr.write(lines));
}
