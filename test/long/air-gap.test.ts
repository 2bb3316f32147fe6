import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { dockerArchive, image } from '../cluster/suites/archives.ts';
import { cachedNodeImage, registryConfig, startRegistry } from '../support/upstream/registry.ts';
import { checkout, newUser, patiently, pod, run, start } from '../support/user.ts';

// An island: a network of its own, with a proxy that leads nowhere and a registry that wants TLS and a login.
let island;
let registry;
afterAll(() => [island, registry].map((server) => server?.child.kill()));
const onIsland = () => ['nsenter', '--target', String(island.child.pid), '--net', '--mount', '--'];
const user = newUser({ prefix: onIsland });
const inFolder = (name) => join(user.folder, name);
const mirror = '192.0.2.2:5443';
const login = 'reader:mirror p:ss';
const htpasswd = 'reader:$2b$04$abcdefghijklmnopqrstuuFq6ehrEVl0LQVEIdXs9itEj5rjAJ.76\n';
let cluster;

async function push(url, repository, { config, layers }) {
  const send = async (method, to, type, body) => {
    const answer = await fetch(new URL(to, `${url}/v2/${repository}/`), {
      method,
      body,
      headers: { 'content-type': type },
    });
    expect(answer.ok).toBe(true);
    return answer.headers.get('location');
  };
  async function upload(type, content) {
    const digest = `sha256:${createHash('sha256').update(content).digest('hex')}`;
    const location = await send('POST', 'blobs/uploads/', 'application/octet-stream');
    await send('PUT', `${location}&digest=${digest}`, 'application/octet-stream', content);
    return { mediaType: `application/vnd.oci.image.${type}`, digest, size: Buffer.byteLength(content) };
  }
  const parts = { config: await upload('config.v1+json', config), layers: [] };
  for (const layer of layers) parts.layers.push(await upload('layer.v1.tar', layer));
  await send(
    'PUT',
    'manifests/1',
    'application/vnd.oci.image.manifest.v1+json',
    JSON.stringify({ schemaVersion: 2, ...parts }),
  );
}

async function startMirror(nodeImage) {
  const request = ['openssl', 'req', '-x509', '-newkey', 'rsa:2048', '-nodes'];
  const files = (name) => ['-subj', `/CN=${name}`, '-keyout', inFolder(`${name}.key`), '-out', inFolder(`${name}.pem`)];
  await run([...request, ...files('ca')]);
  const signed = ['-CA', inFolder('ca.pem'), '-CAkey', inFolder('ca.key'), '-addext', 'subjectAltName=IP:192.0.2.2'];
  await run([...request, ...files('mirror'), ...signed]);
  writeFileSync(inFolder('htpasswd'), htpasswd);
  const http = { addr: mirror, tls: { certificate: inFolder('mirror.pem'), key: inFolder('mirror.key') } };
  const auth = { htpasswd: { realm: 'test', path: inFolder('htpasswd') } };
  writeFileSync(inFolder('mirror.yaml'), registryConfig(inFolder('storage'), mirror, { http, auth }));
  const libraries = join(nodeImage, 'usr/lib', process.arch === 'x64' ? 'x86_64-linux-gnu' : 'aarch64-linux-gnu');
  const loader = readdirSync(libraries).find((name) => name.startsWith('ld-linux'));
  const program = [join(libraries, loader), '--library-path', libraries, join(nodeImage, 'usr/bin/docker-registry')];
  registry = start([...onIsland(), ...program, 'serve', inFolder('mirror.yaml')]);
  await vi.waitFor(() => expect(registry.result.stderr).toContain('listening on'), patiently);
}

/** Where there is a network, and a cache. */
async function prepare(nodeImage) {
  const busybox = readFileSync(join(nodeImage, 'usr/bin/busybox'));
  const open = await startRegistry(nodeImage, inFolder('storage'), inFolder('open.yaml'));
  try {
    for (const name of ['copy/org/mirrored', 'direct', 'pulled']) await push(open.url, name, image(name, { busybox }));
    writeFileSync(inFolder('own.tar'), dockerArchive([[image('archived', { busybox }), 'example.test/archived:1']]));
    const pulled = `${new URL(open.url).host}/pulled:1`;
    const images = ['--image', 'own.tar', '--image', pulled];
    const command = [join(checkout, 'slipway'), 'create', 'bundle', ...images, '--output-file', 'bundle.tar'];
    const nowhere = { SLIPWAY_OFFLINE: '', DOCKER_HOST: 'unix:///nonexistent', CONTAINER_HOST: 'unix:///nonexistent' };
    await run([join(checkout, 'slipway'), 'fetch'], { env: user.env });
    await run(command, { cwd: user.folder, env: { ...user.env, ...nowhere } });
    return pulled;
  } finally {
    await open.stop();
  }
}

let pulledAhead;
beforeAll(async () => {
  const support = join(checkout, 'test/support');
  const servers = [inFolder('resolv.conf'), process.execPath, join(support, 'island-servers.mjs')];
  island = start(['unshare', '--net', '--mount', 'sh', join(support, 'island.sh'), ...servers]);
  await once(island.child.stdout, 'data');
  const nodeImage = await cachedNodeImage();
  pulledAhead = await prepare(nodeImage);
  await startMirror(nodeImage);

  Object.assign(user.env, { SLIPWAY_OFFLINE: '', SLIPWAY_CACHE: inFolder('cache') });
  const auths = { [mirror]: { auth: btoa(login) }, 'source.test': { auth: btoa('other:for the source') } };
  const site = {
    proxy: { https: 'http://192.0.2.2:80', noProxy: ['192.0.2.2'] },
    trustBundle: readFileSync(inFolder('ca.pem'), 'utf8'),
    pullSecret: JSON.stringify({ auths }),
    mirrors: [{ source: 'source.test/org', mirrors: [`${mirror}/copy/org`] }],
  };
  cluster = await user.create({ name: 'gap', ...site }, ['--bundle', inFolder('bundle.tar')]);
});

async function expectToRun(name, reference, note) {
  await cluster.apply(pod(name, 'cat /note', { container: { image: reference }, restartPolicy: 'Never' }));
  const outcome = () => cluster.kubectl(['logs', name]).catch(() => cluster.kubectl(['events', `--for=pod/${name}`]));
  await expect.poll(outcome, { ...patiently, timeout: 30_000 }).toBe(note);
}

test('a cluster comes from the bundle alone, and asks the network for nothing', () => {
  // `built-in` is read from the cluster's own API server.
  expect(readdirSync(inFolder('cache'))).toEqual(['built-in', 'bundles']);
  expect(island.result.stdout).toBe('listening\n');
});

test("the bundle's extra images are on the node", async () => {
  await expectToRun('archived', 'example.test/archived:1', 'archived');
  await expectToRun('pulled', pulledAhead, 'pulled');
});

test("a pod pulls through a mirror with a private authority, by the mirror's login and not its source's", async () => {
  await expectToRun('mirrored', 'source.test/org/mirrored:1', 'copy/org/mirrored');
  expect(registry.result.stderr).toContain('authorized request');
  expect(registry.result.stderr).not.toContain('error authenticating user');
  expect(island.result.stdout).not.toContain('source.test');
});

test('the kubelet has the pull secret for a registry that is named outright', async () => {
  await expectToRun('direct', `${mirror}/direct:1`, 'direct');
  expect(await cluster.shell('control-plane', 'stat -c %a /var/lib/kubelet/config.json')).toBe('600\n');
});

test("the node's own store of authorities is unchanged", async () => {
  await expect(cluster.shell('control-plane', `curl -sS https://${mirror}/v2/`)).rejects.toThrow('curl: (60)');
});

test("other pulls go through the config's proxy", async () => {
  await cluster.apply(pod('proxied', 'true', { container: { image: 'elsewhere.test/app:1' } }));
  await expect.poll(() => island.result.stdout, patiently).toContain('proxy elsewhere.test:443');
});
