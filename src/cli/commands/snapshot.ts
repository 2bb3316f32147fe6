import type { Command } from 'commander';

export function addSnapshotCommands(_program: Command): void {}
