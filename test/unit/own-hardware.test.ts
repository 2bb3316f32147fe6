import { describe, expect, test, vi } from 'vitest';
import { SlipwayError } from '../../src/base/errors.ts';
import { quietTask } from '../../src/base/events.ts';
import { erasing } from '../../src/cli/confirm.ts';
import { refusalsOf } from '../../src/operations/apply/refusals.ts';
import { withLeavers } from '../../src/operations/apply/specs.ts';
import { disksToErase, requireConsent } from '../../src/operations/cloud/erase.ts';
import { machineStates } from '../../src/operations/machine-states.ts';
import { eachAlone } from '../../src/providers/cloud/arrivals.ts';
import { CloudHosts } from '../../src/providers/cloud/hosts.ts';
import { InUse } from '../../src/providers/cloud/in-use.ts';
import { Leases } from '../../src/providers/cloud/leases.ts';
import { loadSpec } from '../../src/spec/load.ts';
import { nodesOf } from '../../src/spec/nodes.ts';
import { asStored } from '../../src/spec/stored.ts';
import { useScratch } from './spec-helpers.ts';

const scratch = useScratch();
let folders = 0;
const newLeases = () => new Leases(scratch.path(`provider${++folders}`));

const host = (name, more = {}) => ({
  name,
  role: name === 'a' ? 'control-plane' : 'worker',
  bootMACAddress: `02:00:00:00:00:0${name}`,
  ...more,
});

async function rack(hosts, count = hosts.length - 1) {
  const osImage = { url: 'https://images.example.test/os.raw', sha256: 'a'.repeat(64) };
  const config = { name: 'rack', provider: { baremetal: { osImage, hosts } }, pools: [{ name: 'worker', count }] };
  return asStored((await loadSpec({ config })).spec);
}

const [a, b, c] = ['a', 'b', 'c'].map((name) => host(name));
const bmc = { address: 'ipmi://198.51.100.9', username: 'admin', password: 'secret' };
const spec = await rack([a, b, c]);
const at = (nodes) => ({ ...spec, addresses: { nodes } });

describe('machines that boot', () => {
  test('each get as far as they can, and one error names those that failed', async () => {
    const emit = vi.fn();
    const { arrived, failure } = await eachAlone(nodesOf(spec), { ...quietTask(), emit }, async ({ name }) => {
      if (name === 'b') throw new SlipwayError('no-power', 'Its BMC refuses.', { hint: 'Look at it.' });
      await vi.waitFor(() => expect(emit).toHaveBeenCalled());
      return name;
    });
    expect([...arrived.keys()].sort()).toEqual(['a', 'c']);
    expect(failure).toMatchObject({ code: 'machines-failed', hint: 'Look at it.' });
    expect(failure.message).toMatch(/^1 of 3 machines.*\n {2}b: Its BMC refuses\.$/);
  });

  test('are given up after their limit, with what the platform knows', async () => {
    const platform = { sight: async () => ({ account: 'It has not asked for the installer.' }) };
    const hosts = new CloudHosts(spec, platform, undefined, newLeases(), {});
    const node = nodesOf(spec)[1];
    await expect(hosts.patiently(node, 100, quietTask(), (task) => hosts.logIn(node, task))).rejects.toMatchObject({
      code: 'machine-not-up',
      message: expect.stringMatching(/^b has not come up.*to get an address\. It has not asked for the installer\.$/),
    });
  });
});

describe('an address', () => {
  test('of the config is no lease', async () => {
    expect(await newLeases().find('a', at({ a: '192.0.2.1' }))).toEqual({ address: '192.0.2.1', isLeased: false });
  });

  test("from DHCP gets into the spec, and is not the next machine's", async () => {
    const leases = newLeases();
    await leases.note('b', '192.0.2.50');
    const placed = await leases.addTo(at({ a: '192.0.2.1' }));
    expect(placed.addresses.nodes).toEqual({ a: '192.0.2.1', b: '192.0.2.50' });
    await leases.release('b');
    expect(await leases.find('b', placed)).toEqual({ address: undefined, isLeased: true });
    await leases.note('b', '192.0.2.51');
    expect((await leases.addTo(placed)).addresses.nodes.b).toBe('192.0.2.51');
  });

  test('that DHCP has changed is reported with both', async () => {
    const leases = newLeases();
    await leases.note('b', '192.0.2.50');
    const moveTo = (address) =>
      new CloudHosts(spec, { sight: async () => ({ address }) }, undefined, leases, {}).move(
        { name: 'b' },
        quietTask(),
      );
    expect(await moveTo('192.0.2.50')).toBeUndefined();
    expect((await moveTo('192.0.2.60')).message).toContain('from 192.0.2.50 to 192.0.2.60');
  });
});

describe('disks', () => {
  const disks = [{ machine: 'b', disk: '/dev/sda', where: null }];

  test('of new machines are asked about as things stand, and of replaced ones as they will', async () => {
    const erasures = async (names, { anew }) => names.map((machine) => ({ machine, disk: anew ? 'again' : 'first' }));
    const provider = { cloud: { hardware: { erasures } } };
    expect(await disksToErase(provider, { made: ['b'], replaced: ['c'] }, quietTask())).toEqual([
      { machine: 'b', disk: 'first', where: null },
      { machine: 'c', disk: 'again', where: null },
    ]);
  });

  test.each([
    [undefined, 'confirmation-needed'],
    [() => false, 'declined'],
  ])('are not erased without a yes', async (confirmErase, code) => {
    await expect(requireConsent(disks, { confirmErase }, () => {})).rejects.toMatchObject({ code });
  });

  test('are listed even with --yes', async () => {
    const emit = vi.fn();
    await requireConsent(disks, { confirmErase: erasing({ yes: true }) }, emit);
    expect(emit).toHaveBeenCalledWith({ type: 'notice', message: expect.stringContaining('b: /dev/sda') });
  });

  test('that were not in the plan that the user agreed to are asked about again', async () => {
    expect(await erasing({}, disks)(disks)).toBe(true);
    const more = [...disks, { ...disks[0], machine: 'c' }];
    await expect(erasing({}, disks)(more)).rejects.toMatchObject({ code: 'confirmation-needed' });
  });
});

describe('the list of hosts', () => {
  test('has a host that was taken from its middle until that has left', async () => {
    const both = withLeavers(await rack([a, c, host('d')], 1), spec);
    expect(nodesOf(both).map(({ name }) => name)).toEqual(['a', 'c', 'b']);
    expect(both.provider.baremetal.hosts.map(({ name }) => name)).toEqual(['a', 'c', 'b', 'd']);
  });

  test.each([
    ['another host', [a, b, c, host('d')], []],
    ['other hints', [a, host('b', { rootDeviceHints: { deviceName: '/dev/sdb' } }), c], []],
    ['another card', [a, host('b', { bootMACAddress: '02:00:00:00:00:99' }), c], []],
    ['another server', [a, host('b', { bootMACAddress: '02:00:00:00:00:99', bmc }), c], ['fixed-field']],
    ['another address', [a, host('b', { network: { addresses: ['192.0.2.9/24'] } }), c], ['fixed-field']],
  ])('may or may not get %s', async (_, hosts, codes) => {
    expect(refusalsOf(spec, await rack(hosts), '1.34.3').map(({ code }) => code)).toEqual(codes);
  });
});

describe('a node that its platform does not show as running', () => {
  const statesWhere = async (stoppedMachines, owners) => {
    const machine = async (name) => {
      if (!(name in owners)) throw new Error('no answer');
      return { wrap: () => ['echo', owners[name]] };
    };
    const observe = async () => ({ runningMachines: ['a'], stoppedMachines });
    const record = { id: 'ours', spec: at({ a: '192.0.2.1', b: '192.0.2.2', c: '192.0.2.3' }) };
    const provider = { cloud: { hardware: {} }, observe, machine };
    return Object.fromEntries(await machineStates({ record, provider }, quietTask()));
  };

  test('is stopped or lost only if it does not answer as a node either', async () => {
    expect(await statesWhere(['b'], { c: 'theirs' })).toEqual({ a: 'running', b: 'stopped', c: 'lost' });
    expect(await statesWhere(['b'], { b: 'ours' })).toEqual({ a: 'running', b: 'running', c: 'lost' });
    await expect(statesWhere(['b'], { c: 'ours' })).rejects.toMatchObject({ code: 'machine-not-shown' });
  });
});

test('a platform is closed when the last work has ended, also by failing, and new work waits for that', async () => {
  const log = [];
  const soon = () => new Promise(setImmediate);
  let later;
  const inUse = new InUse(async () => {
    later ??= soon().then(() => inUse.during(async () => log.push('later')));
    await soon().then(soon);
    log.push('closed');
  });
  const failing = inUse.during(() => soon().then(() => Promise.reject(new Error('failed'))));
  await inUse.during(async () => log.push('first'));
  await expect(failing).rejects.toThrow('failed');
  await later;
  expect(log).toEqual(['first', 'closed', 'later', 'closed']);
});
