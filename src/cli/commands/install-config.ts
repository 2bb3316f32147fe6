import type { Command } from 'commander';

export function addInstallConfigCommands(_program: Command): void {}
