// Keeps a guest in each VM that is on, and tells vCenter what VMware Tools would see there.
import { setTimeout as sleep } from 'node:timers/promises';
import { oneAtATime } from '../cloud/one-at-a-time.ts';
import { bootDataOf } from './guestinfo.ts';

/** A guest that is only a record: it has the static addresses of its network config at once, or one as if by DHCP. */
export function paperGuests() {
  let leases = 0;
  return (vm) => {
    const { network, metadata } = bootDataOf(vm);
    const configs = Object.values(network?.ethernets ?? {});
    const links = vm.cards.map(({ mac }) => {
      const given = configs.find(({ match }) => match?.macaddress?.toLowerCase() === mac)?.addresses;
      const addresses = (given ?? [`192.0.2.${100 + (leases++ % 100)}/24`]).map((one) => one.split('/'));
      return { mac, addresses: addresses.map(([address, prefix]) => ({ address, prefix: Number(prefix) })) };
    });
    const nothing = async () => {};
    const look = async () => ({ hostName: metadata['local-hostname'], links });
    return { powerOn: nothing, powerOff: nothing, kill: nothing, remove: nothing, look };
  };
}

/** `guestFor(vm)` is called at a VM's first boot. A guest's `look()` gives nothing while its Tools do not run. */
export function keepGuests(vcsim, guestFor, isForeign) {
  const guests = new Map();
  const stuck = new Set();
  let isStopped = false;
  const isStuck = ({ name }) => [...stuck].some((one) => (one instanceof RegExp ? one.test(name) : one === name));

  async function follow(vm) {
    const { id, boots } = vm;
    if (!guests.has(id) && vm.isOn && !isStuck(vm)) guests.set(id, { guest: guestFor(vm) });
    const known = guests.get(id);
    if (!known) return;
    if (known.boots && (!vm.isOn || known.boots !== boots)) {
      await known.guest.kill();
      Object.assign(known, { boots: undefined, reported: undefined });
    }
    if (!vm.isOn || (!known.boots && isStuck(vm))) return;
    if (vm.isShuttingDown) {
      await known.guest.powerOff();
      await vcsim.order('endGuest', { id, boots });
      return;
    }
    // Also after a reboot from inside, which only ends a lab's machine.
    await known.guest.powerOn();
    known.boots = boots;
    const guest = await known.guest.look();
    if (JSON.stringify(guest) !== known.reported) await vcsim.order('reportGuest', { id, boots, guest });
    known.reported = JSON.stringify(guest);
  }

  const update = oneAtATime(async () => {
    if (isStopped) return;
    const vms = (await vcsim.order('state')).entities.filter((one) => one.type === 'VirtualMachine' && !isForeign(one));
    const gone = [...guests].filter(([id]) => !vms.some((vm) => vm.id === id));
    for (const [id] of gone) guests.delete(id);
    await Promise.all(gone.map(([, { guest }]) => guest.remove()));
    const failed = (await Promise.allSettled(vms.map(follow))).find(({ reason }) => reason);
    if (failed) throw failed.reason;
  });
  // The next regular update reports it.
  vcsim.events.on('change', () => update().catch(() => {}));
  const loop = (async () => {
    for (; !isStopped; await sleep(1000)) await update().catch((error) => console.error(error));
  })();

  return {
    update,
    /** From their next start on, VMs of this name or pattern are on but never boot. Gives a function that ends that. */
    neverBoot(name) {
      stuck.add(name);
      return () => stuck.delete(name);
    },
    async stop() {
      isStopped = true;
      await Promise.all([loop, update()]);
    },
  };
}
