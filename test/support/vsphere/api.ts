// A simulated vCenter on loopback. Its guests are records; cloud.ts makes them real.
import { X509Certificate } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { issue, makeAuthority } from '../../../src/assets/x509.ts';
import { openByHand } from './by-others.ts';
import { openFaults } from './faults.ts';
import { keepGuests, paperGuests } from './guests.ts';
import { inventoryOf, permissionsOf } from './inventory.ts';
import { startVcsim } from './vcsim.ts';

/** Where vCenter is in a site. */
export const onSite = { name: 'vcenter.site.test', address: '198.51.100.10' };
/** The password is awkward in XML, INI, YAML, a URL and a shell. */
const account = { user: 'slipway@vsphere.local', password: `s3cr3t <&>"'\\$#:é` };
const signIns = ['RetrieveServiceContent', 'Login', 'POST session'];

/** SOAP's method, or as in `POST tag-association attach`. */
function methodOf({ method, url }, body) {
  const { pathname, searchParams } = new URL(url, 'https://any');
  if (pathname === '/sdk') return /<(?:\w+:)?Body[^>]*>\s*<(?:\w+:)?(\w+)/.exec(body)?.[1] ?? '';
  const service = pathname.replace(/^\/rest\/com\/vmware\/cis\/(tagging\/)?|\/id(:|%3A).*/g, '');
  return [method, service, searchParams.get('~action')].filter(Boolean).join(' ');
}

async function furnish(byHand) {
  for (const datacenter of ['DC0', 'DC1']) {
    await byHand.addFolder(`/${datacenter}/vm/templates`);
    await byHand.addVm(`/${datacenter}/vm/templates/ubuntu`, { isTemplate: true });
  }
  await byHand.addFolder('/DC0/vm/shared');
  await byHand.addVm('/DC0/vm/shared/database', { isOn: true });
  await byHand.addVm('/DC0/vm/archive');
  await byHand.tag('/DC0/vm/shared/database', 'owner/accounting');
}

/**
 * Options: `user`, `password`, and the `settings`, which can be changed later: `pageSize`, and `taskMs`, how long a task
 * runs. There are two datacenters. /DC0 has host/DC0_C0 and DC0_C1, each with a pool such as Resources/DC0_C0_RP1;
 * datastore/LocalDS_0 and LocalDS_1; network/VM Network, DC0_DVPG0 and DC0_DVPG1; and vm/templates/ubuntu. /DC1 is alike.
 */
export async function startVsphere({ user = account.user, password = account.password, ...options } = {}) {
  const { guestFor = paperGuests(), ...given } = options;
  const settings = { pageSize: 100, taskMs: 20, ...given };
  const vcsim = await startVcsim({ user, password });
  const byHand = openByHand(vcsim);
  await furnish(byHand);
  const state = () => vcsim.order('state');
  const foreign = (await state()).entities.map(({ id }) => id);
  const guests = keepGuests(vcsim, guestFor, ({ id }) => foreign.includes(id));
  const { faultFor, ...faults } = openFaults();
  const calls = [];
  const events = new EventEmitter();

  async function answer(request, response) {
    const body = await text(request);
    const call = { method: methodOf(request, body), url: request.url, body };
    calls.push(call);
    if (!/^\/(sdk|rest)(\/|$)/.test(request.url)) return response.writeHead(404).end();
    const fault = faultFor(call, signIns.includes(call.method));
    call.injected = Boolean(fault);
    let given;
    if (!fault || fault.afterEffect || fault.taskFault) {
      const own = {
        'x-page-size': settings.pageSize,
        'x-task-ms': settings.taskMs,
        'x-task-fault': fault?.taskFault ?? '',
      };
      const headers = { ...request.headers, ...own, 'x-by-hand': '' };
      given = await vcsim.send({ method: request.method, path: request.url, headers, body });
      Object.assign(call, given.told);
      if (call.isWrite) events.emit('write', call);
    }
    if (!fault || fault.taskFault) response.writeHead(given.status, given.headers).end(given.body);
    else if (fault.hangUp) request.socket.destroy();
    else response.writeHead(fault.status, { 'content-type': 'text/plain' }).end('no healthy upstream');
  }

  const authority = await makeAuthority('Simulated vCenter');
  const names = [onSite.name, onSite.address, 'localhost', '127.0.0.1'];
  const { certPem, keyPem } = await issue({ commonName: onSite.name, usages: ['server'], names }, authority);
  const server = createServer({ cert: certPem, key: keyPem }, (request, response) =>
    answer(request, response).catch((error) => {
      // A client that is killed leaves a request half sent.
      if (request.complete) console.error(error);
      response.destroy();
    }),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  const folder = mkdtempSync(join(tmpdir(), 'vcenter-'));
  const caFile = join(folder, 'ca.pem');
  writeFileSync(caFile, authority.certPem);

  return {
    ...{ user, password, settings, server, host: '127.0.0.1', port, url: `https://127.0.0.1:${port}` },
    ...{ ca: authority.certPem, caFile, thumbprint: new X509Certificate(certPem).fingerprint },
    template: '/DC0/vm/templates/ubuntu',
    ...faults,
    byHand,
    /** Each has `method`, `body`, `object`, `isWrite`, `injected`, `error`, `needs` and `denied` (`{ privilege, path }`). */
    calls,
    writes: () => calls.filter(({ isWrite }) => isWrite).map(({ method, object = '' }) => `${method} ${object}`.trim()),
    /** Settles as the next call that changes something is taken. Its task may still run. */
    nextWrite: () => new Promise((resolve) => events.once('write', resolve)),
    injected: () => calls.filter(({ injected }) => injected).length,
    laterPages: () => calls.filter(({ method }) => method === 'ContinueRetrievePropertiesEx').length,
    /** Privileges on everything, or roles, each `{ name, privileges, objects: [{ path }], propagate }`. With none, all. */
    grant: (granted) => vcsim.order('grant', { permissions: permissionsOf(granted) }),
    refusals: () => calls.filter(({ denied }) => denied).map(({ method, denied }) => ({ method, ...denied })),
    expireSessions: () => vcsim.order('expireSessions'),
    openSessions: async () => (await state()).sessions,
    /** For its fields, and a VM's, see vcsim/inventory.go. */
    state,
    /** The VMs that were not there at the start. */
    records: async () =>
      (await state()).entities.filter(({ type, id }) => type === 'VirtualMachine' && !foreign.includes(id)),
    inventory: async () => inventoryOf(await state()),
    neverBoot: guests.neverBoot,
    /** Settles once the guests are as their VMs were at the call. */
    update: guests.update,
    async stop() {
      server.close();
      server.closeAllConnections();
      await guests.stop();
      await vcsim.stop();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
