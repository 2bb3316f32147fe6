import { afterAll, expect, test } from 'vitest';
import { fetched } from '../support/cache.ts';
import { expectError } from '../support/damage.ts';
import { startLab } from '../support/lab.ts';
import { newUser, patiently } from '../support/user.ts';

await fetched('1.34');
const lab = await startLab();
afterAll(lab.stop);
const user = newUser({ host: lab.operator });
const host = await lab.add('one');
const remove = ['delete', 'cluster', '--name', 'cut', '--yes'];

test('a host whose link goes while it is installed is named by the create, and by a delete until it is back', async () => {
  const config = user.writeConfig({ name: 'cut', provider: 'ssh', controlPlane: { hosts: ['one'] } });
  const create = user.start(['create', 'cluster', '-f', config]);
  await expect.poll(() => host.attempt(['test', '-d', '/opt/slipway']), patiently).toMatchObject({ code: 0 });
  await host.sh('ip link set eth0 down');
  expectError(await create.ended, 'command-failed', '[machine-down] on cut-control-plane');
  expectError(await user.attempt(remove), 'hosts-left', 'Could not log in to one');

  await host.sh('ip link set eth0 up');
  await user.run(remove);
  expect(await host.attempt(['test', '-e', '/opt/slipway'])).toMatchObject({ code: 1 });
});
