import type { Command } from 'commander';

export function addUpgradeCommands(_program: Command): void {}
