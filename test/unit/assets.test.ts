import { createPrivateKey, X509Certificate } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it, vi } from 'vitest';
import { parse } from 'yaml';
import { kubeProxy } from '../../src/assets/addons/kube-proxy.ts';
import { Assets, textAsset } from '../../src/assets/graph.ts';
import { clusterConfiguration, controlPlaneTaint, isAddonSkipped } from '../../src/assets/kubeadm.ts';
import { kubeletConfig, kubeletFlags } from '../../src/assets/kubelet.ts';
import { issue, makeAuthority } from '../../src/assets/x509.ts';
import { inputsFor } from './asset-helpers.ts';
import { useScratch } from './spec-helpers.ts';

const scratch = useScratch();

describe('certificates', () => {
  const [serverAuth, clientAuth] = ['1.3.6.1.5.5.7.3.1', '1.3.6.1.5.5.7.3.2'];

  it('chain to their authority and not to its namesake, and match their keys', async () => {
    const [authority, namesake] = await Promise.all([makeAuthority('ca'), makeAuthority('ca')]);
    const pair = await issue({ commonName: 'leaf', usages: ['server'] }, authority);
    const [ca, other, leaf] = [authority, namesake, pair].map(({ certPem }) => new X509Certificate(certPem));
    expect([ca.ca, leaf.ca]).toEqual([true, false]);
    expect([leaf.checkIssued(ca), leaf.verify(ca.publicKey)]).toEqual([true, true]);
    expect([leaf.checkIssued(other), leaf.verify(other.publicKey)]).toEqual([false, false]);
    expect(leaf.checkPrivateKey(createPrivateKey(pair.keyPem))).toBe(true);
    expect(ca.serialNumber).not.toBe(other.serialNumber);
  });

  it('name a server once by each of its names and addresses', async () => {
    const names = ['localhost', '10.96.0.1', '*.example.test', 'localhost'];
    const pair = await issue({ commonName: 'api', usages: ['server', 'client'], names }, await makeAuthority('ca'));
    const leaf = new X509Certificate(pair.certPem);
    expect(leaf.subjectAltName).toBe('DNS:localhost, IP Address:10.96.0.1, DNS:*.example.test');
    expect(leaf.keyUsage).toEqual([serverAuth, clientAuth]);
  });

  it("carry a client's user and group, and last from before now for a year", async () => {
    const subject = { commonName: 'system:node:a', organization: 'system:nodes' };
    const leaf = new X509Certificate(
      (await issue({ ...subject, usages: ['client'] }, await makeAuthority('ca'))).certPem,
    );
    expect(leaf.subject).toBe('O=system:nodes\nCN=system:node:a');
    expect([leaf.keyUsage, leaf.subjectAltName]).toEqual([[clientAuth], undefined]);
    expect(Date.parse(leaf.validFrom)).toBeLessThan(Date.now() - 30 * 60_000);
    expect((Date.parse(leaf.validTo) - Date.now()) / 86_400_000).toBeCloseTo(365, 0);
  });
});

describe('Assets', () => {
  const open = async (folder: string) => new Assets(scratch.path(folder), await inputsFor({}));
  const makeKey = vi.fn(() => 'key');
  const key = { ...textAsset('pki/key', makeKey), madeFrom: () => null };
  const derived = (path: string) => textAsset(path, async (_, assets) => `${path} from ${await assets.get(key)}`);

  it('makes an asset once, for all that need it and for later runs', async () => {
    makeKey.mockClear();
    const assets = await open('once');
    expect(await Promise.all([assets.get(derived('a')), assets.get(derived('b'))])).toEqual([
      'a from key',
      'b from key',
    ]);
    expect(await (await open('once')).get(derived('c'))).toBe('c from key');
    expect(makeKey).toHaveBeenCalledTimes(1);
  });

  it('takes an edited file as it is', async () => {
    await (await open('edited')).get(key);
    writeFileSync(scratch.path('edited/pki/key'), 'mine');
    expect(await (await open('edited')).get(derived('a'))).toBe('a from mine');
    expect(readFileSync(scratch.path('edited/pki/key'), 'utf8')).toBe('mine');
  });

  it('stores nothing for a failure, and settles only once the rest is written', async () => {
    const assets = await open('failed');
    const slow = textAsset('slow', () => sleep(30, 'slow'));
    const bad = textAsset('bad', () => {
      void assets.get(slow);
      throw new Error('cannot');
    });
    const failure = expect(assets.get(bad)).rejects.toThrow('cannot');
    await assets.settle();
    expect(['bad', 'slow'].map((name) => existsSync(scratch.path(`failed/${name}`)))).toEqual([false, true]);
    await failure;
  });
});

describe('kubeadm and kubelet configuration', () => {
  /** One field of each node's kubelet config, control planes first. */
  async function onEachKubelet(config: object, field: string): Promise<unknown[]> {
    const inputs = await inputsFor(config);
    const assets = new Assets(scratch.path('unused'), inputs);
    const texts = await Promise.all(inputs.topology.nodes.map((node) => kubeletConfig(node).make(inputs, assets)));
    return texts.map((text) => parse(text)[field]);
  }

  it("applies a group's patches to its own nodes, after the cluster's", async () => {
    const maxPods = (count: number) => ({ kubeadmPatches: [{ kind: 'KubeletConfiguration', maxPods: count }] });
    const pools = [{ name: 'a', count: 2, ...maxPods(30) }, { name: 'b' }];
    const config = { ...maxPods(10), controlPlane: maxPods(20), pools };
    expect(await onEachKubelet(config, 'maxPods')).toEqual([20, 30, 30, 10]);
  });

  it('gives InitConfiguration patches to the first control plane, and JoinConfiguration patches to the rest', async () => {
    const patch = (kind: string, v: string) => ({ kind, nodeRegistration: { kubeletExtraArgs: { v } } });
    const kubeadmPatches = [patch('InitConfiguration', '1'), patch('JoinConfiguration', '2')];
    const inputs = await inputsFor({ controlPlane: { count: 3 }, pools: [{}], kubeadmPatches });
    expect(inputs.topology.nodes.map((node) => kubeletFlags(inputs, node).join(' '))).toEqual([
      '--node-ip=10.213.0.10 --v=1',
      '--node-ip=10.213.0.11 --v=2',
      '--node-ip=10.213.0.12 --v=2',
      '--node-ip=10.213.0.20 --v=2',
    ]);
  });

  it('taints the control plane only if there is a worker, and each group as it asks', async () => {
    const taints = (config: object) => onEachKubelet(config, 'registerWithTaints');
    const gpu = { key: 'gpu', value: 'yes', effect: 'NoExecute' };
    expect(await taints({ pools: [{ count: 0 }] })).toEqual([[]]);
    expect(await taints({ pools: [{ taints: [gpu] }] })).toEqual([[controlPlaneTaint], [gpu]]);
    const kubeadmPatches = [{ kind: 'InitConfiguration', nodeRegistration: { taints: [] } }];
    expect(await taints({ pools: [{}], kubeadmPatches })).toEqual([[], []]);
  });

  it("reserves what the host has beyond a node's limits", async () => {
    const pools = [
      { name: 'small', resources: { cpus: 0.1, memory: '1Gi' } },
      { name: 'huge', resources: { cpus: 64, memory: '1Ti' } },
    ];
    const reserved = { cpu: '7900m', memory: String(15 * 2 ** 30) };
    expect(await onEachKubelet({ pools }, 'systemReserved')).toEqual([{}, reserved, {}]);
  });

  it("lets the user's flags replace slipway's", async () => {
    const inputs = await inputsFor({ flags: { controllerManager: { 'kube-api-qps': 5 } } });
    const flags = clusterConfiguration(inputs).controllerManager.extraArgs;
    expect(flags.filter(({ name }) => name === 'kube-api-qps')).toEqual([{ name: 'kube-api-qps', value: '5' }]);
  });

  it("lists etcd's members for the founders, but not in what the cluster publishes", async () => {
    const inputs = await inputsFor({ controlPlane: { count: 3 } });
    const [members] = clusterConfiguration(inputs, { founder: true }).etcd.local.extraArgs;
    expect(members.value.match(/10\.[\d.]+/g)).toEqual(['10.213.0.10', '10.213.0.11', '10.213.0.12']);
    expect(clusterConfiguration(inputs).etcd.local.extraArgs).toEqual([]);
  });

  it.each([
    [{ kind: 'InitConfiguration', skipPhases: ['addon/kube-proxy'] }, ['kube-proxy']],
    [{ kind: 'InitConfiguration', skipPhases: ['addon'] }, ['coredns', 'kube-proxy']],
    [{ kind: 'ClusterConfiguration', dns: { disabled: true } }, ['coredns']],
  ])('with the patch %j skips %j', async (patch, skipped) => {
    const inputs = await inputsFor({ kubeadmPatches: [patch] });
    expect((['coredns', 'kube-proxy'] as const).filter((addon) => isAddonSkipped(inputs, addon))).toEqual(skipped);
  });
});

describe('settings that depend on the machine', () => {
  const kubeletOf = async (inputs) => parse(await kubeletConfig(inputs.topology.nodes[0]).make(inputs));
  const kubeProxyOf = (inputs) => parse(kubeProxy(inputs).find(({ kind }) => kind === 'ConfigMap').data['config.conf']);

  it('leave the host alone even without a user namespace', async () => {
    const inputs = await inputsFor({});
    inputs.traits.userNamespace = false;
    expect(await kubeletOf(inputs)).toMatchObject({ oomScoreAdj: 0 });
    expect(kubeProxyOf(inputs)).toMatchObject({ oomScoreAdj: 0, conntrack: { maxPerCore: 0 } });
  });

  it.each([
    ['1.34.3', 1, undefined],
    ['1.35.0', 1, false],
    ['1.35.0', 2, undefined],
  ])('of Kubernetes %s on cgroup v%i have failCgroupV1 %s', async (kubernetes, cgroupVersion, expected) => {
    const inputs = await inputsFor({});
    inputs.versions.kubernetes = kubernetes;
    inputs.traits.cgroupVersion = cgroupVersion;
    expect((await kubeletOf(inputs)).failCgroupV1).toBe(expected);
  });

  it("open node ports on all of a node's addresses in nftables mode", async () => {
    const inputs = await inputsFor({ networking: { ipFamily: 'dual', kubeProxy: 'nftables' } });
    expect(kubeProxyOf(inputs).nodePortAddresses).toEqual(['0.0.0.0/0', '::/0']);
  });
});
