// What would keep a vCenter from making the machines that are still missing. Nothing is changed.
import * as z from 'zod';
import { SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import type { FailureDomain, VspherePlacement } from '../../spec/vsphere.ts';
import { grantHint } from './api/faults.ts';
import { findByPath, read } from './api/properties.ts';
import { count, flag, many } from './api/shapes.ts';
import { tagging } from './api/tags.ts';
import type { VCenter } from './api/vcenter.ts';
import type { Ref } from './api/xml.ts';
import { type DiskType, disksIn, freeUnits, kiBPerGiB, typeOf } from './devices.ts';
import { pathsOf } from './paths.ts';
import { findPlace, lacking, type Place } from './places.ts';
import { privilegesOn, type Target } from './policy.ts';

export const fromTemplate = 'VirtualMachine.Provisioning.DeployTemplate';
export const fromMachine = 'VirtualMachine.Provisioning.Clone';

interface Clone extends VspherePlacement {
  place: Place;
}

interface Needs {
  clusterId: string;
  missing: readonly VspherePlacement[];
  actions: readonly string[];
  hasZones: boolean;
}

const gib = (bytes: number): string => `${Math.ceil(bytes / 2 ** 30)} GiB`;

export async function checkVCenter(
  vCenter: VCenter,
  { clusterId, missing, actions, hasZones }: Needs,
  task: Task,
): Promise<void> {
  const domains = new Map(missing.map(({ failureDomain }) => [failureDomain.name, failureDomain]));
  const faults: string[] = [];
  const clones: Clone[] = [];
  const refused: string[] = [];
  for (const domain of domains.values()) {
    const place = await findPlace(vCenter.soap, domain, pathsOf(domain, clusterId), task);
    faults.push(...(await tagFaults(vCenter, domain, hasZones, task)));
    if (Array.isArray(place)) {
      faults.push(...place);
      continue;
    }
    clones.push(...missing.filter((one) => one.failureDomain.name === domain.name).map((one) => ({ ...one, place })));
    refused.push(...(await lackedPrivileges(vCenter, domain, place, actions, task)));
  }
  if (missing.length > 0) faults.push(...(await userFaults(vCenter, task)));
  faults.push(...clones.flatMap(templateFaults), ...(await spaceFaults(vCenter, clones, task)));
  if (faults.length > 0) throw lacking(vCenter.server, [...new Set([...faults, ...refused])]);
  if (refused.length === 0) return;
  const message = `In the vCenter ${vCenter.server}:\n  ${[...new Set(refused)].join('\n  ')}`;
  throw new SlipwayError('not-permitted', message, { kind: 'infrastructure', hint: grantHint });
}

/** vCenter hides what a user may not read, so to find no machine says nothing unless their folders can be seen. */
export async function requireSight({ soap, server, settings }: VCenter, clusterId: string, task: Task): Promise<void> {
  for (const domain of settings.failureDomains) {
    const { folder, vmFolder } = pathsOf(domain, clusterId);
    const path = domain.folder ? folder : vmFolder;
    if (await findByPath(soap, path, task)) continue;
    const message = `This user sees no folder ${path} in the vCenter ${server}, so the cluster's machines may still be there.`;
    throw new SlipwayError('cloud-lacks', message, {
      kind: 'infrastructure',
      hint: 'Sign in as the user who made the cluster. If the folder was deleted, make an empty one.',
    });
  }
}

async function userFaults(vCenter: VCenter, task: Task): Promise<string[]> {
  const { user } = await vCenter.provenLogin(task);
  if (!vCenter.settings.addons.diskDriver.enabled || /.[@\\]./.test(user)) return [];
  return [`The disk driver takes only a user name with its domain, such as ${user}@vsphere.local.`];
}

function templateFaults({ place: { template, paths }, machine }: Clone): string[] {
  const devices = template['config.hardware.device'];
  const [system] = disksIn(devices);
  if (!system) return [`The template ${paths.template} has no disk.`];
  const faults: string[] = [];
  if (system.capacityInKB > machine.osDisk.sizeGB * kiBPerGiB) {
    const size = gib(system.capacityInKB * 1024);
    faults.push(
      `The disk of the template ${paths.template} has ${size}, and cannot shrink to ${machine.osDisk.sizeGB} GiB.`,
    );
  }
  const { length: free } = freeUnits(devices);
  if (machine.dataDisks.length > free)
    faults.push(
      `The controller of the template ${paths.template} has room for ${free} more disks, not ${machine.dataDisks.length}.`,
    );
  return faults;
}

/** The least that it takes once it runs: a thin disk only what is written, and a file to which its memory may be swapped. */
function bytesOf({ place: { template }, machine }: Clone, diskType: DiskType | undefined): number {
  const [system] = disksIn(template['config.hardware.device']);
  const usual = diskType ?? (system && typeOf(system));
  const thick = [{ ...machine.osDisk, diskType }, ...machine.dataDisks].filter(
    (one) => (one.diskType ?? usual) !== 'thin',
  );
  const written = usual === 'thin' && system && typeOf(system) === 'thin' ? template['summary.storage.committed'] : 0;
  return thick.reduce((sum, { sizeGB }) => sum + sizeGB * 2 ** 30, written + machine.memoryMB * 2 ** 20);
}

async function spaceFaults({ soap, settings }: VCenter, clones: readonly Clone[], task: Task): Promise<string[]> {
  const shape = z.object({ summary: z.object({ accessible: flag, freeSpace: count }) });
  const places = new Map(clones.map(({ place }) => [place.datastore.value, place]));
  const faults = [...places.values()].map(async ({ datastore, paths: { datastore: path } }) => {
    const { summary } = await read(soap, `read the datastore ${path}`, datastore, shape, task);
    if (!summary.accessible) return `The datastore ${path} is not accessible.`;
    const there = clones.filter(({ place }) => place.datastore.value === datastore.value);
    const needed = there.reduce((sum, clone) => sum + bytesOf(clone, settings.diskType), 0);
    if (needed <= summary.freeSpace) return [];
    return `The datastore ${path} has ${Math.floor(summary.freeSpace / 2 ** 30)} GiB free, and the new machines need at least ${gib(needed)}.`;
  });
  return (await Promise.all(faults)).flat();
}

/** The cloud controller leaves a node tainted if it finds no region or zone for it. */
async function tagFaults(
  { tags, settings }: VCenter,
  domain: FailureDomain,
  hasZones: boolean,
  task: Task,
): Promise<string[]> {
  const faults: string[] = [];
  for (const id of domain.tagIds) if (!(await tags.tag(id, task))) faults.push(`There is no tag ${id}.`);
  const labels = [
    [settings.regionCategory, domain.region, 'datacenter'],
    [settings.zoneCategory, domain.zone, 'compute cluster'],
  ] as const;
  for (const [categoryName, name, holder] of labels) {
    if (!hasZones || !name) continue;
    const category = (await tags.categories(task)).find((one) => one.name === categoryName);
    const tag = category && (await tags.tagsIn(category.id, task)).find((one) => one.name === name);
    if (!tag || (await tags.attached(tag.id, task)).length === 0)
      faults.push(
        `The ${holder} of the failure domain ${domain.name} needs the tag ${name} of the category ${categoryName}.`,
      );
  }
  return faults;
}

/** Those for tags are left to the first call that needs them, as they may be global, and vCenter 6.7 lacks one. */
async function lackedPrivileges(
  { soap }: VCenter,
  domain: FailureDomain,
  { paths, folder, pool, datastore, template, networks }: Place,
  actions: readonly string[],
  task: Task,
): Promise<string[]> {
  const unneeded = [...Object.values(tagging), template['config.template'] ? fromMachine : fromTemplate];
  const objects: [Target, Ref, string][] = [
    domain.folder ? ['folder', folder, paths.folder] : ['vm-folder', folder, paths.vmFolder],
    ['resource-pool', pool, paths.resourcePool],
    ['datastore', datastore, paths.datastore],
    ['template', template.ref, paths.template],
    ...networks.map(({ ref, path }): [Target, Ref, string] => ['network', ref, path]),
  ];
  const faults = objects.map(async ([target, entity, path]) => {
    const privId = privilegesOn(target, actions).filter((one) => !unneeded.includes(one));
    const held = await soap.ask(task, ({ authorizationManager, sessionKey }) => ({
      method: 'HasPrivilegeOnEntity',
      what: `ask for the privileges on ${path}`,
      parameters: { _this: authorizationManager, entity, sessionId: sessionKey, privId },
      shape: many(flag),
    }));
    const lacked = privId.filter((_, index) => held[index] === false);
    return lacked.length > 0 ? `On ${path} the user lacks ${lacked.join(', ')}.` : [];
  });
  return (await Promise.all(faults)).flat();
}
