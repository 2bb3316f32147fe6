import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { makeAuthority } from '../../src/assets/x509.ts';
import { connect } from '../../src/providers/azure/cloud/connect.ts';
import { servicePrincipal } from '../../src/providers/azure/cloud/credentials.ts';
import { knownEndpoints } from '../../src/providers/azure/cloud/environment.ts';
import { assumedProfile } from '../../src/providers/azure/cloud/profiles.ts';
import { chooseSignIn } from '../../src/providers/azure/cloud/sign-in.ts';
import { publicName } from '../../src/providers/azure/resources/names.ts';
import { makeCertificate, serveProxy } from '../support/upstream/servers.ts';
import { settingsOf, simulated } from './azure-arm-helpers.ts';

const folder = mkdtempSync(join(tmpdir(), 'slipway-azure-cloud-'));
afterAll(() => rmSync(folder, { recursive: true }));
const fileWith = (name, text) => {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
};
const failure = (work) =>
  work.then(
    () => expect.unreachable(),
    (error) => error,
  );

describe('without a cloud', () => {
  const hub = (more) =>
    settingsOf({ cloud: { name: 'AzureStackCloud', portalUrl: 'https://portal.east.corp.test/' }, ...more });

  test("a Hub's endpoints follow from its portal", () => {
    expect(knownEndpoints(hub()).resourceManagerEndpoint).toBe('https://management.east.corp.test/');
    expect(publicName(hub())).toBe('demo.east.cloudapp.corp.test');
    expect(() => knownEndpoints(hub({ location: 'west' }))).toThrow('not of the form https://portal.west.<domain>/');
  });

  test("another resource manager never gets the named cloud's sign-in", () => {
    expect(knownEndpoints(settingsOf({ cloud: { name: 'AzureChinaCloud' } })).activeDirectoryEndpoint).toMatch(
      /\.cn\/$/,
    );
    const elsewhere = settingsOf({ cloud: { endpoints: { resourceManagerEndpoint: 'https://arm.corp.test/' } } });
    expect(knownEndpoints(elsewhere)).not.toHaveProperty('activeDirectoryEndpoint');
  });

  test('an unknown profile or capability is named', () => {
    expect(() => assumedProfile(settingsOf({ cloud: { apiProfile: 'next' } }).cloud)).toThrow('API profile "next"');
    expect(() => assumedProfile(settingsOf({ cloud: { capabilities: { zone: true } } }).cloud)).toThrow(
      'capability "zone"',
    );
  });

  test('one way to sign in is chosen, and a managed identity only by name', async () => {
    const chosen = async (azure, env) => (await chooseSignIn(settingsOf(azure), env)).as;
    const identity = { clientId: 'cluster', clientSecret: 'of-the-cluster' };
    const operator = { AZURE_CLIENT_ID: 'operator', AZURE_CLIENT_SECRET: 'of-the-operator' };
    expect(await chosen({ identity }, {})).toMatch(/principal cluster$/);
    expect(await chosen({ identity }, operator)).toMatch(/principal operator$/);
    expect(await chosen({}, { AZURE_CLIENT_ID: 'pod', AZURE_FEDERATED_TOKEN_FILE: 'token' })).toMatch(/workload/);
    expect(await chosen({ identity: { managed: true } }, { AZURE_CLIENT_ID: 'vm' })).toMatch(/CLI/);
    expect(await chosen({ identity }, { SLIPWAY_AZURE_SIGN_IN: 'device' })).toMatch(/device/);
    expect(await chosen({ signIn: 'managedIdentity' }, operator)).toMatch(/managed identity/);
    expect(await servicePrincipal(settingsOf({ identity: { clientId: 'cluster' } }), operator)).toBeUndefined();
  });
});

describe.each([
  ['hub', 'adfs'],
  ['hub', 'entra'],
  ['public', 'entra'],
])('%s with %s', (kind, identity) => {
  test('is discovered, and signed in to with a secret that no line shows', async () => {
    const { sim, open, task } = await simulated({ kind, identity });
    const cloud = await open();
    expect(cloud.tenantId).toBe(sim.credentials.tenantId);
    expect(cloud.environment).toMatchObject({
      activeDirectoryEndpoint: `${sim.url}/`,
      tokenAudience: sim.audience,
      identitySystem: identity,
    });
    expect(cloud.profile.name).toBe(kind === 'hub' ? '2020-09-01-hybrid' : 'current');
    expect(cloud.privateRoots.map((pem) => pem.trim())).toEqual([sim.ca.trim()]);
    const log = task.lines.join('\n');
    expect(log).toMatch(identity === 'adfs' ? '/adfs/oauth2/token' : '/oauth2/v2.0/token');
    expect(log).not.toMatch(/fake~Secret|eyJ/);
  });
});

test.each(['adfs', 'entra'])(
  'a certificate signs in to %s, with its key beside it or in its file',
  async (identity) => {
    const { sim, open, configOf } = await simulated({ identity });
    const certificateFile = join(folder, identity);
    const { cert, key } = makeCertificate(certificateFile);
    sim.trustCertificate(cert);
    const withKey = (privateKeyFile) =>
      configOf({ identity: { clientSecret: undefined, certificateFile, privateKeyFile } });
    await open(withKey(`${certificateFile}.key`));
    const both = fileWith('both.pem', `Bag Attributes\n${key}${cert}`.replaceAll('\n', '\r\n'));
    await open(configOf(), { AZURE_CLIENT_ID: sim.credentials.clientId, AZURE_CLIENT_CERTIFICATE_PATH: both });
    expect(sim.requests.filter(({ body, status }) => body?.client_assertion && status === 200)).toHaveLength(2);

    await expect(open(withKey(undefined))).rejects.toThrow(/private key in .*: it holds none in PEM/);
    const stranger = fileWith('other.key', (await makeAuthority('other')).keyPem);
    await expect(open(withKey(stranger))).rejects.toThrow("it is not the certificate's");
  },
);

test('a wrong secret is reported with what the cloud said, and is not repeated', async () => {
  const { open, configOf } = await simulated();
  const error = await failure(open(configOf({ identity: { clientSecret: 'wrong-secret-1' } })));
  expect(error).toMatchObject({
    code: 'sign-in-failed',
    exitCode: 4,
    message: expect.stringContaining('AADSTS7000215'),
  });
  expect(error.message).not.toContain('wrong-secret-1');
});

test('a sign-in outlasts a server error', async () => {
  const { sim, open } = await simulated();
  const fault = sim.fail({ signIn: true, method: 'POST', status: 503, times: 2 });
  await open();
  expect(fault.times).toBe(0);
});

test('a private authority is needed, and may come from the environment', async () => {
  const { sim, open, configOf } = await simulated();
  const azure = configOf({ cloud: { rootCertificates: undefined } });
  await expect(open(azure)).rejects.toMatchObject({ code: 'cloud-not-trusted' });
  expect(sim.requests).toEqual([]);
  const cloud = await open(azure, { SSL_CERT_FILE: fileWith('store.pem', sim.ca) });
  expect(cloud.privateRoots).toHaveLength(1);
});

test('calls go through the proxy with the private authority, unless NO_PROXY has their range', async () => {
  const { sim, open } = await simulated();
  const proxy = await serveProxy('user:word');
  const HTTPS_PROXY = proxy.url.replace('//', '//user:word@');
  await open(undefined, { HTTPS_PROXY, NO_PROXY: '127.0.0.0/8' });
  expect(proxy.seen).toEqual([]);
  await open(undefined, { HTTPS_PROXY });
  expect(proxy.seen).toContainEqual({ tunnel: new URL(sim.url).host });
  await expect(open(undefined, { HTTPS_PROXY: proxy.url })).rejects.toThrow(`through the proxy ${proxy.url}`);
});

test('offline, or without a subscription, nothing is called', async () => {
  const { sim, open, configOf, task } = await simulated();
  await expect(connect(configOf(), { env: {}, offline: true }, task)).rejects.toMatchObject({ code: 'offline' });
  await expect(open(configOf({ subscriptionId: undefined }))).rejects.toMatchObject({ code: 'no-subscription' });
  expect(sim.requests).toEqual([]);
});

test("a Hub gets Hub's profile even when it is called the public cloud", async () => {
  const { sim, open, configOf, task } = await simulated();
  const { profile } = await open(configOf({ cloud: { name: 'AzurePublicCloud' } }));
  expect(profile).toMatchObject({ name: '2020-09-01-hybrid', capabilities: { toBeDetached: false } });
  expect(task.events).toMatchObject([{ type: 'warning', code: 'older-api-profile' }]);
  expect(sim.requests.filter(({ status }) => status === 400)).toEqual([]);
});

test('a cloud that serves no profile is refused, until its versions are given', async () => {
  const { sim, open, configOf } = await simulated();
  await expect(open(configOf({ cloud: { apiProfile: 'current' } }))).rejects.toMatchObject({
    code: 'api-profile-not-served',
  });
  sim.settings.versions['Microsoft.Compute/disks'] = ['2017-03-30'];
  await expect(open()).rejects.toThrow('lacks Microsoft.Compute/disks 2019-07-01 (its newest is 2017-03-30)');
  const { profile } = await open(configOf({ cloud: { apiVersions: { 'Microsoft.Compute/disks': '2017-03-30' } } }));
  expect(profile.versions['Microsoft.Compute/disks']).toBe('2017-03-30');
});

test('an identity that may not ask for versions keeps the assumed profile', async () => {
  const { sim, open, task } = await simulated();
  sim.fail({ path: '/providers/Microsoft.Compute', status: 403, code: 'AuthorizationFailed' });
  expect((await open()).profile.name).toBe('2020-09-01-hybrid');
  expect(task.events).toMatchObject([{ code: 'not-checked' }]);
});
