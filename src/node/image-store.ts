import type { Task } from '../base/events.ts';
import { runInline } from '../providers/inline.ts';
import type { Machine } from '../providers/provider.ts';

const architectures: Record<string, string> = { x86_64: 'amd64', aarch64: 'arm64' };

/** A node's images and layers, as they were when it was asked. */
export class ImageStore {
  private constructor(
    readonly machine: Machine,
    /** As images spell it. */
    readonly architecture: string,
    /** The digest of each name's manifest. An image's id is one of its names. */
    private readonly manifests: Map<string, string | undefined>,
    private readonly blobs: Set<string>,
  ) {}

  static async of(machine: Machine, task: Task): Promise<ImageStore> {
    const listing = await runOn(machine, ['list'], `list the images of ${machine.name}`, task);
    const [processor = '', images = '', blobs = ''] = listing.split('\n\n');
    const rows = images.split('\n').map((row) => row.split(/\s+/));
    const manifests = new Map(rows.map(([name = '', _type, digest]) => [name, digest]));
    return new ImageStore(machine, architectures[processor] ?? processor, manifests, new Set(blobs.split('\n')));
  }

  hasImage(id: string): boolean {
    return this.manifests.has(id);
  }

  hasImageAs(id: string, name: string): boolean {
    return this.hasImage(id) && this.manifests.get(name) === this.manifests.get(id);
  }

  hasBlob(digest: string): boolean {
    return this.blobs.has(digest);
  }

  /** The OCI archive may leave out the blobs that the node has. */
  async import(archive: AsyncIterable<Uint8Array>, task: Task): Promise<void> {
    await runOn(this.machine, ['import'], `load images into ${this.machine.name}`, task, archive);
  }

  /** Keeps the kubelet from collecting them. */
  async pin(names: string[], task: Task): Promise<void> {
    await runOn(this.machine, ['pin', ...names], `pin images on ${this.machine.name}`, task);
  }

  async tag(id: string, name: string, task: Task): Promise<void> {
    await runOn(this.machine, ['tag', id, name], `tag ${name} on ${this.machine.name}`, task);
  }
}

function runOn(
  machine: Machine,
  args: string[],
  purpose: string,
  task: Task,
  input?: AsyncIterable<Uint8Array>,
): Promise<string> {
  return runInline(machine, { script: 'node-images.sh', args, input, purpose }, task);
}
