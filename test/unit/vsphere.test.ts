import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { createServer as createPlainServer } from 'node:http';
import { createServer } from 'node:https';
import fc from 'fast-check';
import { XMLValidator } from 'fast-xml-parser';
import { describe, expect, onTestFinished, test } from 'vitest';
import { issue, makeAuthority } from '../../src/assets/x509.ts';
import { quietTask } from '../../src/base/events.ts';
import { Endpoint } from '../../src/providers/vsphere/api/endpoint.ts';
import { Soap } from '../../src/providers/vsphere/api/soap.ts';
import { bodyOf, envelope, Ref } from '../../src/providers/vsphere/api/xml.ts';
import { deviceList, guestDisks } from '../../src/providers/vsphere/devices.ts';
import { sightingOf } from '../../src/providers/vsphere/guest.ts';
import { instanceUuid, nodeOf, vmShape } from '../../src/providers/vsphere/vm.ts';

const task = quietTask();

describe('XML', () => {
  const markup = [
    '<',
    '>',
    '&',
    '"',
    "'",
    '\r',
    '\n',
    '\t',
    ' ',
    ']]>',
    '<![CDATA[',
    '&amp;',
    '&#60;',
    '</name>',
    '<!--',
  ];
  const unit = fc.oneof(fc.constantFrom(...markup, '<!DOCTYPE', '007'), fc.string({ unit: 'grapheme', maxLength: 2 }));
  const text = fc.string({ unit, minLength: 1 }).filter(Boolean);

  test("users' text stays text", () => {
    const holds = (name, value, id) => {
      const xml = envelope('Call', {
        _this: new Ref('Folder', id),
        name,
        option: { $type: 'xsd:string', $text: value },
      });
      expect(XMLValidator.validate(xml)).toBe(true);
      expect(xml.split('<')).toHaveLength(14);
      expect(bodyOf(xml)).toEqual({ name: 'Call', data: { _this: new Ref('Folder', id), name, option: value } });
    };
    fc.assert(fc.property(text, text, text, holds), { seed: 1, numRuns: 200 });
  });

  test('a character that XML cannot carry is refused, and the text is not shown', () => {
    expect(() => envelope('Login', { password: 'hush\0' })).toThrow(/^(?!.*hush).*control character/);
  });

  test.each([
    '',
    '<html><body>Bad Gateway',
    '<!DOCTYPE a [<!ENTITY b "c">]><Envelope><Body><d>&b;</d></Body></Envelope>',
  ])('%j is no answer', (answer) => expect(bodyOf(answer)).toBeUndefined());
});

describe('the certificate', async () => {
  const authority = await makeAuthority('Authority');

  async function serve(name) {
    const { certPem, keyPem } = await issue({ commonName: 'vcenter', usages: ['server'], names: [name] }, authority);
    const requests = [];
    const server = createServer({ cert: certPem, key: keyPem }, ({ url }, response) =>
      response.end(`${requests.push(url)}`),
    );
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
    async function ask({ pem = '', thumbprint, host = '127.0.0.1', env = {} }) {
      const address = { server: host, port: server.address().port, authorities: async () => pem, thumbprint };
      const endpoint = new Endpoint(address, env);
      await endpoint.send({ method: 'POST', path: '/sdk' }, {}, task).finally(() => endpoint.close());
      return endpoint.grounds;
    }
    return { ask, requests, server, certificate: new X509Certificate(certPem) };
  }

  test('passes by its authority or by its thumbprint, and the add-ons are told which', async () => {
    const { ask, certificate } = await serve('127.0.0.1');
    const { caPem, thumbprint } = await ask({ pem: authority.certPem });
    expect([caPem.trim(), thumbprint]).toEqual([authority.certPem.trim(), undefined]);
    expect(await ask({ thumbprint: certificate.fingerprint256 })).toEqual({
      caPem: '',
      thumbprint: certificate.fingerprint,
    });
  });

  test('is checked through a proxy too', async () => {
    const { ask, server } = await serve('vcenter.test');
    const tunnels = [];
    const proxy = createPlainServer().on('connect', ({ url, headers }, socket) => {
      tunnels.push([url, headers['proxy-authorization']]);
      socket.write('HTTP/1.1 200 OK\r\n\r\n', () => server.emit('connection', socket));
    });
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void proxy.close());
    const way = { host: 'vcenter.test', env: { HTTPS_PROXY: `http://ann:a%40b@127.0.0.1:${proxy.address().port}` } };
    await ask({ ...way, pem: authority.certPem });
    expect(tunnels).toEqual([[`vcenter.test:${server.address().port}`, `Basic ${btoa('ann:a@b')}`]]);
    await expect(ask(way)).rejects.toMatchObject({ code: 'cloud-not-trusted' });
  });

  test.each([
    ['no authority that this host trusts', '127.0.0.1', {}],
    ['it is for another name', 'vcenter.example.com', { pem: authority.certPem }],
    ['it is not the one with the thumbprint', '127.0.0.1', { pem: authority.certPem, thumbprint: 'AB'.repeat(32) }],
  ])('is refused before anything is sent: %s', async (cause, name, trust) => {
    const { ask, requests, certificate } = await serve(name);
    const message = expect.stringMatching(`${cause}.*${certificate.fingerprint256}`);
    await expect(ask(trust)).rejects.toMatchObject({ code: 'cloud-not-trusted', message });
    expect(requests).toEqual([]);
  });
});

describe('signing in', () => {
  function soapAt(apiType) {
    const managers = ['propertyCollector', 'sessionManager', 'authorizationManager', 'taskManager', 'searchIndex'];
    const refs = Object.fromEntries(['rootFolder', ...managers].map((name) => [name, new Ref('Any', name)]));
    const content = envelope('RetrieveServiceContentResponse', { returnval: { ...refs, about: { apiType } } });
    const logins = [];
    async function send({ body }) {
      if (!body.includes('<Login')) return { status: 200, cookies: [], text: content };
      logins.push(body);
      return { status: 500, cookies: [], text: envelope('Fault', { detail: { InvalidLoginFault: '' } }) };
    }
    const soap = new Soap('vcenter.test', { send }, async () => ({ user: 'ann', password: 'hush' }));
    return { logins, use: () => soap.session.use(task, async () => {}) };
  }

  test('a wrong password is named, and tried once', async () => {
    const { logins, use } = soapAt('VirtualCenter');
    const message = 'The vCenter vcenter.test refused the user name ann or its password.';
    for (const _ of [1, 2]) await expect(use()).rejects.toMatchObject({ code: 'sign-in-failed', message });
    expect(logins).toHaveLength(1);
  });

  test('an ESXi host is not sent the password', async () => {
    const { logins, use } = soapAt('HostAgent');
    await expect(use()).rejects.toMatchObject({ code: 'not-a-vcenter' });
    expect(logins).toEqual([]);
  });
});

describe('a VM', () => {
  const vmWith = (properties) => vmShape.parse({ name: 'any', 'config.uuid': 'uuid', ...properties });

  test("is the cluster's by its marks and its instance UUID, which a copy lacks", () => {
    const marks = Object.entries({ 'slipway.cluster': 'demo-1', 'slipway.node': 'demo-worker' });
    const marked = { 'config.extraConfig': marks.map(([key, value]) => ({ key, value })) };
    const own = { ...marked, 'config.instanceUuid': instanceUuid('demo-1', 'demo-worker') };
    expect(nodeOf(vmWith(own), 'demo-1', false)).toBe('demo-worker');
    const named = vmWith({ ...marked, name: 'demo-worker' });
    expect(nodeOf(named, 'demo-1', true)).toBeUndefined();
    expect(nodeOf(vmWith({}), 'demo-1', true)).toBeUndefined();
    expect(nodeOf(vmWith(own), 'demo-2', true)).toBeUndefined();
    expect(nodeOf(vmWith({ ...own, 'config.template': 'true' }), 'demo-1', true)).toBeUndefined();
  });

  test("is not known by a virtual address, a pod's or another card's", () => {
    const apiServer = { virtualAddress: '192.0.2.200' };
    const networking = { apiServer, podSubnet: '10.244.0.0/16', serviceSubnet: '10.96.0.0/16' };
    const sighted = (...ipAddress) => {
      const vm = vmWith({
        'runtime.powerState': 'poweredOn',
        'guest.toolsRunningStatus': 'guestToolsRunning',
        'config.hardware.device': [{ $type: 'VirtualVmxnet3', key: '4000', macAddress: 'AA' }],
        'guest.net': [
          { macAddress: 'bb', ipAddress: '198.51.100.5' },
          { macAddress: 'aa', ipAddress },
        ],
      });
      return sightingOf(vm, networking, undefined);
    };
    const unfit = ['192.0.2.200', '10.244.0.1', '169.254.3.4', 'fe80::1'];
    expect(sighted(...unfit, '192.0.2.7').address).toBe('192.0.2.7');
    expect(sighted(...unfit)).toEqual({ account: expect.stringContaining('has no IPv4 address for a node') });
  });

  test('owns only the plain disks in its own folder', () => {
    const disks = deviceList.parse(
      [['[a] vm/vm.vmdk'], ['[a] vm/pvc.vmdk', { id: '1' }], ['[a] vm2/vm2.vmdk'], ['[b] vm/vm.vmdk']].map(
        ([fileName, vDiskId], key) => ({ $type: 'VirtualDisk', key: `${key}`, vDiskId, backing: { fileName } }),
      ),
    );
    expect(guestDisks(disks, '[a] vm/vm.vmx').map(({ key }) => key)).toEqual([1, 2, 3]);
  });
});
