import fc from 'fast-check';
import { expect, test } from 'vitest';
import { topologyOf } from '../../src/assets/topology.ts';
import { advertFilter, apiRouter, ingressRouters, keepalivedConfig } from '../../src/node/keepalived.ts';
import { differences } from '../../src/operations/apply/differences.ts';
import { assumedTraits } from '../../src/providers/survey.ts';
import { loadSpec } from '../../src/spec/load.ts';

const node = { address: '10.0.0.7', ipv4: '10.0.0.7', ipv6: '2001:db8::7' };
const networking = (virtualAddress, ...virtualAddresses) => ({
  apiServer: { virtualAddress },
  ingress: { virtualAddresses },
});

test("a cluster's routers have ids that VRRP allows, and never the same", () => {
  const pairs = fc.oneof(
    fc.tuple(fc.ipV4(), fc.ipV4()),
    fc.tuple(fc.ipV6(), fc.ipV6()),
    fc.constantFrom(0, 1, 200, 255).map((last) => [`10.0.0.${last}`, `10.0.1.${last}`]),
    fc.constant(['10.0.0.255', '10.0.1.0']),
  );
  const property = fc.property(pairs, ([api, ingress]) => {
    const both = networking(api, ingress);
    const ids = [apiRouter(both, node), ...ingressRouters(both, node)].map(({ id }) => id);
    expect(new Set(ids.filter((id) => id >= 1 && id <= 255)).size).toBe(2);
  });
  fc.assert(property, { seed: 1 });
});

test("the API's address needs a ready API, and the ingress address only prefers a node that answers", () => {
  const both = networking('10.0.0.200', '10.0.0.201', '2001:db8::201');
  const [api, ofIpv4, ofIpv6] = [apiRouter(both, node), ...ingressRouters(both, node)].map(keepalivedConfig);
  expect(api.match(/nopreempt|weight/g)).toEqual(['nopreempt']);
  expect(ofIpv4.match(/nopreempt|weight/g)).toEqual(['weight']);
  expect(ofIpv4).toContain('ingress-ready.sh 10.0.0.7"');
  expect(ofIpv6).toContain('ingress-ready.sh 2001:db8::7"');
});

test('adverts with the same id for another address are dropped', () => {
  const [ofIpv4, ofIpv6] = ingressRouters(networking(undefined, '10.0.0.201', '2001:db8::201'), node).map(advertFilter);
  expect(ofIpv4).toContain('@th,8,8 201 @th,64,32 != 0xa0000c9 ');
  expect(ofIpv6).toContain('@th,64,128 != 0x20010db8000000000000000000000201 ');
});

async function inputsWith(...virtualAddresses) {
  const config = {
    name: 'site',
    provider: 'ssh',
    controlPlane: { hosts: ['one'] },
    pools: [{ name: 'worker', hosts: ['two'] }],
    networking: { ipFamily: 'dual', ingress: { virtualAddresses } },
  };
  const { spec } = await loadSpec({ config });
  return {
    spec,
    topology: topologyOf(spec),
    versions: { kubernetes: '1.34.3', etcd: '3.5.16' },
    traits: assumedTraits,
  };
}

test.each([
  [['192.0.2.201'], ['192.0.2.201'], []],
  [[], ['192.0.2.201'], ['ingress-ipv4']],
  [['192.0.2.201'], ['192.0.2.202', '2001:db8::201'], ['ingress-ipv4', 'ingress-ipv6']],
  [['192.0.2.201', '2001:db8::201'], ['192.0.2.201'], ['ingress-ipv6']],
])('from the ingress addresses %j to %j, apply touches only %j, on every node', async (before, after, details) => {
  const names = details.length > 0 ? ['site-control-plane', 'site-worker'] : [];
  expect(await differences(await inputsWith(...before), await inputsWith(...after))).toEqual(
    names.map((name) => ({ action: 'update', type: 'ingress', name, details })),
  );
});
