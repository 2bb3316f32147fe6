import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { SlipwayError } from '../../src/base/errors.ts';
import { Suspicions } from '../../src/diagnose/watchdog.ts';
import { explainRefusal } from '../../src/operations/diagnose/explain.ts';
import { diagnose } from '../../src/operations/diagnose/gather.ts';
import { bundle, findingsIn, journal, node, now, runs, staticRuns, units } from './diagnose-helpers.ts';

const summary = (changes) => findingsIn(changes).map(({ code, machines }) => [code, ...machines].join(' '));
const noApi = { readyz: 'unreachable: GET /readyz: connect ECONNREFUSED\n' };
const failed = (ago) => [ago, "kubelet.service: Failed with result 'exit-code'.", 'systemd'];
const disk = (free, inodes = 500) => ({
  'disks.txt': `File 1K-blocks Avail Inodes IFree Mounted on\n/var/log 900000 ${free} 1000 ${inodes} /var\n`,
});
const certificate = (name, until) => ({
  'certificates.txt': `/etc/kubernetes/pki/${name} from 2020-01-01T00:00:00Z until ${until} for CN=x\n`,
});
const probes = (name, endpoint, more = '') => ({
  'probes.txt': `endpoint user 192.0.2.200 6443 ${endpoint}\napi ${name} 192.0.2.1 6443 answers: 200\n${more}`,
});
const refusedFlag = { name: 'kube-apiserver', started: 9, ended: 8, log: ['Error: unknown flag: --odd', 'Usage:'] };
const badApiFlag = { ...staticRuns(refusedFlag), 'manifests/kube-apiserver.yaml': '- --odd=1\n' };
const noPull = String.raw`E0101 "Error syncing pod, skipping" err="with ErrImagePull: \"failed to pull image \\\"localhost/none:1\\\"\"" pod="kube-system/etcd-a"`;
const noNetwork = 'E0101 "Container runtime network not ready" reason:NetworkPluginNotReady';
const withoutCni = { 'cni/10-net.conflist': undefined, 'journals/kubelet.log': journal([2, noNetwork]) };
const notReady = (message) => ({ nodes: [node('a'), node('b'), node('w', 'False', message)] });
const boot = (state, ...lines) => ({
  'units.txt': units({ 'slipway-boot': state }),
  'journals/slipway-boot.log': journal(...lines.map((line) => [5, line])),
});
const closed = 'closed: Connection refused';
const deadEndpoint = { a: probes('a', closed), b: probes('b', closed), w: { 'probes.txt': '' }, api: noApi };
const dns = (ready, since, waiting) => ({
  metadata: { name: 'coredns-x', namespace: 'kube-system' },
  spec: { nodeName: 'w' },
  status: {
    conditions: [{ type: 'Ready', status: ready, lastTransitionTime: new Date(now - since * 1000).toISOString() }],
    containerStatuses: [{ image: 'a.test/dns', state: { waiting } }],
  },
});
const rejected = { code: 'ssh-key-rejected', message: 'Permission denied (publickey)' };

const faults = {
  'bad-flag a b': { a: badApiFlag, b: badApiFlag, api: noApi },
  'bad-flag w': {
    w: {
      'units.txt': units({ kubelet: ['activating', 4] }),
      'journals/kubelet.log': journal(
        failed(3),
        [2, String.raw`E0101 1 1 run.go:1] "command failed" err="invalid argument \"x\" for \"--max-pods\" flag"`],
        failed(1),
      ),
    },
    api: notReady('Kubelet stopped posting node status.'),
  },
  'component-crashing a': {
    a: staticRuns(
      { name: 'etcd', restarts: 2, started: 9, ended: 8, log: ['{"level":"fatal","msg":"bad wal"}'] },
      { name: 'kube-apiserver', restarts: 3, started: 60, ended: 8, log: ['F0101 deadline exceeded'] },
    ),
  },
  'component-crashing w': { w: runs({ name: 'coredns', restarts: 1, ended: 8, exit: 137, reason: 'OOMKilled' }) },
  'runtime-stopped w': {
    w: {
      'units.txt': units({ containerd: 'inactive' }),
      'journals/containerd.log': journal([9, 'Stopped containerd.service', 'systemd']),
    },
    api: notReady('container runtime is down'),
  },
  'image-missing a': {
    a: { 'journals/kubelet.log': journal([5, noPull]), 'manifests/etcd.yaml': '  image: localhost/none:1\n' },
    api: noApi,
  },
  'image-missing w': { api: { pods: [dns('False', 200, { reason: 'ImagePullBackOff', message: 'not found' })] } },
  'etcd-peer-blocked b': {
    a: probes('a', 'answers: 200', 'etcd-peer b 192.0.2.1 2380 closed: no answer\n'),
    api: noApi,
  },
  'etcd-peer-blocked a': {
    a: {
      ...probes('a', 'answers: 200', 'etcd-peer b 192.0.2.1 2380 closed: no answer\n'),
      'network/nftables.txt': 'tcp dport 2380 drop\n',
    },
  },
  'balancer-down': deadEndpoint,
  'certificate-expired b': { b: certificate('etcd/peer.crt', '2029-12-31T00:00:00Z'), api: noApi },
  'disk-full a': {
    a: { ...disk(0), ...staticRuns({ name: 'etcd', restarts: 5, started: 9, ended: 8, log: ['panic: no space'] }) },
    api: noApi,
  },
  'disk-full w': { w: disk(800_000, 0) },
  'clock-skew w': {
    w: { 'clock.txt': `${now / 1000 + 86_400 * 400}\n`, ...certificate('ca.crt', '2030-06-01T00:00:00Z') },
  },
  'no-cni w': { w: withoutCni, api: { ...notReady('NetworkPluginNotReady'), pods: [dns('False', 200)] } },
  'machine-down w': {
    unreached: { w: { code: 'ssh-unreachable', message: 'No route to host' } },
    api: notReady('gone'),
  },
  'ssh-key-rejected a w': { unreached: { a: rejected, w: rejected } },
  'bundle-not-fetched w': { w: boot('activating', 'waiting for the bundle at http://192.0.2.2/b.tar: 404') },
  'wrong-bundle w': { w: boot('activating', 'error [wrong-bundle]: it is not the bundle') },
  'token-expired w': { w: boot('failed', 'error [token-expired]: It expired.', 'Make them again.') },
  'first-boot-failed': { api: { bootstrap: { status: 'failed', message: 'a manifest was refused' } } },
  'api-unreachable': { api: noApi },
  'api-down': { api: { readyz: 'not ready: 500\n[+]ping ok\n[-]etcd failed\n' } },
  'component-not-running a': { a: staticRuns({ name: 'kube-scheduler', ended: 30, exit: 0 }) },
  'node-not-ready w': { api: notReady('PLEG is not healthy') },
  'node-not-registered w': { api: { nodes: [node('a'), node('b')] } },
  'pod-not-ready w': { api: { pods: [dns('False', 200)] } },
};

test.each(Object.entries(faults))('%s is the only finding, and quotes lines that are there', (expected, changes) => {
  expect(summary(changes)).toEqual([expected]);
  const [{ evidence, fix }] = findingsIn(changes);
  expect([evidence.length > 0, fix.length > 0]).toEqual([true, true]);
  for (const { file, line, text } of evidence) expect(bundle(changes).get(file).split('\n')[line - 1]).toContain(text);
});

test.each(
  Object.entries({
    'nothing amiss': {},
    'the noise of a start': {
      a: {
        ...staticRuns({ name: 'kube-apiserver', started: 20 }),
        'probes.txt': 'api a 192.0.2.1 6443 answers: 500\netcd-peer b 192.0.2.1 2380 open\n',
        'journals/kubelet.log': journal([4, noNetwork], [4, 'E0101 connection refused']),
      },
      api: { pods: [dns('False', 10)] },
    },
    'a kubelet that backs off': {
      a: staticRuns({ name: 'kube-apiserver', started: 130 }),
      api: { pods: [dns('False', 125)] },
    },
    'a flag that has been mended': {
      a: { ...staticRuns(refusedFlag, { name: 'kube-apiserver', uid: 'new', started: 2 }) },
    },
    'an image that has been mended': {
      a: { 'journals/kubelet.log': journal([5, noPull]), 'manifests/etcd.yaml': '  image: etcd:1\n' },
    },
    'a kubelet that crashed long ago': {
      w: {
        'units.txt': units({ kubelet: ['active', 9] }),
        'journals/kubelet.log': journal([70, 'unknown flag: --x'], failed(70)),
      },
    },
    'a lease lost on a busy machine': {
      a: staticRuns(
        { name: 'kube-scheduler', restarts: 1, started: 90, ended: 6, log: ['E0101 "Leaderelection lost"'] },
        { name: 'kube-scheduler', restarts: 2, started: 3 },
      ),
    },
    'an old copy of a certificate': { a: certificate('apiserver.old.crt', '2021-01-01T00:00:00Z') },
    'a disk that is nearly full': { a: disk(40_000) },
    'no login to healthy machines that booted by themselves': {
      cluster: { origin: 'self-booting' },
      unreached: { a: rejected },
    },
    'a first boot that got over an error': { w: boot('active', 'error [api-unreachable]: no', 'done') },
  }),
)('%s gives no finding', (_, changes) => {
  expect(summary(changes)).toEqual([]);
});

test('faults that do not cause one another are all named, the deepest first', () => {
  expect(summary({ a: badApiFlag, w: disk(0) })).toEqual(['disk-full w', 'bad-flag a']);
});

test('a virtual address that nobody holds is told from a balancer that is dead', () => {
  const cluster = { endpoint: { servedBy: 'virtual-address', host: '192.0.2.200', port: 6443 } };
  expect(findingsIn({ ...deadEndpoint, cluster })[0].cause).toContain('No control plane holds');
  expect(findingsIn(deadEndpoint)[0].cause).toContain('Your balancer at 192.0.2.200:6443');
});

test("the user's own CNI is missed by doctor, but not by a create", () => {
  const changes = { w: withoutCni, api: notReady('NetworkPluginNotReady') };
  expect(summary({ ...changes, cluster: { cni: 'none' } })).toEqual(['no-cni w']);
  expect(summary({ ...changes, cluster: { cni: 'none', state: 'creating' }, failure: { code: 'timed-out' } })).toEqual(
    [],
  );
});

test('what is unready explains a timeout, but not an error that cut the create short', () => {
  expect(summary({ api: notReady('x'), failure: { code: 'timed-out' } })).toEqual(['node-not-ready w']);
  expect(summary({ api: notReady('x'), failure: { code: 'manifest-refused' } })).toEqual([]);
});

test('a refused key is a finding on the error of a create, and stays one when that is reworded', () => {
  const error = explainRefusal(
    new SlipwayError('hosts-not-ready', 'No.', { kind: 'infrastructure', problems: [rejected, rejected] }),
  );
  for (const each of [error, new SlipwayError('other', 'No.', { cause: error })])
    expect(each.findings).toMatchObject([{ code: 'ssh-key-rejected' }]);
  expect(error.exitCode).toBe(4);
});

test('no damage to a file makes the rules fail', () => {
  const damage = fc.tuple(fc.nat(), fc.nat(), fc.oneof(fc.string(), fc.json()), fc.boolean());
  fc.assert(
    fc.property(fc.constantFrom(...Object.values(faults)), fc.array(damage, { minLength: 1 }), (changes, damages) => {
      const files = bundle(changes);
      const paths = [...files.keys()].slice(1);
      for (const [which, where, junk, whole] of damages) {
        const path = paths[which % paths.length];
        const [text, at] = [files.get(path), where % 200];
        files.set(path, whole ? junk : text.slice(0, at) + junk + text.slice(at + junk.length));
      }
      expect(diagnose(files).findings).toBeInstanceOf(Array);
    }),
    { seed: 4, numRuns: 100 },
  );
});

describe('the watchdog', () => {
  const cause = { code: 'x', machine: 'a', cause: 'It is so', hopelessAfterMs: 10_000 };
  const verdicts = (...looks) => {
    const suspicions = new Suspicions(0);
    return looks.map(([seconds, ...causes]) => suspicions.weigh(causes, seconds * 1000));
  };
  const givesUp = (...looks) => verdicts(...looks).map(({ hopeless }) => hopeless.length > 0);

  test('gives up only on what every look has seen for long enough', () => {
    expect(givesUp([12, cause], [16, cause], [22, cause])).toEqual([false, false, true]);
    expect(givesUp([12, cause], [16], [22, cause], [26, cause])).not.toContain(true);
    const certain = { ...cause, hopelessAfterMs: 0 };
    expect(givesUp([12, certain], [16, certain])).toEqual([false, true]);
  });

  test('not on what ended before the wait began', () => {
    const old = { ...cause, agoMs: 100_000 };
    expect(givesUp([12, old], [60, old])).not.toContain(true);
  });

  test('and warns once of what may yet heal', () => {
    const mild = { ...cause, hopelessAfterMs: undefined };
    const looks = verdicts([12, mild], [24, mild], [48, mild], [600, mild]);
    expect(looks.map(({ hopeless, lasting }) => [hopeless.length, lasting.length])).toEqual([
      [0, 0],
      [0, 0],
      [0, 1],
      [0, 0],
    ]);
  });
});
