import { describe } from 'vitest';
import { commandsOf, killPoints, lines } from '../support/contract/real-commands.ts';
import { providerContract } from '../support/contract/suite.ts';
import { sharedTestHost } from '../support/test-host.ts';
import { newUser } from '../support/user.ts';

const name = 'contract';
const local = { name, pools: [{ name: 'worker', count: 1 }] };
const host = await sharedTestHost();

describe.each(['docker', 'podman'])('%s', (provider) => {
  const user = newUser({ host, provider });
  const engine = async (...args) => lines(await user.onHost([provider, ...args]));
  const withoutId = (line) => line.replace(/-[0-9a-f]{8}\b/, '').replace(/^[0-9a-f]{64}$/, 'a volume');
  providerContract(provider, {
    start: () => ({ config: local }),
    commands: commandsOf(user),
    async inventory() {
      const lists = [
        ['ps', '--all', '--format={{.Names}}'],
        ['volume', 'ls', '--quiet'],
        ['network', 'ls', '--format={{.Name}}'],
      ];
      return (await Promise.all(lists.map((list) => engine(...list)))).flat().map(withoutId);
    },
    writes: () => engine('inspect', '--format={{.Id}} {{.State.StartedAt}}', `${name}-control-plane`, `${name}-worker`),
    killPoints,
    drifts: {
      async 'a container is removed'() {
        await engine('kill', `${name}-worker`);
        await engine('rm', '--force', '--volumes', `${name}-worker`);
        return `${name}-worker`;
      },
    },
  });
});
