import type { Command } from 'commander';

export function addStageCommands(_program: Command): void {}
