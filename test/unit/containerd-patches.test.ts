import fc from 'fast-check';
import { parse } from 'smol-toml';
import { describe, expect, it } from 'vitest';
import { containerdConfig, mirrorFiles } from '../../src/assets/containerd.ts';
import { hostsFile } from '../../src/spec/containerd-hosts.ts';
import { inspectConfig } from '../../src/spec/load.ts';
import { inputsFor } from './asset-helpers.ts';

const cri = 'io.containerd.grpc.v1.cri';
const registry = `plugins."${cri}".registry`;
const mirror = (host, ...urls) => `[${registry}.mirrors."${host}"]\nendpoint = ${JSON.stringify(urls)}`;
const operations = (...list) => ({ jsonPatch: list.map((step) => ({ ...step, path: `/plugins/${cri}${step.path}` })) });

async function render(containerdPatches, more = {}) {
  const inputs = await inputsFor({ containerdPatches, ...more });
  const text = await containerdConfig.make(inputs);
  const files = mirrorFiles(inputs.spec).map(({ path, content }) => [path.split('/').at(-2), parse(content)]);
  return {
    lines: text.split('\n'),
    settings: parse(text, { integersAsBigInt: 'asNeeded' }).plugins[cri],
    hosts: Object.fromEntries(files),
  };
}

describe('a patch', () => {
  it('merges tables and replaces lists, in order', async () => {
    const { settings } = await render([
      `[plugins."${cri}"]\nlist = [1]\na = true`,
      `version = 2\n[plugins."${cri}"]\nlist = [2]`,
    ]);
    expect(settings).toEqual({ ...(await render([])).settings, list: [2], a: true });
  });

  it('keeps integers and floats apart, through a JSON patch too', async () => {
    const property = fc.asyncProperty(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), fc.integer(), async (integer, whole) => {
      const written = [`a = ${integer}`, `b = ${whole}.0`, 'c = 0.02'];
      const { lines } = await render([written.join('\n'), operations({ op: 'add', path: '/d', value: whole })]);
      expect(lines).toEqual(expect.arrayContaining([...written, `d = ${whole}`]));
    });
    await fc.assert(property, { seed: 1, numRuns: 30 });
  });

  it('may be RFC 6902 operations', async () => {
    const { settings } = await render([
      operations(
        { op: 'test', path: '/containerd/snapshotter', value: 'overlayfs' },
        { op: 'replace', path: '/containerd/snapshotter', value: 'native' },
        { op: 'copy', from: `/plugins/${cri}/containerd/runtimes/runc`, path: '/containerd/runtimes/other' },
        { op: 'remove', path: '/enable_unprivileged_icmp' },
      ),
    ]);
    expect(settings.containerd).toMatchObject({
      snapshotter: 'native',
      runtimes: { other: settings.containerd.runtimes.runc },
    });
    expect(settings).not.toHaveProperty('enable_unprivileged_icmp');
  });

  it.each([
    ['version = 3', 'config version 3, but the nodes use version 2'],
    ['a = 1\npassword = hunter2', 'line 2'],
    [operations({ op: 'replace', path: '/absent', value: 'hunter2' }), 'no such place'],
    [operations({ op: 'add', path: '/__proto__/a', value: 1 }), 'no such place'],
    [operations({ op: 'merge', path: '/a' }), 'not one of RFC 6902'],
    [mirror('../..', 'http://a'), 'registry.mirrors["../.."]'],
    [mirror('a', 'http://user:hunter2@'), 'registry.mirrors.a.endpoint'],
    [`[${registry}.configs."a/b".tls]`, 'registry.configs["a/b"]'],
  ])('%j is refused up front, with no secret in the message', async (patch, words) => {
    const { problems } = await inspectConfig({ config: { containerdPatches: ['secret = "hunter2"', patch] } });
    expect(problems).toMatchObject([
      { severity: 'error', path: 'containerdPatches[1]', message: expect.stringContaining(words) },
    ]);
    expect(JSON.stringify(problems)).not.toContain('hunter2');
  });
});

describe('registry settings', () => {
  const pull = { capabilities: ['pull', 'resolve'] };

  it('mirrors become hosts files, in their order, that work beside config_path', async () => {
    const { settings, hosts } = await render([
      `[${registry}]\nconfig_path = "/mine"`,
      mirror('localhost:5000', 'http://z:5000', 'localhost:1', 'b.test/v2/proxy'),
      mirror('*', 'https://all.test'),
    ]);
    expect(settings.registry).toEqual({ config_path: '/mine:/etc/containerd/hosts.d' });
    expect(Object.entries(hosts['localhost:5000'].host)).toEqual([
      ['http://z:5000', pull],
      ['http://localhost:1', pull],
      ['https://b.test/v2/proxy', { ...pull, override_path: true }],
    ]);
    expect(hosts._default).toEqual({ host: { 'https://all.test': pull } });
  });

  it('TLS settings move there too, and credentials stay', async () => {
    const configs = `${registry}.configs."r:5000"`;
    const { settings, hosts } = await render([
      mirror('docker.io', 'https://r:5000'),
      `[${configs}.tls]\ninsecure_skip_verify = true\nca_file = "/ca"\ncert_file = "/c"\nkey_file = "/k"`,
      `[${configs}.auth]\nusername = "u"`,
    ]);
    const tls = { skip_verify: true, ca: '/ca', client: [['/c', '/k']] };
    const host = { 'https://r:5000': { ...pull, ...tls } };
    expect(hosts).toEqual({ 'docker.io': { host }, 'r:5000': { ...tls, host } });
    expect(settings.registry.configs).toEqual({ 'r:5000': { auth: { username: 'u' } } });
  });

  it("slipway's folder is searched only if it holds something", async () => {
    expect((await render([`[${registry}.mirrors]`])).settings.registry).toEqual({
      config_path: '/etc/containerd/certs.d',
    });
    const folders = (await render([], { registry: true })).settings.registry.config_path.split(':');
    expect(hostsFile('localhost:5001', ['http://r']).path).toBe(`${folders[1]}/localhost:5001/hosts.toml`);
  });
});
