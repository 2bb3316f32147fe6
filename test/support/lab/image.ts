import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { run } from '../../../src/base/process.ts';
import { unpackDebianPackages } from '../../../src/release/apt.ts';
import { Cache } from '../../../src/release/cache.ts';

const suites = { 12: 'bookworm', 13: 'trixie' };
export const serverPackages = [
  ...['base-files', 'base-passwd', 'bash', 'dash', 'coreutils', 'findutils', 'grep', 'sed', 'mawk', 'tar', 'gzip'],
  ...['diffutils', 'hostname', 'util-linux', 'mount', 'libc-bin', 'ncurses-base', 'procps', 'netbase', 'curl'],
  ...['systemd', 'systemd-sysv', 'dbus', 'ca-certificates', 'iproute2', 'iputils-ping', 'kmod', 'bsdutils'],
  ...['debianutils', 'login', 'passwd', 'sudo', 'openssh-server', 'openssh-client', 'cloud-init'],
  // For this machine's Node.js, on the operator's machine.
  ...['libstdc++6', 'libatomic1'],
];

/** The tree of a minimal Debian server. */
export async function labImage(debian, scripts, settings, task) {
  const suite = suites[debian];
  if (!suite) throw new Error(`A lab has Debian ${Object.keys(suites).join(' and ')}, not ${debian}.`);
  const finish = join(scripts, 'finish-server.sh');
  const recipe = createHash('sha256').update(serverPackages.join(' '));
  recipe.update(await readFile(finish));
  const name = `lab-${suite}-${recipe.digest('hex').slice(0, 10)}`;
  const entry = await new Cache(settings.cache).ensure(name, task, async ({ root, scratch }) => {
    console.error(`Making the lab's image of Debian ${debian}, once.`);
    const records = await unpackDebianPackages(
      { packages: serverPackages, root, scratch, env: settings.env, suite },
      task,
    );
    await run(['sh', finish, root], { task, purpose: "finish the lab's image" });
    return { source: 'packages', packages: records };
  });
  return entry.root;
}
