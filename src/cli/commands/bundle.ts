import type { Command } from 'commander';

export function addBundleCommands(_program: Command): void {}
