import { SlipwayError } from '../../../base/errors.ts';
import type { Task } from '../../../base/events.ts';
import { listAt, valueAt } from '../../../base/json.ts';
import { someOf } from '../../../base/words.ts';
import { inSubscription } from '../../../spec/azure.ts';
import { holds, tryParseSubnet } from '../../../spec/subnet.ts';
import { quotaHint, unlessWithheld } from '../arm/errors.ts';
import { same } from '../arm/ids.ts';
import { textAt } from '../arm/shapes.ts';
import { balancerSkuOf } from '../cloud/profiles.ts';
import { generationFault, gpuFault } from './hardware.ts';
import type { GroupLayout, Layout } from './layout.ts';
import { customImageOf, marketplaceImageOf } from './machine-parts.ts';
import { nameOf, type Place } from './place.ts';
import { changesFor, type Observed, observe } from './plan.ts';
import { type Need, quotaOfKind, quotaShortfalls } from './quota.ts';
import { type Size, sizesIn } from './sizes.ts';
import { wantedResources } from './wanted.ts';

/** Fails with all that would stop what is still to be made. It only reads. */
export async function checkLayout(place: Place, layout: Layout, resize: readonly string[], task: Task): Promise<void> {
  const { profile } = place.cloud;
  const wanted = wantedResources(layout, profile);
  const observed = await observe(place, wanted, task);
  const location = place.locationBy(observed.group);
  const needs = changesFor(place, wanted, observed).flatMap(({ action, type }): Need[] => {
    const quota = action === 'create' && type !== 'resource-group' && quotaOfKind[type];
    return quota ? [[quota, 1]] : [];
  });
  if (layout.azure.loadBalancer.sku === 'Basic' && balancerSkuOf(layout.azure, profile) !== 'Basic') {
    const message = 'This cloud has retired Basic balancers, so the cluster has Standard ones.';
    task.emit({ type: 'warning', code: 'retired-setting', message });
  }
  const growing = layout.groups
    .map((group) => ({ group, count: growthOf(place, group, observed, resize) }))
    .filter(({ count }) => count > 0);
  const sizes = growing.length > 0 ? await sizesIn(place, location, task) : undefined;
  const found = growing.map(async ({ group, count }) => {
    const size = sizes?.find(({ name }) => same(name, group.machine.size));
    const coreQuotas = group.machine.spot ? ['lowPriorityCores'] : ['cores', size?.family ?? []].flat();
    needs.push(['virtualMachines', count], ...coreQuotas.map((quota): Need => [quota, count * (size?.cores ?? 0)]));
    const ofGroup = await Promise.all([
      imageFault(place, group, size, location, task),
      subnetFault(place, layout, group, task),
    ]);
    return [sizes && sizeFault(group, size, sizes, location), size && gpuFault(group, size, task), ...ofGroup].flatMap(
      (fault) => fault || [],
    );
  });
  const faults = [...new Set((await Promise.all(found)).flat())];
  const shortfalls = await quotaShortfalls(place, location, needs, task);
  const lines = [...faults, ...shortfalls].map((line) => `\n  ${line}`);
  if (lines.length === 0) return;
  throw new SlipwayError(
    faults.length > 0 ? 'cloud-lacks' : 'quota-exceeded',
    `Azure cannot make this cluster:${lines.join('')}`,
    {
      kind: 'infrastructure',
      hint:
        faults.length > 0
          ? 'Change the config to what the cloud has. On a Hub, its operator adds images to the marketplace.'
          : quotaHint,
    },
  );
}

/** How many machines a group is to get. */
function growthOf({ names }: Place, group: GroupLayout, { read }: Observed, resize: readonly string[]): number {
  if (!group.scaleSet) return group.machines.filter(({ name }) => !read({ kind: 'machine', name })).length;
  const existing = read({ kind: 'scale-set', name: names.scaleSet(group.name) });
  if (existing && !resize.includes(group.name)) return 0;
  return group.scaleSet.capacity - Number(valueAt(existing, 'sku', 'capacity') ?? 0);
}

function sizeFault(
  { name, machine }: GroupLayout,
  size: Size | undefined,
  sizes: Size[],
  location: string,
): string | undefined {
  if (!size) {
    const series = (of: string): string => of.toLowerCase().replace(/\d.*/, '');
    const offered = sizes.map((one) => one.name);
    const alike = offered.filter((one) => series(one) === series(machine.size));
    const others = someOf(alike.length > 0 ? alike : offered) || 'none';
    return `${name} has the size ${machine.size}, which the subscription cannot have in ${location}. It can have ${others}.`;
  }
  const disks = machine.dataDisks.length + (machine.etcdDisk ? 1 : 0);
  if (disks > size.mostDataDisks)
    return `${name} has ${disks} data disks, and ${size.name} takes ${size.mostDataDisks}.`;
  const closed = machine.zones.filter((zone) => size.zones && !size.zones.includes(zone));
  return closed.length > 0
    ? `${name} has the size ${size.name}, which zone ${closed.join(', ')} of ${location} lacks.`
    : undefined;
}

async function imageFault(
  place: Place,
  { machine }: GroupLayout,
  size: Size | undefined,
  location: string,
  task: Task,
): Promise<string | undefined> {
  const custom = customImageOf(machine);
  if (custom) {
    const id = place.foreignId(custom);
    const exists = await unlessWithheld(place.arm.get(id, task).then(Boolean), `the image ${id}`, task);
    return exists === false ? `There is no image ${id}.` : generationFault(place, size, id, id, task);
  }
  const { publisher, offer, sku, version } = marketplaceImageOf(machine, place.cloud.profile);
  const publishers = `${place.subscription}/providers/Microsoft.Compute/locations/${location}/publishers`;
  const path = `${publishers}/${publisher}/artifacttypes/vmimage/offers/${offer}/skus/${sku}/versions`;
  const versions = (await unlessWithheld(place.arm.list(path, task), 'images', task))?.map(nameOf);
  if (!versions) return undefined;
  const found = versions.findLast((one) => same(version, 'latest') || one === version);
  if (found) return generationFault(place, size, `${path}/${found}`, `${publisher}:${offer}:${sku}`, task);
  const others = versions.length > 0 ? ` It has the versions ${someOf(versions.toReversed())}.` : '';
  return `The marketplace in ${location} has no image ${publisher}:${offer}:${sku}:${version}.${others}`;
}

/** The IPv4 range of a subnet, if there is such a subnet. */
export async function rangeOfSubnet({ arm, cloud }: Place, id: string, task: Task): Promise<string | undefined> {
  const properties = valueAt(await arm.get(inSubscription(id, cloud.subscriptionId), task), 'properties');
  const ranges = [textAt(properties, 'addressPrefix') ?? '', ...listAt(properties, 'addressPrefixes').map(String)];
  return ranges.find((range) => tryParseSubnet(range)?.family === 'ipv4');
}

async function subnetFault(place: Place, { api }: Layout, group: GroupLayout, task: Task): Promise<string | undefined> {
  const { subnetId } = group.machine;
  if (!subnetId) return undefined;
  const range = await rangeOfSubnet(place, subnetId, task);
  const subnet = tryParseSubnet(range ?? '');
  if (!subnet) return `There is no IPv4 subnet ${subnetId}.`;
  const addresses = [
    ...group.machines.map(({ address }) => address),
    group.role === 'control-plane' && api.internalAddress,
  ];
  const outside = addresses.flatMap((address) => (address && !holds(subnet, address) ? address : []));
  return outside.length > 0
    ? `The subnet of ${group.name} is ${range}, which does not hold ${someOf(outside)}.`
    : undefined;
}
