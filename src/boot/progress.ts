import * as z from 'zod';
import { stateFolder } from '../assets/boot/plan.ts';
import { StoredFormat } from '../base/stored.ts';

const milestones = ['founded', 'relieved', 'left', 'done'] as const;
type Milestone = (typeof milestones)[number];

const schema = z.object({
  reached: z.array(z.enum(milestones)),
  /** Chosen once, as the node's certificates hold them. */
  identity: z.object({ name: z.string(), ipv4: z.string(), ipv6: z.string().optional() }).optional(),
  /** The addresses of the control planes that relieve the bootstrap machine. */
  successors: z.array(z.string()).optional(),
});
type Notes = z.infer<typeof schema>;

export type Identity = NonNullable<Notes['identity']>;

export const bootProgressFormat = new StoredFormat(1, schema);

const file = bootProgressFormat.fileAt(
  `${stateFolder}/boot-progress.json`,
  'Boot the machine again from a clean disk.',
);

/** How far this machine has come, so that a restart or a reboot repeats nothing that would undo later work. */
export class Progress {
  private constructor(public notes: Notes) {}

  static async load(): Promise<Progress> {
    return new Progress((await file.read()) ?? { reached: [] });
  }

  has(milestone: Milestone): boolean {
    return this.notes.reached.includes(milestone);
  }

  reach(milestone: Milestone, more: Partial<Notes> = {}): Promise<void> {
    return this.note({ ...more, reached: [...this.notes.reached, milestone] });
  }

  note(more: Partial<Notes>): Promise<void> {
    this.notes = { ...this.notes, ...more };
    return file.write(this.notes);
  }
}
