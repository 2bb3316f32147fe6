// A program that has the ssh provider take on, reboot and forget the hosts `one` and `two`, with no Kubernetes on them.
// It runs on a lab's operator. Usage: given-hosts.ts FOLDER
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { quietTask } from '../../src/base/events.ts';
import { run } from '../../src/base/process.ts';
import { settingsFrom } from '../../src/base/settings.ts';
import { providers } from '../../src/providers/providers.ts';
import { loadSpec } from '../../src/spec/load.ts';

const [folder] = process.argv.slice(2);
const task = quietTask(AbortSignal.timeout(90_000));
const name = 'given-control-plane';

async function open(host, workers = []) {
  const pools = workers.length > 0 ? [{ name: 'worker', hosts: workers }] : [];
  const config = {
    apiVersion: 'slipway/v1',
    kind: 'Cluster',
    name: 'given',
    provider: 'ssh',
    controlPlane: { hosts: [host] },
    pools,
  };
  const { spec } = await loadSpec({ config });
  return providers.ssh({ name: 'given', id: 'given-0123abcd', folder, settings: settingsFrom(), spec });
}

const provider = await open('one');
const before = await provider.ensureMachine({ name }, {}, task);
await run(before.wrap(['touch', '/run/before']), { task, env: before.env });

// The host that is the cluster's passes beside a new one, and the new one also under the other's name.
const grown = await (await open('one', ['two'])).settle(task);
assert.match(grown.pools[0].hosts[0].address, /^192\.0\.2\./);
await (await open('two')).settle(task);

const after = await provider.rebootMachine(name, task);
await run(after.wrap(['test', '!', '-e', '/run/before']), { task, env: after.env });

assert.equal(readdirSync(join(folder, 'known-hosts')).length, 1);
await provider.removeMachine(name, task);
assert.deepEqual(readdirSync(join(folder, 'known-hosts')), []);
