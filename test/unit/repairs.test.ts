import { expect, test } from 'vitest';
import { repairsFor } from '../../src/operations/diagnose/fix.ts';
import { diagnose } from '../../src/operations/diagnose/gather.ts';
import { inputsFor } from './asset-helpers.ts';
import { bundle } from './diagnose-helpers.ts';

const { spec } = await inputsFor({ name: 'c', controlPlane: { count: 3 }, pools: [{ name: 'worker' }] });
const record = { spec, release: { version: '1.34.3', packages: [] } };
const actions = (findings, changes = {}) =>
  repairsFor(
    findings.map(([code, cause, ...machines]) => ({ code, cause, machines })),
    { ...record, ...changes },
  ).map(({ action, machine }) => `${action.split(' (')[0]}: ${machine}`);
const image = (name) => `The image ${name} is not on the node`;

test.each([
  [['bad-flag', 'kubelet does not start', 'c-worker'], "Write containerd's and the kubelet's configs again: c-worker"],
  [['bad-flag', 'kube-apiserver does not start', 'c-control-plane2'], 'Render the static pods again: c-control-plane2'],
  [
    ['component-not-running', 'etcd is not', 'c-control-plane'],
    "Render the static pods again, etcd's too: c-control-plane",
  ],
  [
    ['image-missing', image('localhost/slipway/coredns:v1.34.3'), 'c-worker'],
    "Import slipway's images again: c-worker",
  ],
  [
    ['image-missing', image('localhost/slipway/kube-scheduler:v1.34.3-x'), 'c-control-plane'],
    'Render the static pods again: c-control-plane',
  ],
  [['balancer-down', "The machine of the API's balancer", 'c-external-load-balancer'], 'Start what has stopped: null'],
  [['balancer-down', 'haproxy, the', 'c-external-load-balancer'], "Write haproxy's config again and start it: null"],
])('%j is repaired', (finding, action) => {
  expect(actions([finding])).toEqual([action]);
});

test.each([
  ['disk-full', 'The file system at /var is full.', 'c-worker'],
  ['etcd-peer-blocked', "etcd's peer port", 'c-control-plane'],
  ['certificate-expired', 'The certificate /etc/kubernetes/pki/front-proxy-ca.crt expired', 'c-control-plane'],
  ['component-crashing', 'cilium keeps crashing', 'c-control-plane'],
  ['image-missing', image('a.test/dns:1'), 'c-control-plane'],
  ['kubelet-stopped', 'kubelet is not running', 'joined-by-itself'],
  ['balancer-down', 'Your balancer at 192.0.2.1:6443 takes no connection'],
])('%s is left: %s', (...finding) => {
  expect(actions([finding])).toEqual([]);
});

test('a control plane that an upgrade is switching is left to it', () => {
  const upgrades = [{ state: 'unfinished', moving: [{ part: 'control-plane', nodes: ['c-control-plane'] }] }];
  expect(actions([['component-not-running', 'etcd is not', 'c-control-plane']], { upgrades })).toEqual([]);
});

test('many expired certificates make one renewal', () => {
  const expired = (name) => [
    'certificate-expired',
    `The certificate /${name}.crt expired`,
    'c-worker',
    'c-control-plane',
  ];
  expect(actions([expired('kubelet'), expired('apiserver')])).toEqual(['Renew every certificate: null']);
});

test("an add-on that is gone is a finding, but for kube-proxy beside the user's CNI", () => {
  const causes = (cluster) => {
    const files = bundle({ cluster, api: { workloads: { 'kube-system': ['slipway-agent'] } } });
    const addons = ['coredns', 'kube-proxy', 'slipway-agent'].map((name) => ({ name, file: `${name}.yaml` }));
    files.set('gather.json', JSON.stringify({ ...JSON.parse(files.get('gather.json')), addons }));
    return diagnose(files).findings.map(({ cause }) => cause.split(' ')[2]);
  };
  expect([causes({}), causes({ cni: 'none' }), causes({ state: 'creating' })]).toEqual([
    ['coredns', 'kube-proxy'],
    ['coredns'],
    [],
  ]);
});
