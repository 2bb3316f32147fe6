import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { parse } from 'yaml';
import { admissionObjects, firstJoinToken, joinToken } from '../../src/assets/boot/admission.ts';
import { bootDocument, bootRoles, pinnedBundle, singleNodeRole } from '../../src/assets/boot/documents.ts';
import { cloudInit, ignition } from '../../src/assets/boot/formats.ts';
import { planFormat, planPath } from '../../src/assets/boot/plan.ts';
import { Assets } from '../../src/assets/graph.ts';
import { packArchive } from '../../src/base/archive.ts';
import { findProgram } from '../../src/base/programs.ts';
import { bundleServer } from '../../src/boot/bundle-server.ts';
import { nodeName } from '../../src/boot/this-node.ts';
import { nextSteps } from '../../src/operations/boot-next-steps.ts';
import { attempt, launcher } from '../support/user.ts';
import { inputsFor } from './asset-helpers.ts';
import { useScratch } from './spec-helpers.ts';

vi.mock('../../src/base/resources.ts', () => {
  const resourcePath = (name) => new URL(`../../dist/resources/${name}`, import.meta.url).pathname;
  return { resourcePath, readResource: (name) => readFile(resourcePath(name), 'utf8') };
});

const scratch = useScratch();
const bundle = { pinned: pinnedBundle(async () => 'a'.repeat(64)), url: 'https://files.test/b.tar?signature=planted' };
const config = {
  apiVersion: 'slipway/v1',
  kind: 'Cluster',
  provider: 'none',
  networking: { apiServer: { endpoint: 'api.demo.test', endpointAddress: '192.0.2.200' } },
  pools: [
    { name: 'web', count: 1 },
    { name: 'master', count: 1 },
  ],
  pullSecret: JSON.stringify({ auths: { 'registry.test': { auth: btoa(`planted:${'x'.repeat(30_000)}`) } } }),
};
const inputs = await inputsFor(config);

function filesIn(format, text) {
  if (format === cloudInit) return parse(text).write_files.map(({ path, content }) => [path, content]);
  const { storage, systemd } = JSON.parse(text);
  const decoded = ({ source }) => Buffer.from(source.split(',')[1], 'base64').toString();
  return [
    ...systemd.units.map(({ name, contents }) => [`/etc/systemd/system/${name}`, contents]),
    ...storage.files.map(({ path, contents }) => [path, decoded(contents)]),
  ];
}

async function inFolder(name, work) {
  const assets = new Assets(scratch.path(name), inputs);
  return assets.settling(() => work(assets));
}

afterEach(() => vi.useRealTimers());

describe.each([ignition, cloudInit])('documents ending in $extension', (format) => {
  it('give the keys and the secrets to the first machine alone', async () => {
    const roles = [...bootRoles(inputs.spec), singleNodeRole];
    expect(roles.map(({ name }) => name)).toEqual(['bootstrap', 'master', 'worker', 'worker-master', 'single-node']);
    await inFolder('roles', async (assets) => {
      for (const role of roles) {
        const document = bootDocument(format, role, bundle);
        const text = await assets.get(document);
        const files = new Map(filesIn(format, text));
        const all = [...files.values()].join('');
        const isFirst = ['bootstrap', 'single-node'].includes(role.name);
        expect(planFormat.schema.parse(JSON.parse(files.get(planPath))).role).toBe(role.role);
        for (const secret of ['PRIVATE KEY', 'registry.test', 'signature=planted'])
          expect(all.includes(secret), `${secret} in ${role.name}`).toBe(isFirst);
        expect(text.includes("holds the cluster's keys")).toBe(isFirst);
        expect(all.includes('certificateKey')).toBe(['bootstrap', 'master'].includes(role.name));
        if (!isFirst) expect(text.length).toBeLessThan(16_000);
        for (const path of files.keys()) expect(path).toMatch(/^\/(etc|var)\//);
        expect(statSync(scratch.path(`roles/${document.path}`)).mode & 0o777).toBe(0o600);
      }
    });
  });

  it("carry a file's text unchanged", () => {
    const carries = (tail) => {
      const content = `#${tail}`;
      const files = [{ path: '/var/file', content, mode: 0o600 }];
      const text = format.render({ remarks: [], units: [], users: [], files });
      expect(filesIn(format, text)).toEqual([['/var/file', content]]);
    };
    const unit = fc.constantFrom(' ', '\n', '\t', '#', ': ', '- ', '"', '\\', '{{', 'é', 'no', '1:30');
    fc.assert(fc.property(fc.string({ unit }), carries), { seed: 1 });
  });
});

describe('the join token', () => {
  it('stays for most of a day, and is then renewed along with the documents', async () => {
    const worker = bootDocument(ignition, bootRoles(inputs.spec)[2], bundle);
    const start = Date.now();
    const after = (hours) => {
      vi.useFakeTimers({ toFake: ['Date'], now: start + hours * 3_600_000 });
      return inFolder('tokens', async (assets) => ({
        ...(await assets.get(joinToken)),
        firstId: await assets.get(firstJoinToken),
        planned: JSON.parse(new Map(filesIn(ignition, await assets.get(worker))).get(planPath)).token,
        registered: atob((await admissionObjects(assets)).at(-1).data.expiration),
      }));
    };
    const first = await after(0);
    expect(Date.parse(first.expiresAt) - start).toBeCloseTo(24 * 3_600_000, -4);
    expect(await after(21)).toEqual(first);
    const renewed = await after(25);
    expect(renewed.token).not.toBe(first.token);
    expect(renewed).toMatchObject({ planned: renewed.token, registered: renewed.expiresAt, firstId: first.firstId });
  });
});

describe('the first-boot script', () => {
  const systemOnly = { PATH: '/usr/bin:/bin' };

  /** Runs it with its two folders moved, on a bundle whose program only says that it ran. */
  async function firstBoot(name, downloader, variables = {}) {
    const root = scratch.path(name);
    const archive = packArchive([
      { path: 'boot/resources/adapt.sh', content: '', mode: 0o644 },
      { path: 'bin/node', content: '#!/bin/sh\necho "ran with [$BUNDLE_URL]"', mode: 0o755 },
    ]);
    const server = bundleServer(join(root, 'served'));
    // The first request finds no bundle yet.
    server.once('request', (_, response) => response.on('finish', () => writeFileSync(join(root, 'served'), archive)));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    mkdirSync(join(root, 'bin'), { recursive: true });
    for (const program of ['sh', 'sha256sum', 'stat', 'sed', 'mv', 'cat', 'mkdir', 'tar', 'env', downloader])
      symlinkSync(await findProgram(program, systemOnly), join(root, 'bin', program));
    for (const program of ['sleep', 'sync']) writeFileSync(join(root, 'bin', program), '', { mode: 0o755 });
    const script = readFileSync(new URL('../../src/assets/boot/first-boot.sh', import.meta.url), 'utf8')
      .replace('=/var/lib/slipway/', `=${root}/`)
      .replace('=/opt/slipway', `=${root}/opt`);
    const env = {
      PATH: join(root, 'bin'),
      BUNDLE_SHA256: createHash('sha256').update(archive).digest('hex'),
      BUNDLE_URL: `http://127.0.0.1:${server.address().port}/bundle.tar#planted`,
      BUNDLE_PLACE: 'the place',
      ...variables,
    };
    const boot = async () => (await attempt(['/bin/sh', '-c', script], { env, timeout: 20_000 })).stdout;
    const outputs = [await boot(), await boot()];
    server.close();
    return outputs;
  }

  it.for(['curl', 'wget', 'python3'])('tries until %s has the bundle, and unpacks it once', async (name, { skip }) => {
    skip(!(await findProgram(name, systemOnly)));
    const [first, second] = await firstBoot(name, name);
    expect(first).toMatch(/^waiting for the bundle at the place: .+\nunpacking the bundle\nran with \[\]\n$/);
    expect(first).not.toContain('planted');
    expect(second).toBe('ran with []\n');
    const other = { BUNDLE_SHA256: '0'.repeat(64), BUNDLE_MAY_CHANGE: 'yes' };
    expect((await firstBoot(`other-${name}`, name, other))[1]).toMatch(/^error \[wrong-bundle\]: [^\n]+\n$/);
  });
});

it('the bundle server gives nothing to a client that does not know the digest', async () => {
  const server = bundleServer(await scratch.write('first', 'served.tar'));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const ask = async (path, content) => {
    const headers = content ? { 'slipway-bundle': createHash('sha256').update(content).digest('hex') } : {};
    const response = await fetch(`http://127.0.0.1:${server.address().port}/${path}`, { headers });
    return `${response.status} ${await response.text()}`.trim();
  };
  try {
    expect(await ask('bundle.tar')).toBe('403');
    expect(await ask('bundle.tar', 'other')).toBe('204');
    expect(await ask('bundle.tar', 'first')).toBe('200 first');
    expect(await ask('..%2fserved.tar', 'first')).toBe('404');
    expect(await ask('healthz')).toBe('200 ok');
    await scratch.write('second', 'served.tar');
    expect([await ask('bundle.tar', 'first'), await ask('bundle.tar', 'second')]).toEqual(['204', '200 second']);
  } finally {
    server.close();
  }
});

it.each([
  ['Web-1.Example.com', 'web-1.example.com'],
  ['localhost-2', 'localhost-2'],
  ...['localhost', 'localhost.localdomain', '', '(none)', 'under_score', 'x'.repeat(64)].map((name) => [
    name,
    'node-192-0-2-7',
  ]),
])('names the node of the host "%s"', (hostname, name) => expect(nodeName(hostname, '192.0.2.7')).toBe(name));

it("tells what the user's balancer must forward, and no credential", () => {
  const files = [{ file: 'bootstrap.ign', role: 'bootstrap', holdsKeys: true }];
  const written = { name: 'demo', dir: '/my dir', files, bundle: { path: '/b.tar' }, tokenExpiresAt: 'noon' };
  const text = nextSteps(written, inputs.spec, bundle.url);
  expect(text).toMatch(/balancer at 192\.0\.2\.200 .*\n +6443 to 6443.*\n +22623 to 22623/);
  expect(text).toContain("destroy bootstrap --dir '/my dir'");
  expect(text).not.toContain('planted');
});

it.each([
  ['ignition-configs', { provider: 'embedded' }, [], 3, 'not-self-booting'],
  ['single-node-ignition-config', { ...config, controlPlane: { count: 3 } }, [], 3, 'not-single-node'],
  ['cloud-init', config, ['--bundle-url', 'ftp://planted@host/b.tar'], 2, 'invalid-url'],
])('create %s refuses what it cannot serve, and writes nothing', async (target, given, flags, code, error) => {
  const dir = scratch.path(error);
  const input = JSON.stringify({ apiVersion: 'slipway/v1', kind: 'Cluster', ...given });
  const env = { ...process.env, SLIPWAY_HOME: dir, SLIPWAY_OFFLINE: '1' };
  const result = await attempt([launcher, 'create', target, '-f', '-', '--dir', dir, ...flags], { input, env });
  expect(result).toMatchObject({ code, stderr: expect.stringContaining(`[${error}]`) });
  expect(statSync(dir, { throwIfNoEntry: false })).toBeUndefined();
});
