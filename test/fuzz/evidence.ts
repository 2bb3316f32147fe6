import { bundle, journal, node, staticRuns, units } from '../unit/diagnose-helpers.ts';

const pod = (name, spec, status) => ({
  metadata: { name, namespace: 'kube-system', uid: name, labels: { 'slipway/device-plugin': 'nvidia' } },
  spec: { containers: [{ name, image: 'a.test/b', resources: { requests: { 'nvidia.com/gpu': '1' } } }], ...spec },
  status: { phase: 'Pending', ...status },
});
const waiting = (reason) => ({
  conditions: [{ type: 'Ready', status: 'False', lastTransitionTime: '2020-01-01T00:00:00Z' }],
  containerStatuses: [{ image: 'a.test/b', restartCount: 4, state: { waiting: { reason, message: 'no' } } }],
});
const withGpus = {
  metadata: { name: 'w', labels: { 'nvidia.com/gpu.present': 'true' } },
  spec: { taints: [{ key: 'nvidia.com/gpu', value: 'present', effect: 'NoSchedule' }] },
  status: { ...node('w').status, capacity: { 'nvidia.com/gpu': '2' }, allocatable: { 'nvidia.com/gpu': '1' } },
};

const ofApi = [
  { readyz: 'unreachable: GET /readyz: connect ECONNREFUSED\n' },
  { readyz: 'not ready: 500\n[-]etcd failed\n' },
  { bootstrap: { status: 'failed', message: 'a manifest was refused' } },
  { nodes: [node('a'), node('w', 'False', 'NetworkPluginNotReady')], workloads: [{ metadata: { name: 'coredns' } }] },
  {
    nodes: [node('a'), node('b'), withGpus],
    pods: [
      pod('a', {}, { conditions: [{ type: 'PodScheduled', reason: 'Unschedulable', message: 'Insufficient' }] }),
      pod('b', { nodeName: 'w' }, waiting('ImagePullBackOff')),
      pod(
        'c',
        { nodeName: 'w', volumes: [{ name: 'v', hostPath: { path: '/dev/sgx' } }] },
        waiting('ContainerCreating'),
      ),
    ],
    events: [
      {
        reason: 'FailedMount',
        involvedObject: { uid: 'c' },
        message: 'MountVolume.SetUp failed for volume "v" : hostPath type check failed: /dev/sgx is not a file',
      },
    ],
  },
];

const kubelet = (...lines) => ({
  'units.txt': units({ kubelet: ['activating', 4], containerd: 'inactive' }),
  'journals/kubelet.log': journal(...lines.map((line) => [2, line]), [1, "Failed with result 'exit-code'.", 'systemd']),
});
const ofMachine = [
  {},
  { 'disks.txt': 'File 1K-blocks Avail Inodes IFree Mounted on\n/var/log 900000 0 1000 0 /var\n' },
  { 'certificates.txt': '/etc/kubernetes/pki/ca.crt from 2020-01-01T00:00:00Z until 2029-01-01T00:00:00Z for CN=x\n' },
  { 'clock.txt': '1700000000.5\n', 'drivers.txt': '== kernel\n6.1.0-1\n== nvidia\nNVRM version: 550.1\n== end\n' },
  {
    'probes.txt': 'endpoint user 192.0.2.200 6443 closed: refused\netcd-peer b 192.0.2.1 2380 closed: no answer\n',
    'network/nftables.txt': 'tcp dport 2380 drop\n',
  },
  {
    ...staticRuns({ name: 'kube-apiserver', restarts: 5, started: 9, ended: 8, log: ['Error: unknown flag: --odd'] }),
    'manifests/kube-apiserver.yaml': '- --odd=1\n',
  },
  staticRuns({ name: 'etcd', restarts: 5, started: 9, ended: 8, log: ['{"level":"fatal","msg":"a","error":"b"}'] }),
  kubelet(String.raw`E0101 1 1 run.go:1] "command failed" err="invalid argument \"x\" for \"--max-pods\" flag"`),
  kubelet(String.raw`E0101 err="with ErrImagePull: \"failed to pull image \\\"a/b:1\\\"\"" pod="kube-system/etcd-a"`),
  { ...kubelet('E0101 reason:NetworkPluginNotReady'), 'cni/10-net.conflist': undefined },
  {
    'units.txt': units({ 'slipway-boot': 'failed' }),
    'journals/slipway-boot.log': journal([6, 'waiting for the bundle at /b: 404'], [5, 'error [token-expired]: Gone.']),
  },
];

/** The files of a cluster with a few faults, so that damage reaches the rules that explain those. */
export function sampleEvidence(random) {
  return bundle({
    api: random.pick(ofApi),
    ...Object.fromEntries(['a', 'b', 'w'].map((name) => [name, random.pick(ofMachine)])),
    cluster: { origin: random.pick(['local', 'given', 'self-booting', 'cloud']) },
    unreached: random.oneIn(6) ? { w: { code: 'ssh-key-rejected', message: 'Permission denied' } } : {},
    failure: random.oneIn(4) ? { code: 'timed-out' } : undefined,
  });
}
