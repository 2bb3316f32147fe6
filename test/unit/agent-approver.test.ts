import { webcrypto } from 'node:crypto';
import * as x509 from '@peculiar/x509';
import fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { labelledAnnotation, labelsDue, objectionTo } from '../../src/agent/approver/judge.ts';
import { readRequest } from '../../src/agent/approver/request.ts';
import { agent } from '../../src/assets/addons/agent.ts';
import { familyOf } from '../../src/spec/subnet.ts';
import { inputsFor } from './asset-helpers.ts';

vi.mock('../../src/base/resources.ts', () => ({ readResource: async () => '' }));

const algorithm = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const keys = await webcrypto.subtle.generateKey(algorithm, false, ['sign', 'verify']);
const settings = {
  apiNames: ['api.example', '192.0.2.200'],
  clusterRanges: ['10.244.0.0/16', '10.96.0.0/16'],
  dnsDomain: 'cluster.local',
  pools: {
    edge: { tier: 'edge', zone: 'a', 'node-role.kubernetes.io/control-plane': '' },
    'control-plane': { vault: 'yes' },
  },
};
const controlPlane = { 'node-role.kubernetes.io/control-plane': '' };

const node = (name, addresses, labels = {}) => ({
  metadata: { name, labels },
  status: { addresses: addresses.map((address) => ({ address })) },
});

async function pemFor(names, { subject = 'O=system:nodes, CN=system:node:new', more = [] } = {}) {
  const typed = names.map((value) => (value.type ? value : { type: familyOf(value) ? 'ip' : 'dns', value }));
  const extensions = [new x509.SubjectAlternativeNameExtension(typed), ...more];
  const request = { name: subject, keys, signingAlgorithm: algorithm, extensions };
  return (await x509.Pkcs10CertificateRequestGenerator.create(request, webcrypto)).toString('pem');
}

const requestFor = (pem, spec = {}) => ({
  spec: {
    request: Buffer.from(pem).toString('base64'),
    signerName: 'kubernetes.io/kubelet-serving',
    username: 'system:node:new',
    groups: ['system:nodes', 'system:authenticated'],
    usages: ['digital signature', 'server auth'],
    ...spec,
  },
});

describe('a request for a serving certificate', () => {
  const own = ['new', '192.0.2.11', '2001:db8::11'];
  const other = node('other', ['192.0.2.10']);
  const judge = (pem, spec) => objectionTo(requestFor(pem, spec), [other, node('new', own)], settings);

  it("is approved for the node's own names", async () => {
    expect(judge(await pemFor(own))).toBeUndefined();
  });

  it("is approved in a cloud only once the cloud's controller has found the machine", async () => {
    const [request, inCloud] = [requestFor(await pemFor(own)), { ...settings, inCloud: true }];
    expect(objectionTo(request, [node('new', own)], inCloud)).toBe('the cloud knows no machine new');
    expect(
      objectionTo(request, [{ ...node('new', own), spec: { providerID: 'cloud://new' } }], inCloud),
    ).toBeUndefined();
  });

  it.each([
    [{ username: 'system:bootstrap:abcdef' }, 'is no node'],
    [{ username: 'system:node:other' }, 'its subject is not'],
    [{ groups: ['system:authenticated'] }, 'is no node'],
    [{ usages: ['server auth', 'client auth'] }, 'usages'],
    [{ usages: ['digital signature'] }, 'usages'],
    [{ signerName: 'kubernetes.io/kube-apiserver-client' }, 'another signer'],
  ])('is not with %j', async (spec, objection) => {
    expect(judge(await pemFor(own), spec)).toContain(objection);
  });

  it.each([
    [[...own, '192.0.2.12'], {}, 'not among the addresses'],
    [[...own, 'elsewhere'], {}, 'not among the addresses'],
    [[{ type: 'url', value: 'spiffe://a' }], {}, 'another kind'],
    [own, { subject: 'O=system:masters, CN=system:node:new' }, 'its subject'],
    [own, { subject: 'O=system:nodes, O=system:masters, CN=system:node:new' }, 'its subject'],
    [own, { more: [new x509.BasicConstraintsExtension(true)] }, 'shape'],
  ])('is not if it asks for more (%#)', async (names, options, objection) => {
    expect(judge(await pemFor(names, options))).toContain(objection);
  });

  it.each([
    ['192.0.2.10', "also other's"],
    ['OTHER', "also other's"],
    ['192.0.2.200', "the API's"],
    ['API.example', "the API's"],
    ['*.example', "no host's name"],
    ...[
      '10.96.0.1',
      '::ffff:a60:1',
      '127.0.0.1',
      '::1',
      'kubernetes',
      'hook.shop.svc',
      'hook.shop.svc.cluster.local',
    ].map((name) => [name, 'own network']),
  ])('is not for %s, though its Node lists that', async (name, objection) => {
    expect(objectionTo(requestFor(await pemFor([name])), [other, node('new', [name])], settings)).toContain(objection);
  });

  it("may have the API's name if it is a control plane's", async () => {
    const nodes = [node('new', ['api.example'], controlPlane)];
    expect(objectionTo(requestFor(await pemFor(['api.example'])), nodes, settings)).toBeUndefined();
  });

  it('when damaged, is judged without a crash, and approved for no other name', async () => {
    const der = Buffer.from(new x509.Pkcs10CertificateRequest(await pemFor(own)).rawData);
    const damage = fc.tuple(fc.nat(der.length - 1), fc.nat(255));
    const property = fc.property(damage, ([at, value]) => {
      const pem = x509.PemConverter.encode(Uint8Array.from(der).fill(value, at, at + 1), 'CERTIFICATE REQUEST');
      if (judge(pem) !== undefined) return;
      const { dnsNames, addresses } = readRequest(pem);
      expect([...dnsNames, ...addresses].map((name) => name.toLowerCase()).every((name) => own.includes(name))).toBe(
        true,
      );
    });
    fc.assert(property, { seed: 1, numRuns: 1000 });
    expect(judge((await pemFor(own)).repeat(2))).toContain('not one request');
  });
});

describe("a pool's labels", () => {
  const due = (labels) => labelsDue(node('new', [], labels), settings);

  it('go to a node that names the pool, but for those that it has and the role of control plane', () => {
    expect(due({ 'slipway/pool': 'edge', zone: 'b' })).toEqual({ tier: 'edge' });
    for (const pool of ['none', 'constructor', 'control-plane']) expect(due({ 'slipway/pool': pool })).toBeUndefined();
    expect(due({ 'slipway/pool': 'control-plane', ...controlPlane })).toEqual({ vault: 'yes' });
  });

  it('are given once', () => {
    const metadata = { labels: { 'slipway/pool': 'edge' }, annotations: { [labelledAnnotation]: 'true' } };
    expect(labelsDue({ metadata }, settings)).toBeUndefined();
  });
});

it('only a cluster that is not local has the approver and the tunnel', async () => {
  const far = { provider: 'none', networking: { apiServer: { virtualAddress: '192.0.2.200' } } };
  const [local, other] = await Promise.all(
    [{}, far].map(async (config) => JSON.stringify(await agent(await inputsFor(config)))),
  );
  expect(local).not.toMatch(/approver|any-links|cni/);
  expect(other).toMatch(/--any-links.*slipway-approver.*--approve=.*192\.0\.2\.200/);
  expect(other).not.toContain('--balancer-subnet');
});
