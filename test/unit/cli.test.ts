import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { checkout, newUser } from '../support/user.ts';
import { header } from './spec-helpers.ts';

// Offline with an empty cache, no test here can start a cluster, whatever goes wrong.
const user = newUser();
user.env.SLIPWAY_CACHE = join(user.folder, 'cache');

const made = () => [user.env.SLIPWAY_HOME, user.env.KUBECONFIG].filter((path) => existsSync(path));

const badConfig = `${header}name: Not_A_Name\ncontrolPlane:\n  count: 2\nnetworkng: {}\n`;
writeFileSync(join(user.folder, 'bad.yaml'), badConfig);

describe('usage', () => {
  it('prints help and the version on standard output', async () => {
    const { version } = JSON.parse(readFileSync(join(checkout, 'package.json'), 'utf8'));
    expect(await user.attempt(['--version'])).toMatchObject({ code: 0, stdout: `${version}\n` });
    expect(await user.run(['version'])).toBe(`${version}\n`);
    expect(await user.run(['--help'])).toMatch(/^Usage: slipway.*\bcreate\b.*\bdelete\b/s);
  });

  it.each(['get', 'validate', 'load'])('%s, which is defined by itself, is as in the whole program', async (verb) => {
    expect(await user.run([verb, '--help'])).toBe(await user.run(['help', verb]));
  });

  it('gives help on a command of two words', async () => {
    expect(await user.run(['help', 'create', 'cluster'])).toMatch(/^Usage: slipway create cluster .*--workers/s);
  });

  it('runs where V8 turns its bytecode down, as that of another Node.js does', async () => {
    const command = ['node', '--max-lazy', join(checkout, 'dist/cli.cjs'), 'validate', '-f', 'bad.yaml'];
    expect(await user.attemptOnHost(command)).toEqual(await user.attempt(command.slice(3)));
  });

  it.each([
    ['launch', 'unknown command'],
    ['get clusters --bogus', '--bogus'],
    ['get clusters -o xml', 'text, json'],
    ['validate', '--file'],
    ['delete cluster demo', 'after --name'],
    ['create cluster --workers many', 'whole number'],
    ['create cluster --timeout soon', 'duration'],
    ['status --name a --dir b', 'cannot be used with'],
    ['--dir b delete cluster --name a', 'cannot be used with'],
    ['--dir b get clusters', 'cannot be used here'],
  ])('exits 2 for %s', async (line, complaint) => {
    const refusal = { code: 2, stdout: '', stderr: expect.stringContaining(complaint) };
    expect(await user.attempt(line.split(' '))).toEqual(refusal);
  });
});

describe('create cluster', () => {
  it('lists every problem of a bad config with its place, and makes nothing', async () => {
    const { code, stdout, stderr } = await user.attempt(['create', 'cluster', '-f', 'bad.yaml']);
    expect([code, stdout, made()]).toEqual([3, '', []]);
    expect(stderr.match(/^bad\.yaml:\d+:\d+(?=: error)/gm)).toEqual(['bad.yaml:3:7', 'bad.yaml:5:10', 'bad.yaml:6:1']);
    expect(stderr).toContain('[invalid-config]');
  });

  it('says to fetch when offline with an empty cache, and makes nothing', async () => {
    const { code, stdout, stderr } = await user.attempt(['create', 'cluster']);
    expect(stderr).toMatch(/\[not-cached\].*Run "slipway fetch/s);
    expect([code, stdout, made()]).toEqual([4, '', []]);
  });

  it('refuses a name that is a path', async () => {
    const { code, stderr } = await user.attempt(['create', 'cluster', '--name', '../x']);
    expect([code, made()]).toEqual([3, []]);
    expect(stderr).toContain('[invalid-name]');
  });
});

describe('stages', () => {
  it('beside an install-config.yaml, a create stops and suggests --dir, which finds it', async () => {
    const cwd = join(user.folder, 'beside');
    mkdirSync(cwd);
    writeFileSync(join(cwd, 'install-config.yaml'), badConfig);
    const suggestion = { code: 2, stderr: expect.stringContaining('--dir .') };
    expect(await user.attempt(['create', 'cluster'], { cwd })).toMatchObject(suggestion);
    const found = { code: 3, stderr: expect.stringContaining('install-config.yaml:3:7') };
    expect(await user.attempt(['--log-level=warn', 'create', '--dir', '.', 'manifests'], { cwd })).toMatchObject(found);
    expect(readdirSync(cwd)).toEqual(['install-config.yaml']);
  });

  it('beside an install-config.yaml, destroy leaves the default cluster alone', async () => {
    const cwd = join(user.folder, 'unasked');
    mkdirSync(cwd);
    writeFileSync(join(cwd, 'install-config.yaml'), badConfig);
    const suggestion = { code: 2, stderr: expect.stringContaining('--dir .') };
    expect(await user.attempt(['destroy', 'cluster'], { cwd })).toMatchObject(suggestion);
  });

  it('graph needs no config and no download, and writes nothing', async () => {
    const dot = await user.run(['graph']);
    expect(dot).toMatch(/^digraph assets \{\n.*\}\n$/s);
    for (const [from, to] of [
      ['pki/etcd-ca.pem', 'nodes/slipway-control-plane/pki/etcd-peer.pem'],
      ['topology', 'manifests/slipway-kube-proxy.yaml'],
      ['manifests/slipway-coredns.yaml', 'bootstrap.ign'],
      ['boot/token.json', 'worker.ign'],
      ['worker.ign', 'create ignition-configs'],
    ])
      expect(dot).toContain(`"${from}" -> "${to}";`);
    expect(dot).not.toContain('"pki/etcd-ca.pem" -> "worker.ign"');
    expect(made()).toEqual([]);
  });
});

describe('validate', () => {
  it('gives the problems as JSON, and exits 3', async () => {
    const { code, stdout } = await user.attempt(['validate', '-f', '-', '-o', 'json'], { input: badConfig });
    const { valid, problems } = JSON.parse(stdout);
    expect([code, valid, problems.length]).toEqual([3, false, 3]);
    expect(problems[1]).toEqual({
      severity: 'error',
      code: 'invalid-count',
      message: expect.any(String),
      path: 'controlPlane.count',
      file: '<stdin>',
      line: 5,
      column: 10,
    });
  });

  it('passes a good config', async () => {
    expect(await user.json(['validate', '-f', user.writeConfig({ name: 'good' })])).toEqual({
      valid: true,
      problems: [],
    });
  });
});

describe('convert', () => {
  it('fills in defaults and flags, and reads its own output back unchanged', async () => {
    const file = user.writeConfig({ name: 'demo', kubernetes: '1.30', pools: [{ labels: { spot: 'no' } }] });
    const input = await user.run(['convert', '-f', file, '--workers', '2']);
    expect(parse(input, { version: '1.1' })).toMatchObject({
      kubernetes: '1.30',
      controlPlane: { count: 1 },
      pools: [{ name: 'worker', count: 2, labels: { spot: 'no' } }],
    });
    expect(await user.run(['convert', '-f', '-'], { input })).toBe(input);
    expect(await user.json(['convert', '-f', '-'], { input })).toEqual(parse(input));
  });

  it('leaves secrets out, and says so', async () => {
    const file = user.writeConfig({
      name: 'secrets',
      manifests: [{ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'a' }, stringData: { key: 'hunter2' } }],
      containerdPatches: ['[registry]\npassword = "hunter2"\n'],
    });
    const { code, stdout, stderr } = await user.attempt(['convert', '-f', file]);
    expect(code).toBe(0);
    expect(stdout + stderr).not.toContain('hunter2');
    expect(stderr.match(/\S+(?= is left out)/g)).toEqual(['manifests[0]', 'containerdPatches[0]']);
  });
});

describe('with no cluster', () => {
  it('lists none', async () => {
    expect(await user.json(['get', 'clusters'])).toEqual({ clusters: [] });
    expect(await user.attempt(['get', 'clusters'])).toEqual({
      code: 0,
      stdout: '',
      stderr: 'There are no clusters.\n',
    });
  });

  it.each(['status', 'get nodes', 'get kubeconfig'])('%s names the missing cluster', async (line) => {
    const stderr = expect.stringContaining('[cluster-not-found]: There is no cluster named ghost.');
    expect(await user.attempt([...line.split(' '), '--name', 'ghost'])).toEqual({ code: 1, stdout: '', stderr });
  });

  it('deletes nothing, and succeeds', async () => {
    expect(await user.json(['delete', 'cluster', '--name', 'ghost'])).toEqual({ deleted: false });
    expect(made()).toEqual([]);
  });

  it.each(['status', 'delete cluster'])('%s refuses a name that is a path', async (line) => {
    const refusal = { code: 2, stderr: expect.stringContaining('[invalid-name]') };
    expect(await user.attempt([...line.split(' '), '--name', '../x'])).toMatchObject(refusal);
  });
});

it.each([
  ['{"format": 99, "name": "kept"}', 'newer-format'],
  ['{"format": 1, "na', 'damaged-file'],
])('delete refuses the cluster.json %s as %s, and leaves the folder untouched', async (text, code) => {
  const folder = join(user.env.SLIPWAY_HOME, 'clusters/kept');
  mkdirSync(join(folder, 'assets'), { recursive: true });
  onTestFinished(() => rmSync(user.env.SLIPWAY_HOME, { recursive: true }));
  writeFileSync(join(folder, 'cluster.json'), text);
  const refusal = { code: 1, stderr: expect.stringContaining(`[${code}]`) };
  expect(await user.attempt(['delete', 'cluster', '--name', 'kept'])).toMatchObject(refusal);
  expect(readdirSync(folder).sort()).toEqual(['assets', 'cluster.json']);
  expect(readFileSync(join(folder, 'cluster.json'), 'utf8')).toBe(text);
});
