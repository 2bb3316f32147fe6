import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { isFromBeforeBoot, isHeldByTheDead } from '../../src/kube/after-boot.ts';
import { startCluster } from '../../src/operations/power/start.ts';
import { stopCluster } from '../../src/operations/power/stop.ts';
import { withEarlierHostPorts } from '../../src/providers/host-network.ts';
import { SavedDisks } from '../../src/providers/saved-disks.ts';
import { useScratch } from './spec-helpers.ts';

const port = (machine, machinePort, hostPort = 0, protocol = 'TCP') => ({
  protocol,
  hostAddress: '127.0.0.1',
  hostPort,
  machineAddress: `10.0.0.${machine}`,
  machinePort,
});
const hostPorts = (ports, earlier) => withEarlierHostPorts(ports, earlier).map(({ hostPort }) => hostPort);

describe('ports that are published again', () => {
  const earlier = [port(10, 6443, 4000), port(10, 80, 4001), port(11, 80, 4002), port(11, 80, 4003, 'UDP')];

  test("keep their host ports in any order, and the API's follows it to the balancer", () => {
    const ports = [port(2, 6443), port(11, 80, 0, 'UDP'), port(12, 80), port(10, 80)];
    expect(hostPorts(ports, earlier)).toEqual([4000, 4003, 0, 4001]);
  });

  test('give way to one that is asked for by number', () => {
    expect(hostPorts([port(10, 6443), port(10, 80), port(12, 90, 4001)], earlier)).toEqual([4000, 0, 4001]);
  });

  test('never share a host port', () => {
    const open = fc.array(fc.tuple(fc.nat(2), fc.constantFrom(80, 6443)), { maxLength: 6 });
    const property = fc.property(open, open, (before, after) => {
      const had = before.map(([machine, number], index) => port(machine, number, 4000 + index));
      const kept = hostPorts(
        after.map(([machine, number]) => port(machine, number)),
        had,
      ).filter(Boolean);
      expect(new Set(kept).size).toBe(kept.length);
      expect(
        withEarlierHostPorts(
          had.map((one) => ({ ...one, hostPort: 0 })),
          had,
        ),
      ).toEqual(had);
    });
    fc.assert(property, { seed: 1, numRuns: 200 });
  });
});

describe("what is from before a node's boot", () => {
  const boots = new Map([['one', Date.parse('2030-01-01T00:00:10.500Z')]]);

  test.for([
    ['one_a1', '10.400000', true],
    ['one_a1', '10.600000', false],
    ['unknown_a1', '01.000000', false],
    ['', '01.000000', false],
  ])('a lease of %j, renewed at second %s: %s', ([holderIdentity, second, isDead]) => {
    expect(isHeldByTheDead({ spec: { holderIdentity, renewTime: `2030-01-01T00:00:${second}Z` } }, boots)).toBe(isDead);
  });

  test.for([
    ['one', { running: { startedAt: '2030-01-01T00:00:09Z' } }, true],
    ['one', { running: { startedAt: '2030-01-01T00:00:10Z' } }, false],
    ['one', { waiting: { reason: 'CrashLoopBackOff' } }, false],
    ['unknown', { running: { startedAt: '2030-01-01T00:00:09Z' } }, false],
  ])('a pod on %s whose container is %j: %s', ([nodeName, state, isStale]) => {
    const pod = { spec: { nodeName }, status: { phase: 'Running', containerStatuses: [{ state }] } };
    expect(isFromBeforeBoot(pod, boots)).toBe(isStale);
  });
});

describe('saved disks', () => {
  const scratch = useScratch();

  test('are refused unless they are complete, fit, and include every machine', async () => {
    const saved = new SavedDisks(scratch.path('disks'));
    await saved.create();
    await expect(saved.require(['a'], 'these')).rejects.toThrow('did not finish');
    await saved.finish({ fitting: 'these', machines: [{ name: 'a' }, { name: 'b', image: 'x' }] });
    await expect(saved.require(['a'], 'those')).rejects.toThrow('are for these');
    await expect(saved.require(['a', 'c'], 'these')).rejects.toThrow('c has none');
    expect(await saved.require(['b'], 'these')).toEqual([{ name: 'b', image: 'x' }]);
  });
});

test.for([stopCluster, startCluster])('a cluster on hosts elsewhere is refused (%#)', async (operation) => {
  const cluster = { provider: {}, record: { name: 'far', provider: 'ssh' } };
  await expect(operation(cluster)).rejects.toMatchObject({ code: 'not-local', exitCode: 2 });
});

test.for([-1, Number.NaN, 1e12])('a grace of %s is refused', async (graceMs) => {
  await expect(stopCluster({}, { graceMs })).rejects.toMatchObject({ code: 'invalid-option' });
});
