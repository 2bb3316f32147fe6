import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { offerCniConfig } from '../../src/agent/cni.ts';
import { planPaths } from '../../src/agent/tunnel.ts';
import { parseSubnets } from '../../src/spec/subnet.ts';

test("the agent keeps its CNI config up to date, but writes none beside another's", async () => {
  const folder = mkdtempSync(join(tmpdir(), 'slipway-cni-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, '87-other.conflist'), '{}');
  expect(await offerCniConfig(folder, 'first')).toBe('87-other.conflist');
  expect(readdirSync(folder)).toHaveLength(1);
  rmSync(join(folder, '87-other.conflist'));
  for (const config of ['first', 'second']) {
    expect(await offerCniConfig(folder, config)).toBeUndefined();
    expect(readFileSync(join(folder, '10-slipway.conflist'), 'utf8')).toBe(config);
  }
});

test('every pod range leads to its own node, directly or through the tunnel', () => {
  const kinds = fc.array(fc.record({ isNear: fc.boolean(), hasIpv6: fc.boolean() }), { maxLength: 20 });
  const property = fc.property(kinds, (all) => {
    const peers = all.map(({ isNear, hasIpv6 }, n) => ({
      isNear,
      ranges: parseSubnets(`10.244.${n}.0/24,fd44:${n + 1}::/64`),
      addresses: { ipv4: `10.0.0.${n}`, ...(hasIpv6 && { ipv6: `fd00::${n}` }) },
    }));
    const onLink = new Set(peers.filter(({ isNear }) => isNear).flatMap(({ addresses }) => Object.values(addresses)));
    const { routes, gateways, ends } = planPaths(peers, onLink, 'ipv4');
    for (const [n, { isNear, addresses }] of peers.entries()) {
      for (const [family, range] of Object.entries({ ipv4: `10.244.${n}.0/24`, ipv6: `fd44:${n + 1}::/64` })) {
        const via = routes.get(range);
        if (isNear && addresses[family]) expect(via).toBe(addresses[family]);
        else expect(ends.get(gateways.get(via.split(' ')[0]))).toBe(addresses.ipv4);
      }
    }
  });
  fc.assert(property, { seed: 1 });
});
