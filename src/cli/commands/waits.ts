import type { Command } from 'commander';

export function addWaitCommands(_program: Command): void {}
