import type { Command } from 'commander';

export function addPowerCommands(_program: Command): void {}
