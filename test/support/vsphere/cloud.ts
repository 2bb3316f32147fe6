// A simulated vCenter in a site, whose VMs are the site's machines.
import { setTimeout as sleep } from 'node:timers/promises';
import { controlClusters } from '../cloud/controller.ts';
import { link } from '../site/addresses.ts';
import { startSite } from '../site/site.ts';
import { onSite, startVsphere } from './api.ts';
import { controllerFor } from './controller.ts';
import { bootDataOf } from './guestinfo.ts';

/** As Linux names the vmxnet3 cards of a VM. */
const linkNames = ['ens192', 'ens224', 'ens256', 'ens161'];

/** Whatever its template and networks, it is Debian with its first card on the site's link. */
function guestIn(site, vm, known) {
  const [first, ...otherLinks] = vm.cards.map(({ mac }, index) => ({ mac, name: linkNames[index] }));
  if (!vm.cards[0]?.isConnected) throw new Error(`${vm.name} is on, and has no card that is connected.`);
  const machine = site.addMachine({ name: vm.name, mac: first.mac, linkName: first.name, otherLinks });
  const { userData, metadata, network } = bootDataOf(vm);
  const node = { providerID: `vsphere://${vm.uuid}`, labels: {} };
  known.set(vm.id, Object.assign(machine, { id: vm.id, hostname: vm.name, path: vm.path, node }));
  const seed = { userData, metaData: JSON.stringify({ 'instance-id': vm.uuid, ...metadata }) };
  const installed = machine.install({ ...seed, networkConfig: network && JSON.stringify(network) });
  return {
    powerOn: () => installed.then(machine.powerOn),
    powerOff: machine.powerOff,
    kill: machine.kill,
    remove: () => known.delete(vm.id) && machine.remove(),
    async look() {
      const [links, { stdout }] = await Promise.all([machine.links(), machine.attempt(['hostname'])]);
      if (links.length === 0) return undefined;
      const own = links.find(({ mac }) => mac === first.mac)?.addresses ?? [];
      machine.address ??= own.find(({ address }) => address.startsWith(link.prefix))?.address;
      node.name = stdout.trim();
      // Tools promises no order, so a virtual address comes before the machine's own, and no test passes by luck.
      const shown = links.filter(({ name }) => !name.startsWith('veth'));
      return { hostName: node.name, links: shown.map((one) => ({ ...one, addresses: one.addresses.reverse() })) };
    },
  };
}

/**
 * Takes the options of `startVsphere` and `startSite`, and gives all that they do. On the site, vCenter is at `host`, port
 * 443. A task ends before its machine has followed; `update()` waits for that.
 */
export async function startCloud({ shares, ...options } = {}) {
  const site = await startSite({ shares });
  const known = new Map();
  const api = await startVsphere({ ...options, guestFor: (vm) => guestIn(site, vm, known) });
  await site.serve(api.server, { address: onSite.address, port: 443 });
  site.addNames({ [onSite.name]: onSite.address });

  let isStopped = false;
  let controllerFailures = [];
  const withAddress = (machines) => machines.filter(({ address }) => address);
  const cloud = { describe: () => ({ machines: withAddress([...known.values()]) }), controller: controllerFor(api) };
  const controlling = (async () => {
    for (; !isStopped; await sleep(1000)) {
      controllerFailures = await controlClusters(cloud, withAddress(site.machines()), site.sockets);
    }
  })();

  return {
    ...api,
    ...site,
    ...{ host: onSite.name, port: 443, url: `https://${onSite.name}`, loopbackUrl: api.url },
    /** Those that run, as the site's machines with a `hostname` (the VM's name), an `id` and an `address`. */
    vms: site.machines,
    vm(name) {
      const found = site.machines().find(({ hostname }) => hostname === name);
      if (!found) throw new Error(`No VM that runs has the name ${name}.`);
      return found;
    },
    /** Begins with what the API refused. */
    async evidence(lines = 40) {
      const refused = api.calls.filter(({ error }) => error).slice(-lines);
      const said = refused.map(({ method, object, error, denied }) =>
        [method, object, error, denied?.privilege].join(' '),
      );
      return [...said, ...controllerFailures.map((one) => `controller: ${one}`), await site.evidence(lines)].join('\n');
    },
    async stop() {
      isStopped = true;
      await api.stop();
      await Promise.all([site.stop(), controlling]);
    },
  };
}
