import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { forKubeadmOf } from '../../src/assets/kubeadm-versions.ts';
import type { JsonObject } from '../../src/base/json.ts';
import { applyKubeadmPatches } from '../../src/spec/kubeadm-patches.ts';

const apiVersion = 'kubeadm.k8s.io/v1beta4';
const kind = 'ClusterConfiguration';
const quick = { seed: 1, numRuns: 100 };

function cluster(): JsonObject {
  return {
    apiVersion,
    kind,
    networking: { dnsDomain: 'cluster.local', podSubnet: '10.244.0.0/16' },
    apiServer: {
      certSANs: ['localhost'],
      extraArgs: [
        { name: 'v', value: '1' },
        { name: 'profiling', value: 'false' },
      ],
      extraVolumes: [{ name: 'audit', hostPath: '/a', mountPath: '/a' }],
    },
  };
}

function patchApiServer(apiServer: JsonObject): JsonObject {
  return applyKubeadmPatches(cluster(), [{ kind, apiServer }]).apiServer as JsonObject;
}

describe('applyKubeadmPatches', () => {
  it('merges patches of the same kind in order, ignoring apiVersion and metadata', () => {
    const result = applyKubeadmPatches(cluster(), [
      { kind, apiVersion: 'kubeadm.k8s.io/v1beta2', metadata: { name: 'config' }, networking: { dnsDomain: 'a' } },
      { kind, networking: { dnsDomain: 'b', podSubnet: null } },
      { kind: 'InitConfiguration', networking: { dnsDomain: 'c' } },
    ]);
    expect(result).toEqual({ ...cluster(), networking: { dnsDomain: 'b' } });
  });

  it('replaces ordinary lists and keeps nulls out of new maps', () => {
    const kubelet = { kind: 'KubeletConfiguration', clusterDNS: ['10.96.0.10'] };
    const patch = { ...kubelet, clusterDNS: ['10.96.0.11'], evictionHard: { a: '1%', b: null } };
    expect(applyKubeadmPatches(kubelet, [patch])).toEqual({ ...patch, evictionHard: { a: '1%' } });
  });

  it('merges flags by name, as strings, and removes those set to null', () => {
    expect(patchApiServer({ extraArgs: { v: 4, profiling: null, 'anonymous-auth': true } }).extraArgs).toEqual([
      { name: 'v', value: '4' },
      { name: 'anonymous-auth', value: 'true' },
    ]);
  });

  it('keeps a flag that one patch repeats', () => {
    const repeated = [
      { name: 'v', value: '2' },
      { name: 'v', value: '3' },
    ];
    expect(patchApiServer({ extraArgs: repeated }).extraArgs).toEqual([
      ...repeated,
      { name: 'profiling', value: 'false' },
    ]);
  });

  it('converts flags in sections that the document lacks', () => {
    const list = [{ name: 'a', value: 'b' }];
    const etcd = applyKubeadmPatches(cluster(), [{ kind, etcd: { local: { extraArgs: { a: 'b' } } } }]).etcd;
    expect(etcd).toEqual({ local: { extraArgs: list } });
    for (const kind of ['InitConfiguration', 'JoinConfiguration']) {
      const result = applyKubeadmPatches({ kind }, [{ kind, nodeRegistration: { kubeletExtraArgs: { a: 'b' } } }]);
      expect(result.nodeRegistration).toEqual({ kubeletExtraArgs: list });
    }
  });

  it('appends certSANs and merges volumes by name', () => {
    const extraVolumes: JsonObject[] = [{ name: 'oidc' }, { name: 'audit', hostPath: '/b' }];
    expect(patchApiServer({ certSANs: ['a', 'localhost', 'a'], extraVolumes })).toMatchObject({
      certSANs: ['localhost', 'a'],
      extraVolumes: [{ name: 'audit', hostPath: '/b', mountPath: '/a' }, { name: 'oidc' }],
    });
  });

  it('drops or moves the fields that v1beta4 lacks', () => {
    const patch = { kind, apiServer: { timeoutForControlPlane: '4m' }, dns: { type: 'CoreDNS', imageTag: '1' } };
    expect(applyKubeadmPatches(cluster(), [patch])).toEqual({ ...cluster(), dns: { imageTag: '1' } });
    const join = { kind: 'JoinConfiguration', discovery: {} };
    expect(applyKubeadmPatches(join, [{ ...join, discovery: { timeout: '1m' } }])).toEqual({
      ...join,
      timeouts: { discovery: '1m' },
    });
  });

  it.each<[JsonObject, string]>([
    [{ extraArgs: ['--v=2'] }, 'extraArgs[0] has no name'],
    [{ extraArgs: '--v=2' }, 'extraArgs is not a list'],
    [{ extraArgs: { 'feature-gates': { A: true } } }, 'extraArgs.feature-gates is a list or a map'],
    [{ certSANs: 'a' }, 'certSANs is not a list of names'],
    [{ extraVolumes: [{ hostPath: '/a' }] }, 'extraVolumes[0] has no name'],
  ])('refuses %j', (apiServer, message) => {
    expect(() => patchApiServer(apiServer)).toThrow(`ClusterConfiguration.apiServer.${message}`);
  });

  it('treats both forms of flags alike, is idempotent, and changes no argument', () => {
    const flags = fc.dictionary(
      fc.constantFrom('v', 'profiling', 'a', '__proto__'),
      fc.oneof(fc.string(), fc.integer(), fc.boolean(), fc.constant(null)),
    );
    fc.assert(
      fc.property(flags, (map) => {
        const doc = cluster();
        const asMap = { kind, apiServer: { extraArgs: map } };
        const asList = {
          kind,
          apiServer: { extraArgs: Object.entries(map).map(([name, value]) => ({ name, value })) },
        };
        const once = applyKubeadmPatches(doc, [asMap]);
        expect(applyKubeadmPatches(doc, [asList])).toEqual(once);
        expect(applyKubeadmPatches(once, [asList])).toEqual(once);
        expect(doc).toEqual(cluster());
        expect(once.networking).not.toBe(doc.networking);
      }),
      quick,
    );
  });
});

describe('forKubeadmOf', () => {
  const older = 'kubeadm.k8s.io/v1beta3';
  const extraArgs = [{ name: 'a', value: 'b' }];

  it.each(['1.31', '1.31.0', 'v1.34.3'])('leaves v1beta4 for %s', (version) => {
    expect(forKubeadmOf(version, cluster())).toEqual(cluster());
  });

  it('leaves the documents of other groups', () => {
    const kubelet = { apiVersion: 'kubelet.config.k8s.io/v1beta1', kind: 'KubeletConfiguration', dryRun: true };
    expect(forKubeadmOf('1.29.4', kubelet)).toEqual(kubelet);
  });

  it('rewrites a ClusterConfiguration without changing its argument', () => {
    const doc = {
      apiVersion,
      kind,
      proxy: { disabled: true },
      dns: { disabled: true, imageTag: '1' },
      encryptionAlgorithm: 'ECDSA-P256',
      certificateValidityPeriod: '1h',
      caCertificateValidityPeriod: '2h',
      scheduler: { extraArgs, extraEnvs: [] },
      etcd: { local: { extraArgs, extraEnvs: [] } },
    };
    const before = structuredClone(doc);
    expect(forKubeadmOf('1.30.3', doc)).toEqual({
      apiVersion: older,
      kind,
      dns: { imageTag: '1' },
      scheduler: { extraArgs: { a: 'b' } },
      etcd: { local: { extraArgs: { a: 'b' } } },
    });
    expect(doc).toEqual(before);
  });

  it('rewrites a JoinConfiguration', () => {
    const doc = {
      apiVersion,
      kind: 'JoinConfiguration',
      dryRun: false,
      discovery: {},
      timeouts: { discovery: '1m', tlsBootstrap: '2m' },
      nodeRegistration: { imagePullSerial: false, kubeletExtraArgs: extraArgs },
    };
    expect(forKubeadmOf('1.29', doc)).toEqual({
      apiVersion: older,
      kind: 'JoinConfiguration',
      discovery: { timeout: '1m' },
      nodeRegistration: { kubeletExtraArgs: { a: 'b' } },
    });
  });
});
