// A simulated Azure or Azure Stack Hub whose VMs are a lab's machines. Its host names resolve only in that lab.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startLab } from '../lab.ts';
import { newUser } from '../user.ts';
import { startAzure } from './api.ts';
import { controlClusters } from './vms/controller.ts';
import { internet, platformAddress } from './vms/layout.ts';
import { openMachines } from './vms/machines.ts';
import { oneAtATime, openNetwork } from './vms/network.ts';
import { serveNames } from './vms/resolver.ts';
import { openSockets } from './vms/sockets.ts';

/**
 * Takes the options of `startAzure` and gives all that it does. The operator's machine is on the internet, and reaches
 * only ARM and public addresses; with `operatorInside`, the private ones too. It sees `shares`, folders of this machine.
 */
export async function startCloud({ operatorInside = false, shares = [], ...options } = {}) {
  const api = await startAzure({ retryAfter: 1, ...options });
  const lab = await startLab({ shares });
  const { state } = api;
  const sockets = openSockets(lab.router);
  const network = await openNetwork(state, lab.router, sockets, { operatorInside });
  const machines = openMachines(state, lab, api.ca);
  const front = await sockets.open('listen', internet.arm, 443);
  front.on('connection', (socket) => api.server.emit('connection', socket));
  const resolver = await sockets.open('bind', platformAddress, 53);
  serveNames(state, resolver);
  const caFile = join(lab.shared, 'cloud-ca.pem');
  writeFileSync(caFile, api.ca);

  let isStopped = false;
  let controllerFailures = [];
  const updateMachines = oneAtATime(() => isStopped || machines.update(network.update));
  state.settle = updateMachines;
  async function everySecond(work) {
    for (; !isStopped; await sleep(1000)) await work();
  }
  const loops = [
    everySecond(() => updateMachines().catch((error) => console.error(error))),
    everySecond(async () => {
      controllerFailures = await controlClusters(api, machines.all(), sockets);
    }),
  ];

  const env = { SLIPWAY_OFFLINE: undefined, SLIPWAY_PROVIDER: undefined, NODE_EXTRA_CA_CERTS: caFile };
  const { tenantId, clientId, clientSecret } = api.credentials;
  return {
    ...api,
    ...{ lab, caFile, env },
    operator: lab.operator,
    /** What the usual sign-ins read from the environment. */
    signInEnv: {
      ...{ AZURE_TENANT_ID: tenantId, AZURE_CLIENT_ID: clientId, AZURE_CLIENT_SECRET: clientSecret },
      AZURE_SUBSCRIPTION_ID: api.subscriptionId,
    },
    /** Somebody on the operator's machine, who trusts the cloud's CA. Call it after `afterAll(cloud.stop)`. */
    newUser: (more = {}) => newUser({ host: lab.operator, env: { ...env, ...more } }),
    /** Those that run, as a lab's machines with a `hostname` and an `id`. */
    vms: machines.all,
    vm(hostname) {
      const found = machines.all().find((machine) => machine.hostname === hostname);
      if (!found) throw new Error(`No VM that runs has the name ${hostname}.`);
      return found;
    },
    /** For a failure's message: what ARM refused, what ails the controller, the network, and the VMs' last words. */
    async evidence(lines = 40) {
      const refused = api.requests.filter(({ status, injected }) => status >= 400 && status !== 404 && !injected);
      const logs = `cloud-init status --long; journalctl --no-pager -n ${lines} | cut -c-300`;
      const parts = [
        ...refused
          .slice(-lines)
          .map(({ method, path, status, error }) => `${method} ${path}: ${status} ${error?.message}`),
        ...controllerFailures.map((failure) => `controller: ${failure}`),
        ...(await network.describe()).split('\n').filter((line) => /counter packets [1-9]|dnat|onlink/.test(line)),
      ];
      for (const vm of machines.all()) parts.push(`== ${vm.hostname}`, (await vm.attempt(['sh', '-c', logs])).stdout);
      return parts.join('\n');
    },
    async stop() {
      isStopped = true;
      network.close();
      sockets.close();
      for (const server of [front, resolver]) server.close();
      await api.stop();
      await Promise.all(loops);
      await lab.stop();
    },
  };
}
