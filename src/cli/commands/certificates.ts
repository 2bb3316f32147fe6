import type { Command } from 'commander';

export function addCertificateCommands(_program: Command): void {}
