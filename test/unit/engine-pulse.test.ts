import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { EngineClient } from '../../src/providers/container/client.ts';
import { docker } from '../../src/providers/container/docker.ts';
import { podman } from '../../src/providers/container/podman.ts';
import { useScratch } from './spec-helpers.ts';

vi.mock('node:timers/promises', async (original) => {
  const timers = await original();
  return { ...timers, setTimeout: (_ms, ...rest) => timers.setTimeout(50, ...rest) };
});

const scratch = useScratch();

test.each([
  ['docker', docker, ['import', 'version']],
  ['podman', podman, ['import']],
])('a slow import is left to end, and only a daemon is asked meanwhile: %s', async (name, dialect, calls) => {
  const folder = scratch.path(name);
  mkdirSync(folder);
  const client = '#!/bin/sh\necho "$1" >>"$0.calls"\n[ "$1" = version ] || { sleep 1; echo imported; }\n';
  writeFileSync(`${folder}/${name}`, client, { mode: 0o755 });
  const engine = new EngineClient(dialect, { PATH: `${folder}:${process.env.PATH}` });
  expect(await engine.run(['import'], {})).toBe('imported\n');
  const called = readFileSync(`${folder}/${name}.calls`, 'utf8').trim().split('\n');
  expect([...new Set(called)].sort()).toEqual(calls);
});
