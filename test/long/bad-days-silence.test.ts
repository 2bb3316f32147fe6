// An engine's client and an SSH server that never answer. Both are stand-ins, so no machine starts.
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { fetched } from '../support/cache.ts';
import { damage, expectError } from '../support/damage.ts';
import { newUser } from '../support/user.ts';

await fetched('1.34');

const info = {
  ...{ ServerVersion: '27.3.1', OSType: 'linux', Architecture: process.arch === 'x64' ? 'x86_64' : 'aarch64' },
  ...{ Name: 'vm', KernelVersion: '6.10', CgroupDriver: 'systemd', CgroupVersion: '2' },
  ...{ CPUShares: true, MemoryLimit: true, PidsLimit: true, NCPU: 4, MemTotal: 2 ** 33 },
};

describe.concurrent('no command waits for ever', () => {
  const user = newUser({ provider: 'docker' });
  mkdirSync(join(user.folder, 'bin'));
  user.env.PATH = `${join(user.folder, 'bin')}:${user.env.PATH}`;
  const client = `#!/bin/sh
case " $HANGS " in *" $1 "*) exec sleep 600 ;; esac
case "$1 $2" in
info*) echo '${JSON.stringify(info)}' ;;
"image inspect") if [ "$NO_IMAGE" ]; then echo []; else echo '[{"Id": "1"}]'; fi ;;
esac
`;
  writeFileSync(join(user.folder, 'bin/docker'), client, { mode: 0o755 });
  const hanging = (HANGS, args, env = {}) => user.attempt(args, { env: { HANGS, ...env } });

  test('for an engine that answers nothing', async () => {
    expectError(await hanging('info', ['create', 'cluster', '--name', 'a']), 'engine-unreachable', 'docker info');
  });

  test('for an engine that describes itself, and lists nothing', async () => {
    expectError(await hanging('ps', ['create', 'cluster', '--name', 'b']), 'engine-unreachable', 'docker ps');
  });

  test('for an engine that hangs in an import, which has no limit of its own', async () => {
    expectError(await hanging('import version', ['fetch'], { NO_IMAGE: '1' }), 'engine-unreachable', 'docker version');
  });

  test('for the engine of a cluster that exists, which is deleted once it answers', async () => {
    const { dir } = await user.json(['create', 'manifests', '--name', 'c']);
    damage(join(dir, 'cluster.json'), (text) => text.replace('"staged"', '"created"'));
    const asked = ['status', 'shell control-plane', 'delete cluster'].map((line) => [...line.split(' '), '--name=c']);
    const [listed, ...results] = await Promise.all([['get', 'clusters'], ...asked].map((args) => hanging('ps', args)));
    expect(listed.stdout).toMatch(/^c +unreadable/m);
    for (const result of results) expectError(result, 'engine-unreachable', 'docker ps');
    expect(await user.json(['delete', 'cluster', '--name=c'])).toEqual({ deleted: true });
  });

  const servers = [];
  afterAll(() => {
    for (const server of servers) server.close();
  });

  test.each([
    ['says nothing', ''],
    ['greets, and then says nothing', 'SSH-2.0-OpenSSH_9.2\r\n'],
  ])('for an SSH server that %s', async (_, greeting) => {
    const server = createServer((socket) =>
      socket
        .on('error', () => {})
        .resume()
        .write(greeting),
    );
    servers.push(server.listen(0, '127.0.0.1'));
    await once(server, 'listening');
    const host = `127.0.0.1:${server.address().port}`;
    const config = { name: `mute-${greeting.length}`, provider: 'ssh', controlPlane: { hosts: [host] } };
    const { code, stderr } = await user.attempt(['create', 'cluster', '-f', user.writeConfig(config)]);
    expect(stderr).toMatch(new RegExp(`Could not log in to ${host}: .*(timed out|gave no answer).*ssh-unreachable`));
    expect(code).toBe(4);
  });
});
