import { execFileSync, spawnSync } from 'node:child_process';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { kubeProxy } from '../../src/assets/addons/kube-proxy.ts';
import { clusterConfiguration } from '../../src/assets/kubeadm.ts';
import { quietTask } from '../../src/base/events.ts';
import { toYaml } from '../../src/base/yaml.ts';
import { kubectlCommand } from '../../src/operations/commands.ts';
import { clientConfig } from '../../src/providers/ssh/client-config.ts';
import { Cache } from '../../src/release/cache.ts';
import { inputsFor } from './asset-helpers.ts';
import { useScratch } from './spec-helpers.ts';

const scratch = useScratch();

const words = ['no', 'null', '1:30', '0o7', '1_0', '2024-01-02', '<<', '---', '...', '- ', ': ', ' #', '$(A)'];
const awkward = fc.string({
  unit: fc.constantFrom(...'aé \t\n\r"\'\\%$`&*!|>{}[],?@=~-\0\x1b\x7f\x85\u00a0\u2028\ufeff', ...words),
  maxLength: 5,
});
const samples = [' \n', ...fc.sample(awkward, { seed: 1, numRuns: 600 })].map((text) => ({
  [text]: [text, { value: text }],
}));

test('YAML gives any text back, by the rules of 1.1 and of 1.2', () => {
  const text = toYaml(samples);
  for (const version of ['1.1', '1.2']) expect(parse(text, { version })).toEqual(samples);
});

test("YAML gives any text back to cloud-init's parser", ({ skip }) => {
  skip(spawnSync('python3', ['-c', 'import yaml']).status !== 0);
  const program = 'import json, sys, yaml; json.dump(yaml.safe_load(sys.stdin.buffer), sys.stdout)';
  expect(JSON.parse(execFileSync('python3', ['-c', program], { input: toYaml(samples) }))).toEqual(samples);
});

test('the kubelet expands nothing in a flag of a program that it starts', async () => {
  const expanded = (word) => word.replace(/\$(\$|\([^)]*\))/g, (_, rest) => (rest === '$' ? '$' : 'EXPANDED'));
  const inputs = await inputsFor({});
  const property = fc.property(fc.string({ unit: fc.constantFrom(...'$()A') }), (value) => {
    for (const component of Object.keys(inputs.spec.flags)) inputs.spec.flags[component] = { odd: value };
    const { apiServer, controllerManager, scheduler, etcd } = clusterConfiguration(inputs);
    const given = [apiServer, controllerManager, scheduler, etcd.local].map(({ extraArgs }) => extraArgs.at(-1).value);
    const ofProxy = /"--odd=([^"]*)"/.exec(JSON.stringify(kubeProxy(inputs)))[1];
    expect([...given, ofProxy].map(expanded)).toEqual(Array(5).fill(value));
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});

test.each(['/a\nProxyCommand b', '/a/$' + '{HOME}'])('ssh is not given the path %j, which it cannot quote', (path) => {
  expect(() => clientConfig({}, path)).toThrow('ssh cannot be given');
  expect(() => clientConfig({ configFile: path })).toThrow('ssh cannot be given');
});

test('kubectl gets a kubeconfig whose path has a colon by its flag, as the variable is a list', async () => {
  const argumentsFor = async (name) => {
    const cluster = {
      folder: { kubeconfig: await scratch.write('', name) },
      provider: { hostProgram: (program) => program },
      record: { server: 'https://127.0.0.1:6443', spec: (await inputsFor({})).spec, release: {} },
      settings: { env: {} },
      kubectlFlags: () => [],
    };
    return (await kubectlCommand(cluster, ['get'])).command.slice(1);
  };
  expect(await argumentsFor('a:b')).toEqual([`--kubeconfig=${scratch.path('a:b')}`, 'get']);
  expect(await argumentsFor('a b')).toEqual(['get']);
});

test('nobody else may write to the cache, whatever the umask', async () => {
  const [folder, umask] = [scratch.path('cache'), process.umask(0)];
  await new Cache(folder, 'amd64')
    .ensure('entry', quietTask(), async () => ({ source: 'packages', packages: [] }))
    .finally(() => process.umask(umask));
  const paths = ['.', ...readdirSync(folder, { recursive: true })];
  expect(paths.length).toBeGreaterThan(4);
  expect(paths.filter((path) => statSync(join(folder, path)).mode & 0o022)).toEqual([]);
});
