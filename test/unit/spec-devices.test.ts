import { existsSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { approver } from '../../src/assets/addons/approver.ts';
import { planCluster } from '../../src/operations/apply/plan.ts';
import { existing } from '../../src/operations/apply/request.ts';
import { rehearsalOf } from '../../src/operations/upgrade/rehearse.ts';
import { devicesOf } from '../../src/spec/devices.ts';
import { azureHardware, needsGeneration2 } from '../../src/spec/hardware/azure.ts';
import { inspectConfig, loadSpec } from '../../src/spec/load.ts';
import { groupNamed, nodesOf } from '../../src/spec/nodes.ts';
import { asStored } from '../../src/spec/stored.ts';
import { gpuModels, modelCorpus } from '../support/gpu-models.ts';
import { inputsFor } from './asset-helpers.ts';
import { header, placed, useScratch } from './spec-helpers.ts';

vi.mock('../../src/base/resources.ts', () => ({ readResource: async () => '' }));

const scratch = useScratch();
const specOf = async (config, overrides = {}) => (await loadSpec({ config }, { overrides })).spec;
const problemsIn = async (text, overrides = {}) =>
  (await inspectConfig({ file: await scratch.write(header + text) }, { overrides })).problems;
const onAzure = (size, pool = {}) => ({
  provider: 'azure',
  pools: [{ name: 'p', ...pool, machine: { size, ...pool.machine } }],
});
const rehearsing = { provider: 'embedded', simulateDevices: true };

test('devices bring labels and, if asked, a taint, also to a node that joins by itself', async () => {
  const devices = [{ nvidia: { taint: true } }, { sgx: null }];
  const spec = await specOf({ pools: [{ devices, simulate: 2, labels: { accelerator: 'mine' } }] });
  const [controlPlane, worker] = nodesOf(spec);
  expect(controlPlane.group.labels).toEqual({});
  for (const { labels, taints } of [worker.group, groupNamed(spec, 'worker')]) {
    expect(labels).toEqual({
      accelerator: 'mine',
      'intel.feature.node.kubernetes.io/sgx': 'true',
      'slipway/nvidia': 'slipway',
      'slipway/sgx': 'slipway',
      'slipway/simulated-devices': '2',
    });
    expect(taints).toEqual([{ key: 'nvidia.com/gpu', value: 'present', effect: 'NoSchedule' }]);
  }
  expect(await specOf(asStored(spec))).toEqual(spec);
});

test("the approver is told to give a scale set's nodes the labels of their devices", async () => {
  const objects = await approver(await inputsFor(onAzure('Standard_NC6', { machine: { set: 'scaleSet' } })));
  expect(JSON.stringify(objects).replaceAll('\\', '')).toContain(
    '"p":{"accelerator":"nvidia","slipway/nvidia":"slipway"}',
  );
});

test("a driver's version keeps its text", async () => {
  const file = await scratch.write(`${header}provider: azure
pools: [{ machine: { size: Standard_NC6 }, devices: [{ nvidia: { driver: 535.10 } }] }]`);
  expect(devicesOf((await loadSpec({ file })).spec.pools[0])).toEqual([
    { kind: 'nvidia', driver: '535.10', taint: false, plugin: 'slipway', simulated: 0 },
  ]);
});

test.each([
  ['devices: [nvida], simulate: 1', '3:21 invalid-value pools[0].devices[0]', 'Did you mean "nvidia"?'],
  ['devices: [{ SGX: {} }]', '3:23 unknown-field pools[0].devices[0].SGX', 'Did you mean "sgx"?'],
  ['devices: nvidia, simulate: 1', '3:20 wrong-type pools[0].devices', 'Write a list'],
  ['devices: [{}]', '3:21 invalid-device pools[0].devices[0]', 'names no device'],
  ['devices: [{ nvidia: , sgx: }]', '3:21 invalid-device pools[0].devices[0]', 'Make each an item'],
  ['devices: [sgx, sgx]', '3:26 duplicate-device pools[0].devices[1]', 'pools[0].devices[0] is also sgx'],
  ['simulate: 2', '3:21 invalid-device pools[0].simulate', 'no device to simulate'],
  ['simulate: 1.5, count: 2, devices: [nvidia]', '3:21 invalid-count pools[0].simulate', 'whole number'],
  ['devices: [{ nvidia: { driver: "5;id" } }]', '3:41 invalid-driver pools[0].devices[0].nvidia.driver', '"5;id"'],
  ['devices: [{ sgx: { plugin: vendor } }], simulate: 1', '3:38 invalid-device pools[0].devices[0].sgx.plugin', 'Only'],
  ['devices: [{ nvidia: { gpus: [] } }]', '3:33 invalid-device pools[0].devices[0].nvidia.gpus', 'no GPU'],
  ['devices: [{ nvidia: { gpus: [1, 1] } }]', '3:43 duplicate-device pools[0].devices[0].nvidia.gpus[1]', 'twice'],
  ['devices: [nvidia], count: 2', '3:21 shared-gpu pools[0].devices[0]', 'These 2 nodes'],
  ['labels: { slipway/sgx: x }', '3:21 invalid-label pools[0].labels["slipway/sgx"]', 'slipway sets this'],
])('%s is one error, at its place', async (fields, place, words) => {
  const problems = await problemsIn(`pools: [{ ${fields} }]`);
  expect(placed(problems)).toEqual([place]);
  expect(problems[0].message).toContain(words);
});

test('a config is taken just if no GPU of this host goes to two nodes', async () => {
  const gpus = fc.option(fc.uniqueArray(fc.nat(3), { minLength: 1 }), { nil: undefined });
  const property = fc.asyncProperty(fc.array(fc.tuple(fc.nat(2), gpus), { maxLength: 3 }), async (shapes) => {
    const pools = shapes.map(([count, gpus], at) => ({ name: 'abc'[at], count, devices: [{ nvidia: { gpus } }] }));
    const given = shapes.flatMap(([count, gpus = [0, 1, 2, 3]]) => Array(count).fill(gpus).flat());
    const { spec } = await inspectConfig({ config: { pools } });
    expect(spec !== undefined).toBe(new Set(given).size === given.length);
  });
  await fc.assert(property, { seed: 7, numRuns: 60 });
});

describe("Azure's sizes", () => {
  test.each([
    ['Standard_NC6_Promo', 'K80', 1],
    ['standard_nc24rs_v3', 'V100', 4],
    ['Standard_NC4as_T4_v3', 'T4', 1],
    ['Standard_NC16as_T4_v3', 'T4', 1],
    ['STANDARD_NC64AS_T4_V3', 'T4', 4],
    ['Standard_NC48ads_A100_v4', 'A100', 2],
    ['Standard_ND96asr_v4', 'A100', 8],
    ['Standard_NC48ads_L40S_v4', 'L40S', 2],
    ['Standard_NC80adis_H100_v5', 'H100', 2],
    ['Standard_ND96isr_H100_v5', 'H100', 8],
    ['Standard_ND40rs_v2', 'V100', 8],
    ['Standard_ND128isr_NDR_GB200_v6', 'GB200', 4],
    ['Standard_NV6ads_A10_v5', 'A10', 1],
    ['Standard_NV72ads_A10_v5', 'A10', 2],
    ['Standard_NV12s_v3', 'M60', 1],
    ['Standard_NC64ads_Z900_v9', undefined, undefined],
  ])('%s has NVIDIA GPUs: %s, %s', (size, model, count) => {
    expect(azureHardware(size).has).toEqual({ nvidia: { model, count } });
  });

  test.each(['DC2s', 'DC1s_v2', 'DC8_v2', 'dc48s_V3', 'DC4ds_v3'])('%s has SGX', (size) => {
    expect(azureHardware(`Standard_${size}`).has).toEqual({ sgx: {} });
    expect(needsGeneration2(`Standard_${size}`)).toBe(true);
  });

  test.each([
    ...['NV4as_v4', 'NG8ads_V620_v1', 'NV4ads_V710_v5', 'ND96isr_MI300X_v5', 'NP10s', 'D2s_v3', 'E8-4ds_v5'],
    ...['DC2as_v5', 'DC4ads_v5', 'DC4as_cc_v5', 'DC2es_v5', 'DC2eds_v6', 'EC2as_v5'],
  ])('%s has neither', (size) => {
    expect(Object.keys(azureHardware(`Standard_${size}`).lacks)).toEqual(['nvidia', 'sgx']);
  });

  test('a size implies its devices, unless the config names them or none', async () => {
    const devices = async (...given) => (await specOf(onAzure(...given))).pools[0].devices;
    expect(await devices('Standard_NC24ads_A100_v4')).toEqual(['nvidia']);
    expect(await devices('Standard_DC2s_v3')).toEqual(['sgx']);
    expect(await devices('Standard_DC2s_v3', { devices: [] })).toEqual([]);
    expect(await devices('Standard_DC2as_v5')).toBeUndefined();
    expect(await devices('Standard_NX8', { devices: ['nvidia'] })).toEqual(['nvidia']);
    expect(await devices('Standard_D2_v2', { devices: ['sgx'], simulate: 1 })).toEqual(['sgx']);
  });

  const hub = { azure: { cloud: { name: 'AzureStackCloud', portalUrl: 'https://portal.local.hub.test/' } } };
  const image = { publisher: 'Canonical', offer: '0001-com-ubuntu-server-jammy', sku: '22_04-lts' };
  test.each([
    [onAzure('Standard_D2_v2', { devices: ['nvidia'] }), 'devices[0]', 'has no GPU'],
    [onAzure('Standard_NV4as_v4', { devices: ['nvidia'] }), 'devices[0]', "AMD's GPUs"],
    [onAzure('Standard_DC2as_v5', { devices: ['sgx'] }), 'devices[0]', 'confidential VM'],
    [onAzure('Standard_DC2s_v3', { machine: { image } }), 'machine.image', 'generation 1'],
    [{ ...onAzure('Standard_DC2s_v3'), provider: hub }, 'machine.size', 'A Hub has no SGX'],
  ])('what a cloud cannot have is refused, and a rehearsal warns of it: %#', async (config, field, words) => {
    const problem = { code: 'device-unavailable', path: `pools[0].${field}`, message: expect.stringContaining(words) };
    expect((await inspectConfig({ config })).problems).toMatchObject([{ ...problem, severity: 'error' }]);
    const { spec, problems } = await inspectConfig({ config }, { overrides: rehearsing });
    expect(spec).toBeDefined();
    expect(problems).toContainEqual(expect.objectContaining(problem));
  });

  test("an install-config's type implies them too", async () => {
    const config = {
      ...{ apiVersion: 'v1', baseDomain: 'example.com', metadata: { name: 'shop' } },
      compute: [{ name: 'worker', platform: { azure: { type: 'Standard_NC48ads_A100_v4' } } }],
      platform: { azure: { region: 'westus2', baseDomainResourceGroupName: 'dns' } },
    };
    expect((await specOf(config)).pools[0].devices).toEqual(['nvidia']);
    expect((await specOf(config, rehearsing)).pools[0]).toMatchObject({ devices: ['nvidia'], simulate: 2 });
  });

  test("an API model can turn off the plugin, and its distro follows the size's generation", async () => {
    const model = (vmSize, enabled) => ({
      apiVersion: 'vlabs',
      properties: {
        orchestratorProfile: { kubernetesConfig: { addons: [{ name: 'nvidia-device-plugin', enabled }] } },
        masterProfile: { count: 1, dnsPrefix: 'demo', vmSize: 'Standard_D2_v2' },
        agentPoolProfiles: [{ name: 'p', count: 1, vmSize, distro: 'ubuntu-22.04' }],
      },
    });
    const on = await loadSpec({ config: model('Standard_NC24ads_A100_v4', true) });
    expect(on.warnings).toEqual([]);
    expect(on.spec.pools[0]).toMatchObject({ devices: ['nvidia'], machine: { image: { sku: '22_04-lts-gen2' } } });
    const off = await specOf(model('Standard_NC6', false));
    expect(off.pools[0]).toMatchObject({ devices: [{ nvidia: { plugin: 'none' } }], machine: { image } });
    expect(off.controlPlane.devices).toBeUndefined();
    expect((await loadSpec({ config: model('Standard_D2_v2', true) })).warnings).toMatchObject([{ code: 'no-effect' }]);
  });
});

describe('a rehearsal', () => {
  test('has no devices unless asked, and says how to get stand-ins', async () => {
    const config = onAzure('Standard_NC12');
    const { spec, warnings } = await loadSpec({ config }, { overrides: { provider: 'embedded' } });
    expect(nodesOf(spec)[1].group.labels).toEqual({});
    expect(
      warnings.find(({ path, code }) => path === 'pools[0].machine.size' && code !== 'driver-unfit').message,
    ).toMatch(/nvidia.com\/gpu stays pending.*--simulate-devices/);
  });

  test('keeps the taint, and has as many stand-ins as the size has GPUs', async () => {
    const devices = [{ nvidia: { taint: true, plugin: 'vendor', driver: '550' } }];
    const { pools } = await specOf(onAzure('Standard_NC24', { devices, count: 2 }), rehearsing);
    expect(devicesOf(pools[0])).toEqual([{ kind: 'nvidia', taint: true, plugin: 'slipway', simulated: 4 }]);
  });

  test("keeps the config's own stand-ins", async () => {
    const { pools } = await specOf(onAzure('Standard_NC24', { simulate: 1 }), { provider: 'embedded' });
    expect(pools[0]).toMatchObject({ devices: ['nvidia'], simulate: 1 });
  });

  test('is the only way for a cloud to take --simulate-devices', async () => {
    expect(placed(await problemsIn('provider: azure', { simulateDevices: true }))).toEqual([
      '3:11 local-only provider',
    ]);
  });

  test("of an upgrade never takes a local cluster's GPUs", async () => {
    const spec = await specOf({ provider: 'embedded', pools: [{ devices: [{ nvidia: { gpus: [0, 2] } }] }] });
    const cluster = { record: { id: 'a', provider: 'embedded', spec, release: { version: '1.33.4' } }, settings: {} };
    const bare = await rehearsalOf(cluster, undefined);
    expect(devicesOf(bare.spec.pools[0])).toEqual([]);
    expect(bare.notRehearsed.join()).toContain('--simulate-devices');
    const simulated = await rehearsalOf(cluster, undefined, true);
    expect(devicesOf(simulated.spec.pools[0])).toEqual([
      { kind: 'nvidia', taint: false, plugin: 'slipway', simulated: 2 },
    ]);
  });

  test.skipIf(!existsSync(modelCorpus)).each(gpuModels)(
    'of %s plans its stand-ins',
    async (name, pool, nodes, gpus, set) => {
      const env = { SLIPWAY_OFFLINE: '1', SLIPWAY_HOME: scratch.path('home'), SLIPWAY_CACHE: scratch.path('cache') };
      const options = { ...rehearsing, config: `${modelCorpus}/${name}`, name: 'm', overrides: { set }, env };
      const withDevices = (await planCluster(options)).changes.filter(({ details }) => details.length > 0);
      expect(withDevices).toMatchObject(
        Array(nodes).fill({ name: expect.stringContaining(pool), details: [`with ${gpus} simulated nvidia.com/gpu`] }),
      );
    },
  );
});

describe('a cluster that exists', () => {
  async function changed(stored, config) {
    const findExisting = async () => existing({ name: stored.name, spec: stored, release: { version: '1.34.3' } });
    const { spec, problems } = await inspectConfig({ config }, { findExisting });
    return { spec, errors: problems.filter(({ severity }) => severity === 'error').map(({ path }) => path) };
  }
  const local = (pool) => ({ provider: 'embedded', pools: [pool] });
  const real = { devices: ['nvidia'] };
  const inSet = (pool) => onAzure('Standard_NC6', { ...pool, machine: { set: 'scaleSet' } });

  test.each([
    ['a pool with devices is added', { provider: 'embedded' }, local(real), true],
    ['stand-ins are added', local({}), local({ ...real, simulate: 2 }), true],
    [
      'the taint and plugin change',
      local(real),
      local({ devices: [{ nvidia: { taint: true, plugin: 'none' } }] }),
      true,
    ],
    ['an empty pool gets GPUs', local({ count: 0 }), local(real), true],
    ['nodes get GPUs', local({}), local(real), false],
    ['nodes get other GPUs', local(real), local({ devices: [{ nvidia: { gpus: [1] } }] }), false],
    ['stand-ins become real', local({ ...real, simulate: 1 }), local(real), false],
    ["a scale set's driver changes", inSet({}), inSet({ devices: [{ nvidia: { driver: '550' } }] }), true],
    ["a scale set's plugin changes", inSet({}), inSet({ devices: [{ nvidia: { plugin: 'vendor' } }] }), false],
  ])('%s', async (_, before, after, isTaken) => {
    const { errors } = await changed(asStored(await specOf(before)), after);
    expect(errors).toEqual(isTaken ? [] : ['pools[0].devices']);
  });

  test('a pool that was made before its size implied anything can still be scaled', async () => {
    const stored = asStored(await specOf(onAzure('Standard_NC6')));
    delete stored.pools[0].devices;
    const { spec, errors } = await changed(stored, onAzure('Standard_NC6', { count: 3 }));
    expect(errors).toEqual([]);
    expect(spec.pools[0].devices).toBeUndefined();
  });
});

test.each([
  ['Standard_NC6', {}, /470/],
  ['Standard_NC6', { devices: [{ nvidia: { driver: '470.256.02' } }] }, undefined],
  ['Standard_NV36ads_A10_v5', {}, /GRID/],
  ['Standard_ND96isr_H100_v5', {}, /Fabric Manager/],
  ['Standard_ND96isr_H100_v5', { devices: [] }, undefined],
  ['Standard_NC40ads_H100_v5', {}, undefined],
])('%s with %j is warned of a driver that will not do: %s', async (size, pool, words) => {
  const { warnings } = await loadSpec({ config: onAzure(size, pool) });
  const unfit = warnings.filter(({ code }) => code === 'driver-unfit').map(({ message }) => message);
  expect(unfit).toEqual(words ? [expect.stringMatching(words)] : []);
});
