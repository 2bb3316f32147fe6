import { BlockList } from 'node:net';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { AssetInputs } from '../../src/assets/graph.ts';
import { firstRoutes, podRanges } from '../../src/assets/pod-network.ts';
import { kubeletService } from '../../src/node/kubelet-service.ts';
import { inspectConfig } from '../../src/spec/load.ts';
import { inputsFor } from './asset-helpers.ts';

/** Node's own arithmetic, so that a fault in ours does not cancel out. */
function holds(cidr: string, address: string): boolean {
  const [first, prefix] = cidr.split('/');
  const list = new BlockList();
  list.addSubnet(first, Number(prefix));
  return list.check(address);
}

const subnet = (start: string, min: number, max: number) =>
  fc.tuple(fc.nat(255), fc.nat(255), fc.integer({ min, max })).map(([c, d, prefix]) => `${start}.${c}.${d}/${prefix}`);

/** Sizes reach past what validation allows, so the tightest valid ranges are among them. */
const anyConfig = fc.record({
  controlPlane: fc.record({ count: fc.constantFrom(1, 3, 5) }),
  pools: fc.array(fc.nat(14), { maxLength: 3 }).map((counts) => counts.map((count, n) => ({ name: `p${n}x`, count }))),
  networking: fc.record({
    nodeSubnet: subnet('192.168', 22, 28),
    podSubnet: subnet('172.20', 16, 24),
    serviceSubnet: subnet('10.96', 12, 28),
  }),
});

function forAnySpec(check: (inputs: AssetInputs) => void): Promise<void> {
  const property = fc.asyncProperty(anyConfig, async (config) => {
    fc.pre((await inspectConfig({ config }, { checkHost: false })).spec !== undefined);
    check(await inputsFor(config));
  });
  return fc.assert(property, { seed: 1, numRuns: 100 });
}

test('addresses are unique, inside their subnet, and neither its first nor its last', () =>
  forAnySpec(({ spec, topology }) => {
    const { nodeSubnet, serviceSubnet } = spec.networking;
    const { gateway, nodes, balancer } = topology;
    const addresses = [gateway, ...nodes, ...(balancer ? [balancer] : [])].map(({ address }) => address);
    expect(new Set(addresses).size).toBe(addresses.length);
    const neighbours = (address: string) => [-1, 1].map((by) => address.replace(/\d+$/, (last) => `${+last + by}`));
    expect(addresses.flatMap(neighbours).filter((address) => !holds(nodeSubnet, address))).toEqual([]);
    expect(holds(serviceSubnet, topology.apiServiceAddress)).toBe(true);
    expect(holds(serviceSubnet, topology.dnsServiceAddress)).toBe(true);
  }));

test('every node has a pod range of its own inside the pod subnet', () =>
  forAnySpec((inputs) => {
    const ranges = podRanges(inputs);
    expect([...ranges.keys()]).toEqual(inputs.topology.nodes.map(({ name }) => name));
    expect(new Set([...ranges.values()].flat()).size).toBe(ranges.size);
    for (const [range] of ranges.values()) {
      expect(range).toMatch(/\.0\/24$/);
      expect(holds(inputs.spec.networking.podSubnet, range.split('/')[0])).toBe(true);
    }
  }));

test('the API is at a lone control plane, or at a balancer in front of several', async () => {
  const one = (await inputsFor({ pools: [{ count: 2 }] })).topology;
  expect(one).toMatchObject({ api: one.controlPlanes[0], balancer: undefined });
  const three = (await inputsFor({ controlPlane: { count: 3 } })).topology;
  expect(three.api.address).toBe(three.balancer?.address);
});

test.each(['node-cidr-mask-size', 'node-cidr-mask-size-ipv4'])('pod ranges follow --%s', async (flag) => {
  const inputs = await inputsFor({ pools: [{ count: 2 }], flags: { controllerManager: { [flag]: 25 } } });
  expect([...podRanges(inputs).values()].flat()).toEqual(['10.244.0.0/25', '10.244.0.128/25', '10.244.1.0/25']);
});

test('a node starts with a route to each other node', async () => {
  const inputs = await inputsFor({ pools: [{ count: 2 }] });
  const routes = firstRoutes(inputs, inputs.topology.nodes[1]);
  expect(routes.match(/\S+ via \S+/g)).toEqual(['10.244.0.0/24 via 10.213.0.10', '10.244.2.0/24 via 10.213.0.21']);
});

test('masquerading is in place before a kubelet starts, unless the user brings the pod network', async () => {
  const filesFor = async (cni) => {
    const inputs = await inputsFor({ networking: { cni } });
    return kubeletService(inputs, inputs.topology.nodes[0])
      .map(({ content }) => content)
      .join('');
  };
  expect(await filesFor('slipway')).toMatch(
    /saddr 10.244.0.0\/16 ip daddr != 10.244.0.0\/16 masquerade.*ExecStartPre=\S+nft -f/s,
  );
  expect(await filesFor('none')).not.toContain('nft');
});
