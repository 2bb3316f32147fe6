import { createSign, X509Certificate } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { gunzipSync } from 'node:zlib';
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { quietTask } from '../../src/base/events.ts';
import { settingsFrom } from '../../src/base/settings.ts';
import { listVersions, obtainRelease } from '../../src/operations/fetch.ts';
import { unpackDebianPackages } from '../../src/release/apt.ts';
import { builtInImages } from '../../src/release/images.ts';
import { machineArchive } from '../../src/release/machine-archive.ts';
import { componentVersions } from '../../src/release/release.ts';
import { Releases } from '../../src/release/releases.ts';
import { kubernetesPrograms } from '../../src/release/source.ts';
import { hostTarget } from '../../src/release/target.ts';
import { cachedNodeImage, pushImage, sha256, startRegistry, tarball } from '../support/upstream/registry.ts';
import { listen, makeCertificate, serveFiles, serveProxy } from '../support/upstream/servers.ts';
import { attempt, launcher, run } from '../support/user.ts';
import { useScratch } from './spec-helpers.ts';

vi.mock('../../src/base/resources.ts', () => {
  const resourcePath = (name) => new URL(`../../dist/resources/${name}`, import.meta.url).pathname;
  return { resourcePath, readResource: (name) => readFile(resourcePath(name), 'utf8') };
});

const scratch = useScratch();
const nodeImage = await cachedNodeImage();
const architectures = ['amd64', 'arm64'];
const here = hostTarget().architecture;
const foreign = architectures.find((other) => other !== here);

/** Laid out as upstream's servers are. Each program is a text that says what it stands for. */
function upstreamFiles() {
  const files = { '/k8s/release/stable.txt': 'v1.36.2' };
  const publish = (path, content, suffix, rest = '') =>
    Object.assign(files, { [path]: content, [path + suffix]: sha256(content) + rest });
  for (const architecture of architectures) {
    for (const version of ['1.33.9', '1.34.1', '1.34.7', '1.36.2']) {
      files[`/k8s/release/stable-${version.slice(0, 4)}.txt`] = `v${version}\n`;
      for (const [os, name] of [...kubernetesPrograms.map((name) => ['linux', name]), ['darwin', 'kubectl']]) {
        publish(
          `/k8s/release/v${version}/bin/${os}/${architecture}/${name}`,
          `${name} ${version} ${os}/${architecture}`,
          '.sha256',
        );
      }
    }
    const name = `containerd-2.3.5-linux-${architecture}.tar.gz`;
    const programs = ['containerd', 'containerd-shim-runc-v2', 'ctr'].map((one) => [
      `bin/${one}`,
      `${one} ${architecture}`,
    ]);
    publish(`/containerd/v2.3.5/${name}`, tarball(Object.fromEntries(programs)), '.sha256sum', `  ${name}\n`);
  }
  return files;
}

const forBoth = (layersOf) => Object.fromEntries(architectures.map((one) => [one, layersOf(one).map(tarball)]));
const distroless = { 'etc/passwd': 'root', coredns: 'overwritten' };
const etcdLayers = (architecture) => [
  distroless,
  {
    'usr/local/bin/etcd-3': `etcd ${architecture}`,
    './usr/local/bin/etcdctl': 'etcdctl',
    'usr/local/bin/etcdutl': 'etcdutl',
  },
  { 'usr/local/bin/etcd': { linkTo: 'etcd-3' } },
];

let [registry, tls, digests] = [undefined, undefined, {}];
beforeAll(async () => {
  tls = makeCertificate(scratch.path('certificate.pem'));
  if (!nodeImage) return;
  registry = await startRegistry(nodeImage, scratch.path('storage'), scratch.path('registry.yaml'));
  const push = (...args) => pushImage(registry.url, ...args);
  const coredns = forBoth((architecture) => [distroless, { coredns: `coredns ${architecture}` }]);
  digests = {
    etcd: await push('k8s/etcd:3.6.5-0', forBoth(etcdLayers), { format: 'docker' }),
    coredns: await push('k8s/coredns/coredns:v1.12.1', coredns),
  };
  await push('k8s/etcd:3.6.8-0', forBoth(etcdLayers));
  await push('k8s/bare:v1', { [here]: coredns[here] }, { bare: true });
  await push('k8s/narrow:v1', { [here]: coredns[here] });
  await push(
    'k8s/escape:v1',
    forBoth(() => [{ coredns: { linkTo: '../../../../etc/hostname' } }]),
  );
  await push(
    'hub/library/debian:trixie-slim',
    forBoth((architecture) => [{ base: architecture }]),
  );
}, 60_000);
afterAll(() => registry?.stop());

let [files, faults, server, env, jobs] = [];
beforeEach(async ({ task }) => {
  [files, faults, jobs] = [upstreamFiles(), {}, []];
  server = await serveFiles(files, faults);
  const proxies = ['HTTP_PROXY', 'HTTPS_PROXY', 'NO_PROXY'].flatMap((name) => [name, name.toLowerCase()]);
  env = {
    ...Object.fromEntries(proxies.map((name) => [name, ''])),
    PATH: scratch.path(`${task.id}-bin`),
    SLIPWAY_CACHE: scratch.path(task.id),
    SLIPWAY_OFFLINE: '',
    SLIPWAY_SOURCE: '',
    SLIPWAY_PROVIDER: 'embedded',
    SLIPWAY_KUBERNETES_MIRROR: `${server.url}/k8s/`,
    SLIPWAY_CONTAINERD_MIRROR: `${server.url}/containerd`,
    SLIPWAY_REGISTRY_MIRROR: `${registry?.url ?? server.url}/k8s`,
    SLIPWAY_DOCKER_HUB_MIRROR: `${registry?.url ?? server.url}/v2/hub`,
    SLIPWAY_COREDNS_IMAGE: 'coredns/coredns:v1.12.1',
  };
});

/** Stands in for an engine; test/long/upstream.test.ts runs the recipe in a real one. */
async function workshop(job) {
  jobs.push({ ...job, base: gunzipSync(await readFile(job.rootArchive)).toString() });
  const list = ['containerd_1.7.24~ds1-6_all', 'etcd-server_1%3a3.5.16-4_all'].map(
    (name) => `${sha256(name)}  ${name}.deb\n`,
  );
  const image = { './usr/share/slipway-packages': list.join(''), './usr/share/busybox-applets': 'sh\n' };
  const programs = { './usr/bin/catatonit': 'pause', './usr/bin/busybox': 'busybox' };
  await writeFile(job.outputFile, gunzipSync(tarball({ ...image, ...programs })));
}

async function obtain(wanted, changes = {}, architecture = here) {
  const provider = { target: async () => ({ architecture, workshop }) };
  const { release, source } = await obtainRelease(provider, wanted, settingsFrom({ ...env, ...changes }), {
    emit() {},
  });
  const packages = [...release.kubernetes.packages, ...release.nodeImage.packages];
  const program = (name) => readFile(join(release.kubernetes.root, 'bin', name), 'utf8');
  return { ...release, release, source, packages, program };
}

describe.skipIf(!nodeImage)('a release from upstream', () => {
  test.each(architectures)('is made for %s, with a kubectl for this host', async (architecture) => {
    const got = await obtain('1.34', {}, architecture);
    expect(got).toMatchObject({ version: '1.34.7', source: 'upstream', architecture });
    expect(await Promise.all(['kubelet', 'etcd', 'coredns'].map(got.program))).toEqual([
      `kubelet 1.34.7 linux/${architecture}`,
      `etcd ${architecture}`,
      `coredns ${architecture}`,
    ]);
    expect(await readFile(got.kubectl, 'utf8')).toBe(`kubectl 1.34.7 linux/${here}`);
    expect(jobs[0].base).toContain(architecture);
    expect(got.packages).toContainEqual({ name: 'etcd', version: '3.6.5-0', sha256: digests.etcd.slice(7) });
    expect(componentVersions(got.packages)).toEqual({ etcd: '3.6.5', containerd: '1.7.24' });
    expect(String(await builtInImages(got.release))).toContain(`"architecture":"${architecture}"`);
    expect(await readdir(join(env.SLIPWAY_CACHE, 'downloads'))).toEqual([]);

    const input = Buffer.concat(await Readable.from(machineArchive(got.release)).toArray());
    const listing = await run(['tar', '-tv', '--numeric-owner'], { input });
    expect(listing).toMatch(/^-rwxr-xr-x 0\/0 .* opt\/slipway\/1\.34\.7\/bin\/kubelet$/m);
    expect(listing).toContain('usr/bin/catatonit');

    server.seen.length = 0;
    expect(await obtain('1.34', { SLIPWAY_OFFLINE: '1' }, architecture)).toMatchObject({
      source: 'cache',
      kubectl: got.kubectl,
    });
    expect(server.seen).toEqual([]);
  });

  test("has macOS's kubectl on a Mac", async () => {
    const platform = vi.spyOn(process, 'platform', 'get').mockReturnValue('darwin');
    onTestFinished(() => platform.mockRestore());
    // Without a flush of all this machine's disks, which is what a Mac is asked for.
    vi.stubEnv('PATH', `${env.PATH}:${process.env.PATH}`);
    onTestFinished(() => vi.unstubAllEnvs());
    await mkdir(env.PATH);
    await symlink('/bin/true', join(env.PATH, 'sync'));
    const { kubectl, program } = await obtain('1.34.1');
    expect(await readFile(kubectl, 'utf8')).toBe(`kubectl 1.34.1 darwin/${here}`);
    expect(await program('kubectl')).toBe(`kubectl 1.34.1 linux/${here}`);
  });

  test('brings containerd 2 from 1.36 on', async () => {
    const { packages, program } = await obtain('1.36', {}, 'arm64');
    expect(componentVersions(packages)).toEqual({ etcd: '3.6.8', containerd: '2.3.5' });
    expect(await program('containerd-shim-runc-v2')).toBe('containerd-shim-runc-v2 arm64');
  });

  test('fetches only what a failed run lacked', async () => {
    const kubelet = `/k8s/release/v1.34.7/bin/linux/${here}/kubelet`;
    faults[kubelet] = ['cut', 403];
    await expect(obtain('1.34')).rejects.toThrow(/kubelet: .* answered 403/);
    server.seen.length = 0;
    expect(await (await obtain('1.34')).program('kubelet')).toBe(files[kubelet]);
    const programs = server.seen.filter(({ url }) => !/\.(sha256|txt)$/.test(url));
    expect(programs).toMatchObject([{ url: kubelet, range: `bytes=${files[kubelet].length >> 1}-` }]);
  });

  test('takes an image by its digest, or one that has no index', async () => {
    const pinned = { SLIPWAY_ETCD_IMAGE: `etcd:3.6.99@${digests.etcd}`, SLIPWAY_COREDNS_IMAGE: 'bare:v1' };
    const { program } = await obtain('1.34', pinned);
    expect([await program('etcd'), await program('coredns')]).toEqual([`etcd ${here}`, `coredns ${here}`]);
  });

  test.each([
    ['', /manifests\/sha256:e8c26256.*lacks coredns\/coredns:v1\.12\.1/],
    ['bare:v1', `not made for linux/${foreign}`],
    ['narrow:v1', `not made for linux/${foreign}`],
    ['escape:v1', 'it has no file /etc/hostname'],
    ['host.example:5000/coredns:v1', 'SLIPWAY_COREDNS_IMAGE must be a repository and a tag'],
  ])('refuses the image "%s"', async (SLIPWAY_COREDNS_IMAGE, message) => {
    await expect(obtain('1.34', { SLIPWAY_COREDNS_IMAGE }, foreign)).rejects.toThrow(message);
  });

  test.each(['manifests/sha256:', 'blobs/'])('refuses a mirror that alters %s', async (part) => {
    const mirror = await listen(({ url }, response) =>
      url.includes(part) ? response.end('{}') : response.writeHead(307, { location: registry.url + url }).end(),
    );
    const altered = obtain('1.34', { SLIPWAY_REGISTRY_MIRROR: `${mirror.url}/k8s` });
    await expect(altered).rejects.toMatchObject({ code: 'checksum-mismatch' });
  });

  test('answers the challenge of a registry that wants tokens', async () => {
    const issuer = await listen(({ url, headers }, response) => {
      if (headers.authorization !== `Basic ${btoa('me:hunter2')}`) return response.writeHead(401).end();
      const query = new URL(url, 'http://127.0.0.1').searchParams;
      const [type, name, action] = query.get('scope').split(':');
      const now = Math.floor(Date.now() / 1000);
      const claims = {
        iss: 'test',
        aud: query.get('service'),
        nbf: now,
        exp: now + 300,
        access: [{ type, name, actions: [action] }],
      };
      const header = { alg: 'RS256', x5c: [new X509Certificate(tls.cert).raw.toString('base64')] };
      const text = [header, claims].map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
      response.end(
        JSON.stringify({ token: `${text}.${createSign('sha256').update(text).sign(tls.key, 'base64url')}` }),
      );
    });
    const token = {
      realm: issuer.url,
      service: 'a registry',
      issuer: 'test',
      rootcertbundle: scratch.path('certificate.pem'),
    };
    const guarded = await startRegistry(nodeImage, scratch.path('storage'), scratch.path('guarded.yaml'), {
      auth: { token },
    });
    onTestFinished(guarded.stop);
    const as = (login) =>
      obtain('1.34', { SLIPWAY_REGISTRY_MIRROR: `${guarded.url.replace('//', `//${login}@`)}/k8s` });
    await expect(as('me:wrong')).rejects.toThrow(`${issuer.url} answered 401`);
    expect(await (await as('me:hunter2')).program('etcd')).toBe(`etcd ${here}`);
  });

  test("hands Debian's mirror and the proxy to the workshop on standard input", async () => {
    const secrets = {
      SLIPWAY_DEBIAN_MIRROR: 'http://me:hunter2@127.0.0.1:1/debian',
      HTTPS_PROXY: 'me:hunter3@127.0.0.1:1',
    };
    await obtain('1.34', secrets);
    const [{ command, input }] = jobs;
    expect(command.join()).not.toContain('hunter');
    expect(await run(['tar', '-xO', 'sources.list', 'auth.conf', 'https_proxy'], { input })).toMatch(
      / http:[^@]* trixie main\nmachine \S+ login me password hunter2\nhttp:\/\/me:hunter3@/,
    );
  });

  test('is passed over in the cache when the other source is forced', async () => {
    await obtain('1.34');
    await expect(obtain('1.34', { SLIPWAY_SOURCE: 'packages' })).rejects.toThrow('micromamba is not on PATH');
  });
});

test.skipIf(!existsSync('/usr/bin/apt-get'))(
  "the host's apt uses a mirror's password, and does not show it",
  async () => {
    const mirror = await listen((_, response) => response.writeHead(401).end());
    const SLIPWAY_DEBIAN_MIRROR = `${mirror.url.replace('//', '//me:hunter2%40@')}/debian`;
    const settings = { PATH: process.env.PATH, SLIPWAY_DEBIAN_MIRROR, SLIPWAY_DEBIAN_KEYRING: '/dev/null' };
    const request = { packages: [], root: '', scratch: env.SLIPWAY_CACHE, env: settings };
    const { message } = await unpackDebianPackages(request, quietTask()).catch((error) => error);
    expect(mirror.seen[0].authorization).toBe(`Basic ${btoa('me:hunter2@')}`);
    expect(message).toContain('401');
    expect(message).not.toContain('hunter2');
  },
);

describe('versions', () => {
  const listed = async (changes) =>
    (await listVersions({ env: { ...env, ...changes } })).map(
      (info) => `${info.version} ${info.source}${info.tested ? '' : ' untested'}${info.default ? ' default' : ''}`,
    );
  const fromUpstream = ['1.36.2 upstream untested', '1.34.7 upstream default', '1.33.9 upstream'];

  /** A host whose conda client knows of one version. */
  async function withPackages() {
    await mkdir(env.PATH);
    const answer = JSON.stringify({ result: { pkgs: [{ version: '1.34.3' }] } });
    await writeFile(join(env.PATH, 'micromamba'), `#!/bin/sh\necho '${answer}'`, { mode: 0o755 });
    await symlink('/bin/false', join(env.PATH, 'apt-get'));
    Object.assign(env, { SLIPWAY_DEBIAN_MIRROR: server.url, SLIPWAY_DEBIAN_KEYRING: scratch.path('certificate.pem') });
  }

  test('come from upstream on a host with neither apt nor conda', async () => {
    expect(await listed()).toEqual(fromUpstream);
  });

  test('come from packages first, where the host and the machines are alike', async () => {
    await withPackages();
    expect(await listed()).toEqual([
      '1.36.2 upstream untested',
      '1.34.7 upstream',
      '1.34.3 packages default',
      '1.33.9 upstream',
    ]);
    expect(await listed({ SLIPWAY_SOURCE: 'upstream' })).toEqual(fromUpstream);
    const forForeign = await new Releases(settingsFrom(env), { architecture: foreign }).publishedVersions(quietTask());
    expect(forForeign.map(({ source }) => source)).toEqual(['upstream', 'upstream', 'upstream']);
    faults['/k8s/release/stable.txt'] = [403];
    expect(await listed()).toEqual(['1.34.3 packages default']);
  });

  test.each([
    ['1.34', '', '1.34.3 packages'],
    ['1.34.1', '', '1.34.1 upstream'],
    ['1.36', '', '1.36.2 upstream'],
    ['1.34', 'upstream', '1.34.7 upstream'],
    ['1.36', 'packages', 'version-unavailable: It has 1.34.3.'],
    ['1.34.99', '', 'version-unavailable: It has 1.34.7.'],
    ['1.99', '', 'version-unavailable: It has 1.36.2.'],
  ])('%s with SLIPWAY_SOURCE=%s is %s', async (wanted, SLIPWAY_SOURCE, expected) => {
    await withPackages();
    const outcome = await new Releases(settingsFrom({ ...env, SLIPWAY_SOURCE })).plan(wanted, quietTask()).then(
      ({ version, source }) => `${version} ${source.name}`,
      ({ code, hint }) => `${code}: ${hint}`,
    );
    expect(outcome).toBe(expected);
    if (expected.endsWith('packages')) expect(server.seen).toEqual([]);
  });

  test.each([
    [{ SLIPWAY_SOURCE: 'conda' }, 'SLIPWAY_SOURCE must be packages or upstream'],
    [{ SLIPWAY_KUBERNETES_MIRROR: 'ftp://127.0.0.1' }, 'SLIPWAY_KUBERNETES_MIRROR is not an http or https URL'],
  ])('are not listed with %j', async (changes, message) => {
    await expect(listed(changes)).rejects.toThrow(message);
  });

  test('reach the command line over TLS, through a tunnel, from a trusted server alone', async () => {
    const [secure, proxy] = [await serveFiles(files, faults, tls), await serveProxy('me:hunter2')];
    const settings = {
      ...env,
      PATH: process.env.PATH,
      SLIPWAY_SOURCE: 'upstream',
      SLIPWAY_KUBERNETES_MIRROR: `${secure.url}/k8s`,
      HTTPS_PROXY: proxy.url.replace('//', '//me:hunter2@'),
    };
    const ask = (more) => attempt([launcher, 'get', 'versions'], { env: { ...settings, ...more } });
    const trusting = { NODE_EXTRA_CA_CERTS: scratch.path('certificate.pem') };
    expect((await ask(trusting)).stdout).toMatch(
      /^VERSION +SOURCE +CACHED +TESTED +DEFAULT\n1\.36\.2 +upstream +no +no/,
    );
    expect(proxy.seen).toContainEqual({ tunnel: new URL(secure.url).host });
    expect(await ask()).toMatchObject({
      code: 4,
      stderr: expect.stringMatching(/Could not trust.*NODE_EXTRA_CA_CERTS/s),
    });
    faults['/k8s/release/stable.txt'] = [`${server.url}/k8s/release/stable.txt`];
    expect((await ask(trusting)).stderr).toContain('which is not encrypted');
  });
});
