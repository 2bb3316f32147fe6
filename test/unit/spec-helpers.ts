import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll } from 'vitest';
import type { Problem } from '../../src/base/errors.ts';

export const header = 'apiVersion: slipway/v1\nkind: Cluster\n';

export interface Scratch {
  path(name: string): string;
  /** Gives the path of the file. */
  write(content: string | Uint8Array, name?: string): Promise<string>;
}

/** A folder that lasts as long as the test file. */
export function useScratch(): Scratch {
  let folder = '';
  beforeAll(async () => {
    folder = await mkdtemp(join(tmpdir(), 'slipway-spec-'));
  });
  afterAll(() => rm(folder, { recursive: true, force: true }));
  return {
    path: (name) => join(folder, name),
    async write(content, name = 'cluster.yaml') {
      await writeFile(join(folder, name), content);
      return join(folder, name);
    },
  };
}

/** `line:column code path` for each problem. */
export function placed(problems: readonly Problem[]): string[] {
  return problems.map(({ line, column, code, path }) => `${line}:${column} ${code} ${path}`.trim());
}
