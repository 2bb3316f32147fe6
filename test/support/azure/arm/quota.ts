import { refuse, same } from './basics.ts';

const titles = {
  cores: 'Total Regional vCPUs',
  virtualMachines: 'Virtual Machines',
  availabilitySets: 'Availability Sets',
  virtualMachineScaleSets: 'Virtual Machine Scale Sets',
};

export const machinesOf = (state) => [
  ...state.all('virtualMachines'),
  ...state.all('virtualMachineScaleSets/virtualMachines'),
];

export function sizeNamed({ settings }, name, target) {
  const size = settings.sizes.find((one) => same(one.name, name));
  const valid = `The valid sizes in the current region are: ${settings.sizes.map((one) => one.name).join(',')}.`;
  const message = `The value ${name} provided for the VM size is not valid. ${valid}`;
  return size ?? refuse(400, 'InvalidParameter', message, { target });
}

/** Hub counts cores only in all. Azure counts each family's too. */
function used(state, name) {
  const sizes = machinesOf(state).map(({ inner }) => inner.size);
  if (name === 'virtualMachines') return sizes.length;
  if (name !== 'cores' && !name.endsWith('Family')) return state.all(name).length;
  return sizes.reduce((sum, size) => sum + (name === 'cores' || name === size.family ? size.numberOfCores : 0), 0);
}

const limitOf = ({ settings }, name) => settings.quotas[name] ?? settings.quotas.cores;

export function usages(state, namespace) {
  const { isHub, sizes, staleUsages } = state.settings;
  const compute = [...Object.keys(titles), ...new Set(isHub ? [] : sizes.map(({ family }) => family))];
  return (same(namespace, 'Microsoft.Network') ? ['publicIPAddresses'] : compute).map((name) => ({
    name: {
      value: name.replace(/^public/, 'Public'),
      localizedValue: titles[name] ?? name.replace(/^standard(.*)Family$/, 'Standard $1 Family vCPUs'),
    },
    ...{ unit: 'Count', currentValue: used(state, name), limit: staleUsages ? 10_000 : limitOf(state, name) },
  }));
}

export function takeQuota(state, name, more = 1) {
  const [limit, usage] = [limitOf(state, name), used(state, name)];
  if (more <= 0 || usage + more <= limit) return;
  const { isHub, location } = state.settings;
  if (name === 'publicIPAddresses') {
    const message = `Cannot create more than ${limit} public IP addresses for this subscription in this region.`;
    refuse(400, 'PublicIPCountLimitReached', message);
  }
  const onHub = `Operation results in exceeding quota limits of ${name === 'cores' ? 'Core' : name}. \
Maximum allowed: ${limit}, Current in use: ${usage}, Additional requested: ${more}.`;
  const title = name === 'cores' ? 'Total Regional Cores' : name.replace(/Family$/, 'Family Cores');
  const onAzure = `Operation could not be completed as it results in exceeding approved ${title} quota. \
Additional details - Deployment Model: Resource Manager, Location: ${location}, Current Limit: ${limit}, \
Current Usage: ${usage}, Additional Required: ${more}, (Minimum) New Limit Required: ${usage + more}.`;
  refuse(409, 'OperationNotAllowed', isHub ? onHub : onAzure);
}

/** For `count` more machines of a size, or for one that had the size `before`. */
export function takeCores(state, size, count, before) {
  takeQuota(state, 'cores', size.numberOfCores * count - (before?.numberOfCores ?? 0));
  if (before) return;
  if (!state.settings.isHub) takeQuota(state, size.family, size.numberOfCores * count);
  takeQuota(state, 'virtualMachines', count);
}
