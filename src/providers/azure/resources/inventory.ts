import type { Task } from '../../../base/events.ts';
import { type JsonObject, valueAt } from '../../../base/json.ts';
import { inSubscription } from '../../../spec/azure.ts';
import { refusalIn } from '../arm/errors.ts';
import { same } from '../arm/ids.ts';
import { objectsAt, textAt } from '../arm/shapes.ts';
import { groupTag, interfaceName } from './names.ts';
import { idIn, nameOf, type Place, tagOf } from './place.ts';
import { powerIn, powerOf } from './power.ts';

export interface FoundMachine {
  /** Its host name in lower case, which is its node's. */
  name: string;
  id: string;
  group: string;
  /** The name of the one that it is an instance of. */
  scaleSet?: string;
  /** Absent while it is being made or deleted. */
  address: string | undefined;
  running: boolean;
}

export interface FoundScaleSet {
  name: string;
  group: string;
  capacity: number;
}

export interface ApiAddresses {
  /** The public one and its DNS name, unless the cluster is private. */
  address: string | undefined;
  fqdn: string | undefined;
  internalAddress: string | undefined;
}

const addressIn = (holder: JsonObject | undefined, list: string): string | undefined =>
  textAt(objectsAt(holder, 'properties', list)[0], 'properties', 'privateIPAddress');

export async function findMachines(place: Place, task: Task): Promise<FoundMachine[]> {
  const [singles, instances] = await Promise.all([findSingles(place, task), findInstances(place, task)]);
  return [...singles, ...instances];
}

async function findSingles(place: Place, task: Task): Promise<FoundMachine[]> {
  const [machines, interfaces] = await Promise.all([place.owned('machine', task), place.owned('interface', task)]);
  const among = (list: JsonObject[], name: string): JsonObject | undefined =>
    list.find((one) => same(nameOf(one), name));
  const found = machines.map(async (machine): Promise<FoundMachine> => {
    const name = nameOf(machine).toLowerCase();
    return {
      name,
      id: idIn(machine),
      group: tagOf(machine, groupTag) ?? '',
      address: addressIn(among(interfaces, interfaceName(name)), 'ipConfigurations'),
      running: (await powerOf(place, idIn(machine), task)) === 'running',
    };
  });
  return Promise.all(found);
}

export async function findInstances(place: Place, task: Task): Promise<FoundMachine[]> {
  const lists = (await place.owned('scale-set', task)).map(async (set) => {
    const [instances, interfaces] = await Promise.all([
      place.arm.list(`${idIn(set)}/virtualMachines`, task, { $expand: 'instanceView' }),
      place.arm.list(`${idIn(set)}/networkInterfaces`, task),
    ]);
    return instances.map((instance): FoundMachine => {
      const id = idIn(instance);
      const own = interfaces.find((one) => same(textAt(one, 'properties', 'virtualMachine', 'id'), id));
      return {
        name: (textAt(instance, 'properties', 'osProfile', 'computerName') ?? nameOf(instance)).toLowerCase(),
        id,
        group: tagOf(set, groupTag) ?? '',
        scaleSet: nameOf(set),
        address: addressIn(own, 'ipConfigurations'),
        running: powerIn(valueAt(instance, 'properties', 'instanceView')) === 'running',
      };
    });
  });
  return (await Promise.all(lists)).flat();
}

export async function findScaleSets(place: Place, task: Task): Promise<FoundScaleSet[]> {
  return (await place.owned('scale-set', task)).map((set) => ({
    name: nameOf(set),
    group: tagOf(set, groupTag) ?? '',
    capacity: Number(valueAt(set, 'sku', 'capacity') ?? 0),
  }));
}

export async function findApiAddresses(place: Place, task: Task): Promise<ApiAddresses> {
  const ids = [place.id('address', place.names.apiAddress), place.id('balancer', place.names.internalBalancer)];
  const found = await Promise.all(ids.map((id) => place.arm.get(id, task)));
  const [address, balancer] = found.map((one) => (place.owns(one) ? one : undefined));
  return {
    address: textAt(address, 'properties', 'ipAddress'),
    fqdn: textAt(address, 'properties', 'dnsSettings', 'fqdn'),
    internalAddress: addressIn(balancer, 'frontendIPConfigurations'),
  };
}

/** Those that scale sets and others' interfaces and balancers hold in a subnet, as far as this identity may read them. */
export async function findTakenAddresses(place: Place, subnetId: string, task: Task): Promise<string[]> {
  const subnet = await place.arm.get(inSubscription(subnetId, place.cloud.subscriptionId), task);
  const users = objectsAt(subnet, 'properties', 'ipConfigurations').map(idIn);
  const holders = new Set(users.map((id) => id.replace(/(\/[^/]+){2}$/, '')));
  const lists = [...holders].map(async (id) => {
    const holder = await place.arm.get(id, task).catch((error: unknown) => {
      if (!refusalIn(error)) throw error;
    });
    if (!holder || place.owns(holder)) return [];
    const parts = ['ipConfigurations', 'frontendIPConfigurations'].flatMap((list) =>
      objectsAt(holder, 'properties', list),
    );
    return parts.flatMap((part) => textAt(part, 'properties', 'privateIPAddress') ?? []);
  });
  return (await Promise.all(lists)).flat();
}
