import { SlipwayError } from '../../base/errors.ts';
import { defaultModel } from '../../operations/aks-engine/default-model.ts';
import type { VersionInfo } from '../../operations/api.ts';
import { compareVersions, minorOf } from '../../spec/versions.ts';
import { showing } from '../operation.ts';
import { printResult, table } from '../output.ts';
import { ownVersion } from '../version.ts';

export interface ListingFlags {
  output?: 'human' | 'json';
  version?: string;
}

function print({ output }: ListingFlags, result: unknown, asText: () => string): void {
  printResult({ output: output === 'human' ? 'text' : 'json' }, result, asText);
}

export function showDefaultModel(): void {
  print({}, defaultModel, () => '');
}

/** In aks-engine's three fields, which scripts parse. */
export function showVersion(flags: ListingFlags): void {
  const info = { GitTag: `slipway-${ownVersion()}`, GitCommit: 'unset', GitTreeState: 'unset' };
  print(flags, info, () => `Version: ${info.GitTag}\nGitCommit: ${info.GitCommit}\nGitTreeState: ${info.GitTreeState}`);
}

/** An upgrade may go to any later one, as it passes through the minors between by itself. */
export async function getVersions(flags: ListingFlags): Promise<void> {
  const { listVersions } = await import('../../operations/fetch.ts');
  const all = (await showing({ progress: 'none' }, listVersions)).toReversed();
  const chosen = all.filter(({ version }) => !flags.version || [version, minorOf(version)].includes(flags.version));
  if (flags.version && chosen.length === 0) {
    const hint = 'Leave out --version to see those that can.';
    throw new SlipwayError('version-unavailable', `Kubernetes ${flags.version} cannot be had.`, {
      kind: 'usage',
      hint,
    });
  }
  const after = (from: string): VersionInfo[] => all.filter(({ version }) => compareVersions(version, from) > 0);
  const profile = ({ version }: VersionInfo): object => ({
    orchestratorType: 'Kubernetes',
    orchestratorVersion: version,
  });
  const orchestrators = chosen.map((info) => ({
    ...profile(info),
    ...(info.default && { default: true }),
    ...(after(info.version).length > 0 && { upgrades: after(info.version).map(profile) }),
  }));
  const upgradesOf = (from: string): string[] => after(from).map(({ version }) => version);
  const rows = chosen.toReversed().map(({ version }) => [version, upgradesOf(version).join(', ')]);
  print(flags, { orchestrators }, () => table(['Version', 'Upgrades'], rows));
}
