import { parse } from 'smol-toml';
import { describe, expect, test } from 'vitest';
import { mirrorFiles } from '../../src/assets/containerd.ts';
import { mirrorsPatch } from '../../src/assets/mirrors.ts';
import { proxyVariables } from '../../src/node/proxy.ts';
import { registryAccessFiles } from '../../src/node/registry-access.ts';
import { loginFor } from '../../src/spec/registry-logins.ts';
import { inputsFor } from './asset-helpers.ts';

const { spec: plain } = await inputsFor({});
const secretOf = (logins) =>
  JSON.stringify({
    auths: Object.fromEntries(Object.entries(logins).map(([key, pair]) => [key, { auth: btoa(pair) }])),
  });

describe('mirrors', () => {
  test('become prefixes where they can, the longest source first', () => {
    const mirrors = [
      { source: 'quay.io', mirrors: ['all.test:5000', 'some.test/quay'] },
      { source: 'quay.io/org/repo', mirrors: ['a.test/x/org/repo', 'b.test/other/repo', 'c.test/myorg/repo'] },
      { source: '*.wild.test', mirrors: ['all.test:5000'] },
    ];
    const [file, ...others] = mirrorFiles({ ...plain, mirrors });
    expect([file.path, others]).toEqual(['/etc/containerd/hosts.d/quay.io/hosts.toml', []]);
    expect(Object.entries(parse(file.content).host).map(([url, host]) => [url, host.override_path])).toEqual([
      ['https://a.test/v2/x', true],
      ['https://all.test:5000', undefined],
      ['https://some.test/v2/quay', true],
    ]);
  });

  test("have their logins, and their sources', in containerd, and the kubelet has the rest", () => {
    const pullSecret = secretOf({ 'https://index.docker.io/v1/': 'hub:1', 'm.test/hub': 'me:a"b:c', 'x.test': 'x:2' });
    const spec = { ...plain, pullSecret, mirrors: [{ source: 'docker.io', mirrors: ['m.test/hub'] }] };
    expect(parse(mirrorsPatch(spec)).plugins['io.containerd.grpc.v1.cri'].registry.configs).toEqual({
      'registry-1.docker.io': { auth: { username: 'hub', password: '1' } },
      'm.test': { auth: { username: 'me', password: 'a"b:c' } },
    });
    const [{ content, mode }] = registryAccessFiles(spec);
    expect([Object.keys(JSON.parse(content).auths), mode]).toEqual([['m.test/hub', 'x.test'], 0o600]);
  });
});

test('a login is for its own host and path only', () => {
  const secret = secretOf({ 'r.test': 'all:1', 'r.test/team': 'team:2' });
  const places = ['r.test/team/app', 'r.test/teams', 'r.test:5000/team', 'r.test.example/team'];
  expect(places.map((place) => loginFor(secret, place)?.username)).toEqual(['team', 'all', undefined, undefined]);
});

test('a config with none of this gives a node no file', () => {
  expect([...registryAccessFiles(plain), ...mirrorFiles(plain)]).toEqual([]);
});

test("the config's proxy takes the place of the host's, and spares the endpoint and the machines", async () => {
  const inputs = await inputsFor({
    provider: 'ssh',
    controlPlane: { hosts: [{ ssh: 'a', address: '198.51.100.7' }] },
    networking: {
      apiServer: { endpoint: 'api.own.test', endpointAddress: '203.0.113.9' },
      machineSubnets: ['198.51.100.0/24'],
    },
    proxy: { https: 'http://own.test:3128', noProxy: ['.corp.test'] },
  });
  const { NO_PROXY, ...proxies } = proxyVariables({ HTTP_PROXY: 'http://host.test', NO_PROXY: 'host.test' }, inputs);
  expect(proxies).toEqual({ HTTPS_PROXY: 'http://own.test:3128' });
  const spared = ['.corp.test', 'api.own.test', '203.0.113.9', '198.51.100.0/24', '198.51.100.7'];
  expect(NO_PROXY.split(',')).toEqual(expect.arrayContaining(spared));
  expect(NO_PROXY).not.toContain('host.test');
});
