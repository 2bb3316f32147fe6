// Keeps a lab machine for each VM and each instance of a scale set, whatever image it asked for.
import { interfacesOfMachine } from '../arm/machines.ts';
import { machinesOf } from '../arm/quota.ts';
import { portOf } from './layout.ts';

const base64 = (text) => Buffer.from(text).toString('base64');

/** What Azure's own data source would give cloud-init. */
function filesOf({ properties: { osProfile, vmId }, inner }, hubAuthority) {
  const keys = (osProfile.linuxConfiguration?.ssh?.publicKeys ?? []).map(({ keyData }) => keyData);
  const metadata = { 'instance-id': vmId, 'local-hostname': osProfile.computerName, 'public-keys': keys };
  const admin = { system_info: { default_user: { name: osProfile.adminUsername } } };
  return {
    '/var/lib/cloud/seed/nocloud/user-data': inner.customData ?? '',
    '/var/lib/cloud/seed/nocloud/meta-data': base64(JSON.stringify(metadata)),
    '/etc/cloud/cloud.cfg.d/99-admin.cfg': base64(JSON.stringify(admin)),
    // The lab's image has had no install script to write it.
    '/etc/ca-certificates.conf': '',
    ...(hubAuthority && { '/var/lib/waagent/Certificates.pem': base64(hubAuthority) }),
  };
}

export function openMachines(state, lab, authority) {
  /** By a VM's id and the count of its reimages, so that either brings a new disk. */
  const made = new Map();
  let count = 0;
  const keyOf = ({ properties, inner }) => `${properties.vmId} ${inner.reimages ?? 0}`;

  async function follow(vm) {
    const { power, restarts } = vm.inner;
    const known = made.get(keyOf(vm));
    if (!known) {
      const { address, link } = portOf(state, interfacesOfMachine(state, vm)[0]);
      const hostname = vm.properties.osProfile.computerName;
      const files = filesOf(vm, state.settings.isHub && authority);
      const machine = await lab.addStranger(`vm${++count}`, { hostname, address, link, files, cloudInit: '' });
      made.set(keyOf(vm), { machine: Object.assign(machine, { hostname, id: vm.id }), restarts, isOn: true });
    } else if (power !== 'running') {
      if (known.isOn) await known.machine.kill();
      known.isOn = false;
    } else if (known.restarts !== restarts || !(await known.machine.isRunning())) {
      // Also after a reboot from inside, which only ends a lab's machine.
      await known.machine.reboot();
      Object.assign(known, { restarts, isOn: true });
    }
  }

  return {
    all: () => [...made.values()].filter(({ isOn }) => isOn).map(({ machine }) => machine),
    /** `prepare` makes the links of those VMs that there are when it is called. */
    async update(prepare) {
      const vms = machinesOf(state).filter(({ inner }) => inner.power);
      await prepare();
      const gone = [...made].filter(([key]) => !vms.some((vm) => keyOf(vm) === key));
      for (const [key] of gone) made.delete(key);
      await Promise.all(gone.map(([, { machine }]) => lab.remove(machine)));
      await Promise.all(vms.filter(({ id }) => state.get(id)).map(follow));
    },
  };
}
