import * as z from 'zod';
import { SlipwayError } from '../../base/errors.ts';
import type { GoogleCall } from './api/client.ts';
import { read } from './api/compute.ts';
import { refusalIn } from './api/errors.ts';
import type { Placed } from './layout.ts';
import { lastPart, type Place } from './place.ts';
import { type Hardware, type Quotas, quotasShape } from './quota.ts';

const regionShape = z.object({ zones: z.array(z.string()), quotas: quotasShape });
const typeShape = z.object({
  guestCpus: z.number(),
  architecture: z.string().optional(),
  accelerators: z.array(z.object({ guestAcceleratorType: z.string(), guestAcceleratorCount: z.number() })).default([]),
});
const acceleratorShape = z.object({ maximumCardsPerInstance: z.number().optional() });
const imageShape = z.object({
  status: z.string().default('READY'),
  architecture: z.string().optional(),
  diskSizeGb: z.coerce.number().default(0),
  deprecated: z.object({ state: z.string().optional() }).optional(),
});

const architectures: Record<string, string> = { X86_64: 'amd64', ARM64: 'arm64' };

export interface Region {
  /** In order, with those for special purposes, whose names are longer, last. */
  zones: string[];
  quotas: Quotas;
}

export async function readRegion({ region, gcp }: Place, call: GoogleCall): Promise<Region> {
  const found = await read(region, regionShape, call).catch(noneIfInvalid);
  const zones = found?.zones.map(lastPart).sort((a, b) => a.length - b.length || a.localeCompare(b));
  if (found && zones) return { zones, quotas: found.quotas };
  throw new SlipwayError('cloud-lacks', `There is no project ${gcp.project} with a region ${gcp.region}.`, {
    kind: 'infrastructure',
    hint: "Check provider.gcp.project, which is the project's ID and not its name, and provider.gcp.region.",
  });
}

/** Google calls some names that it does not know invalid. */
function noneIfInvalid(error: unknown): undefined {
  if (refusalIn(error)?.status !== 400) throw error;
}

/** What a region offers. Each thing is asked for once. */
export class Catalogue {
  private readonly asked = new Map<string, Promise<unknown>>();

  constructor(
    private readonly place: Place,
    private readonly zones: readonly string[],
    private readonly call: GoogleCall,
  ) {}

  async hardwareOf({ zone, machine }: Placed): Promise<Hardware | undefined> {
    const type = await this.inZone(zone, `machineTypes/${machine.type}`, typeShape);
    const own = type?.accelerators.map((one) => ({ type: one.guestAcceleratorType, count: one.guestAcceleratorCount }));
    return type && { cpus: type.guestCpus, gpus: own?.length ? own : machine.accelerators };
  }

  /** Why the machine could not be made. */
  async faultsOf(node: Placed, architecture: string): Promise<string[]> {
    const { zone, machine } = node;
    if (!this.zones.includes(zone))
      return [`${this.place.gcp.region} has no zone ${zone}, only ${this.zones.join(', ')}.`];
    const faults = await this.imageFaults(node, architecture);
    const offered = async <T>(what: string, path: string, shape: z.ZodType<T>): Promise<T | undefined> => {
      const found = await this.inZone(zone, path, shape);
      if (found) return found;
      const others = await Promise.all(
        this.zones.map(async (one) => ((await this.inZone(one, path, shape)) ? one : [])),
      );
      const elsewhere = others.flat().join(', ') || `no zone of ${this.place.gcp.region}`;
      faults.push(`${zone} does not offer the ${what} ${lastPart(path)}. It is offered in ${elsewhere}.`);
      return undefined;
    };
    const type = await offered('machine type', `machineTypes/${machine.type}`, typeShape);
    faults.push(...misfit(`The machine type ${machine.type}`, type?.architecture, architecture));
    await offered('disk type', `diskTypes/${machine.osDisk.type}`, z.object({}));
    for (const { type, count } of machine.accelerators) {
      const most = (await offered('GPU', `acceleratorTypes/${type}`, acceleratorShape))?.maximumCardsPerInstance;
      if (most !== undefined && count > most) faults.push(`A machine takes at most ${most} of ${type}, not ${count}.`);
    }
    return faults;
  }

  private async imageFaults({ image, machine, pool }: Placed, architecture: string): Promise<string[]> {
    const found = await this.read(image, imageShape);
    if (!found) return [`There is no image ${image}.`];
    const { sizeGB } = machine.osDisk;
    const state = /^(OBSOLETE|DELETED)$/.exec(found.deprecated?.state ?? '')?.[0] ?? found.status;
    return [
      ...(state === 'READY' ? [] : [`The image ${image} is ${state.toLowerCase()}.`]),
      ...misfit(`The image ${image}`, found.architecture, architecture),
      ...(found.diskSizeGb > sizeGB
        ? [`The image ${image} needs ${found.diskSizeGb} GB, but the osDisk of ${pool} has ${sizeGB}.`]
        : []),
    ];
  }

  private async inZone<T>(zone: string, path: string, shape: z.ZodType<T>): Promise<T | undefined> {
    return this.zones.includes(zone) ? this.read(`${this.place.zone(zone)}/${path}`, shape) : undefined;
  }

  private read<T>(path: string, shape: z.ZodType<T>): Promise<T | undefined> {
    if (!this.asked.has(path)) this.asked.set(path, read(path, shape, this.call).catch(noneIfInvalid));
    return this.asked.get(path) as Promise<T | undefined>;
  }
}

function misfit(what: string, said: string | undefined, wanted: string): string[] {
  const has = architectures[said ?? ''];
  return has && has !== wanted ? [`${what} is ${has}, but the cluster's architecture is ${wanted}.`] : [];
}
