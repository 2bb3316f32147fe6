import type { Command } from 'commander';

export function addBootCommands(_program: Command): void {}
