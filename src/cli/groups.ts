import type { Command } from 'commander';

const groups = {
  create: 'Create a cluster, a stage on the way to one, or a bundle',
  delete: 'Delete a cluster',
  destroy: 'Destroy the bootstrap machine, or a cluster',
  replace: 'Give nodes new machines',
  reboot: 'Drain and reboot nodes',
};

/** A verb whose subcommands come from several files. */
export function commandGroup(program: Command, verb: keyof typeof groups): Command {
  return program.commands.find((other) => other.name() === verb) ?? program.command(verb).description(groups[verb]);
}
