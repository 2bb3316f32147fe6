import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { clusterJsonSchema } from '../../src/spec/json-schema.ts';
import { inspectConfig } from '../../src/spec/load.ts';

const root = fileURLToPath(new URL('../..', import.meta.url));

/** Every field at any depth of a JSON Schema. */
function fieldsIn(schema: unknown): [string, object][] {
  if (typeof schema !== 'object' || schema === null) return [];
  const own = 'properties' in schema ? Object.entries(schema.properties as Record<string, object>) : [];
  return [...own, ...Object.values(schema).flatMap(fieldsIn)];
}

test('the published JSON Schema is current (refresh it with vitest -u)', async () => {
  const text = `${JSON.stringify(clusterJsonSchema(), null, 2)}\n`;
  await expect(text).toMatchFileSnapshot(join(root, 'schema/cluster.v1.json'));
});

test('every field has a description and is in the reference', () => {
  const reference = readFileSync(join(root, 'docs/config.md'), 'utf8');
  for (const [name, field] of fieldsIn(clusterJsonSchema())) {
    expect(field, name).toHaveProperty('description');
    expect(reference, name).toMatch(new RegExp(`[\`.]${name.replace('$', '\\$')}[\`.[]`));
  }
});

test.each(readdirSync(join(root, 'examples')).filter((name) => name.endsWith('.yaml')))(
  'examples/%s has no problems',
  async (name) => {
    expect((await inspectConfig({ file: join(root, 'examples', name) })).problems).toEqual([]);
  },
);
