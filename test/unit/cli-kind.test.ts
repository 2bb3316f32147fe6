import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { Command } from 'commander';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { forCommander } from '../../src/cli/go-flags.ts';
import { givenName, parseGoDuration } from '../../src/cli/kind/arguments.ts';
import { defineKind } from '../../src/cli/kind/program.ts';
import { overridesIn } from '../../src/cli/options.ts';
import { withoutSecrets } from '../../src/operations/kind/logs.ts';
import { checkout, launcher, newUser } from '../support/user.ts';

// Offline with an empty cache, no test here can start a cluster, whatever goes wrong.
const user = newUser();
user.env.SLIPWAY_CACHE = join(user.folder, 'cache');

function linkTo(target, folder) {
  mkdirSync(join(user.folder, folder));
  symlinkSync(target, join(user.folder, folder, 'kind'));
  return join(user.folder, folder, 'kind');
}
const built = linkTo(join(checkout, 'dist/cli.cjs'), 'installed');
const kind = (line, options) => user.attemptOnHost([built, ...line.split(' ').filter(Boolean)], options);
const header = 'kind: Cluster\napiVersion: kind.x-k8s.io/v1alpha4\n';

describe('arguments', () => {
  const program = defineKind(new Command('kind'));

  it.each([
    ['create cluster -n a --wait=60s', 'create cluster --name=a --wait=60s'],
    ['--name a load docker-image b -n=c d -ne', 'load docker-image b d --name=a --name=c --name=e'],
    ['create cluster --config - --retain=true', 'create cluster --config=- --retain'],
    ['get kubeconfig --internal=false --name -q', 'get kubeconfig --name=-q'],
    ['delete clusters -qA -v3', 'delete clusters -q -A --verbosity=3'],
    ['load image-archive - --bogus -- -x', 'load image-archive - --bogus -- -x'],
    ['help get nodes', 'get nodes --help'],
    ['get nodes --name', 'get nodes --name'],
  ])('reads "%s" as "%s"', (given, meant) => {
    expect(forCommander(given.split(' '), program)).toEqual(meant.split(' '));
  });

  it("keeps a flag's value as it is, however it is given", () => {
    const property = fc.property(fc.string({ unit: 'binary-ascii' }), (value) => {
      for (const flags of [['-n', value], ['--name', value], [`-n=${value}`], [`--name=${value}`]])
        expect(forCommander([...flags, 'get', 'nodes'], program)).toEqual(['get', 'nodes', `--name=${value}`]);
    });
    fc.assert(property, { seed: 1 });
  });

  it('takes durations as Go does', () => {
    expect(['0', '0s', '60s', '1m30s', '.5h', '2000us', '-1s'].map(parseGoDuration)).toEqual([
      0, 0, 60_000, 90_000, 1_800_000, 2, 0,
    ]);
    for (const bad of ['', '60', 's', '1d', '1m 2s']) expect(() => parseGoDuration(bad)).toThrow('with its unit');
  });

  it('takes the name from the flag, then from the variable', () => {
    const env = { KIND_CLUSTER_NAME: 'variable' };
    expect([givenName({ name: 'flag' }, env), givenName({}, env)]).toEqual(['flag', 'variable']);
    expect(givenName({}, { KIND_CLUSTER_NAME: '' })).toBeUndefined();
  });

  it('leaves kernel access to the config unless it is asked for', () => {
    const access = (flags, value) => overridesIn(flags, { SLIPWAY_KERNEL_ACCESS: value }).kernelAccess;
    expect([access({}, '1'), access({ kernelAccess: true }, '0')]).toEqual([true, true]);
    expect([access({}, '0'), access({}, undefined)]).toEqual([undefined, undefined]);
  });
});

describe('the program', () => {
  it('is kind through a link to the launcher, a link to the bundle, and as a command', async () => {
    for (const start of [[linkTo(launcher, 'checkout')], [built], [launcher, 'kind']])
      expect(await user.onHost([...start, 'version'])).toMatch(/^kind v\d+\.\d+\.\d+ slipway\/\S+ \w+\/\w+\n$/);
  });

  it.each([
    ['version -q', /^\d+\.\d+\.\d+\n$/, ''],
    ['--version', /^kind version \d+\.\d+\.\d+\n$/, ''],
    ['', /^Usage: kind /, ''],
    ['completion bash', /^complete .* kind$/m, ''],
    ['__complete -- export l', /^logs\n$/, ''],
    ['get clusters', /^$/, 'No kind clusters found.\n'],
    ['get clusters -q', /^$/, ''],
    ['get nodes -A', /^$/, 'No kind nodes for any cluster.\n'],
    ['delete cluster', /^$/, 'Deleting cluster "kind" ...\n'],
    ['delete clusters a b', /^$/, 'Deleted clusters: ["a" "b"]\n'],
  ])('succeeds for "%s"', async (line, stdout, stderr) => {
    expect(await kind(line)).toEqual({ code: 0, stdout: expect.stringMatching(stdout), stderr });
  });

  it.each([
    ['get clusters --bogus', '--bogus'],
    ['create', 'Subcommand is required'],
    ['create cluster --wait 60', 'with its unit'],
    ['create cluster --image example.com/mine:1', 'cannot run the image "example.com/mine:1"'],
    ['delete clusters', 'no cluster names provided'],
    ['get kubeconfig', "could not locate any control plane nodes for cluster named 'kind'"],
    ['export logs', 'unknown cluster "kind"'],
    ['load docker-image a --name b', 'no nodes found for cluster "b"'],
    ['build node-image --type release v1.34.0', 'neither builds nor runs'],
    ['completion powershell', 'bash, zsh, fish'],
  ])('exits 1 for "%s"', async (line, complaint) => {
    const { code, stderr } = await kind(line);
    expect([code, stderr.split('\n')[0]]).toEqual([1, expect.stringMatching(/^ERROR: /)]);
    expect(stderr).toContain(complaint);
  });

  it('fails without a word when quiet', async () => {
    expect(await kind('-q export logs')).toEqual({ code: 1, stdout: '', stderr: '' });
  });

  it('refuses nerdctl by name', async () => {
    const { code, stderr } = await kind('get clusters', { env: { KIND_EXPERIMENTAL_PROVIDER: 'nerdctl' } });
    expect([code, stderr]).toEqual([
      1,
      expect.stringContaining('"nerdctl", but slipway drives only docker and podman'),
    ]);
  });

  it("gives a config's problems with their places", async () => {
    const { code, stderr } = await kind('create cluster --config -', { input: `${header}nodez: []\n` });
    expect([code, stderr]).toEqual([1, expect.stringMatching(/^<stdin>:3:1: error.*^ERROR: failed to create/ms)]);
  });

  it.each([
    ['--name flag', 'variable', 'flag'],
    ['', 'variable', 'variable'],
    ['', '', 'config'],
  ])('with "%s" and the variable "%s" creates %s', async (flags, variable, name) => {
    const options = { input: `${header}name: config\n`, env: { KIND_CLUSTER_NAME: variable } };
    const { code, stderr } = await kind(`create cluster --config - ${flags}`, options);
    expect(stderr).toMatch(new RegExp(`^Creating cluster "${name}" .*slipway fetch`, 's'));
    expect([code, existsSync(user.env.SLIPWAY_HOME)]).toEqual([1, false]);
  });
});

it('hides secrets in exported logs, and nothing else', async () => {
  const key = ['BEGIN RSA PRIVATE KEY', 'END RSA PRIVATE KEY']
    .map((edge) => `-----${edge}-----`)
    .join('\nMIIhunter2\n');
  const secrets = [
    '"HTTPS_PROXY=http://me:hunter2@proxy:3128",',
    'kubeadm join --token abcdef.hunter2hunter2hu',
    'got eyJhbGci.hunter2.c2ln',
    'Authorization: Basic hunter2hunter2hunter2',
    '{\\"password\\":\\"hunter2\\"}',
    '    client-key-data: hunter2',
    key,
  ];
  const plain = 'pulled example.com/app@sha256:abc from https://example.com/v2 for kube-system/coredns\n';
  const result = await text(withoutSecrets([Buffer.from(`${secrets.join('\n')}\n${plain}`)]));
  expect(result).not.toContain('hunter2');
  expect(result).toContain('http://[hidden]@proxy:3128');
  expect(result.endsWith(plain)).toBe(true);
});
