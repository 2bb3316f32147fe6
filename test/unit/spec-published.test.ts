import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import Ajv from 'ajv';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { clusterJsonSchema } from '../../src/spec/json-schema.ts';

const root = fileURLToPath(new URL('../..', import.meta.url));

/** Every field at any depth of a JSON Schema. */
function fieldsIn(schema: unknown): [string, object][] {
  if (typeof schema !== 'object' || schema === null) return [];
  const own = 'properties' in schema ? Object.entries(schema.properties as Record<string, object>) : [];
  return [...own, ...Object.values(schema).flatMap(fieldsIn)];
}

test('the published JSON Schema is current (npm run docs writes it)', async () => {
  const text = `${JSON.stringify(clusterJsonSchema(), null, 2)}\n`;
  await expect(text).toMatchFileSnapshot(join(root, 'schema/cluster.v1.json'));
});

test('every field has a description', () => {
  const { properties, definitions } = clusterJsonSchema();
  const bare = fieldsIn({ properties, definitions }).filter(([, field]) => !('description' in field));
  expect(bare.map(([name]) => name)).toEqual([]);
});

const isValid = new Ajv({ strictTypes: false }).compile(clusterJsonSchema());

test.each([
  [{ provider: { aws: { regoin: 'eu-west-1' } } }, false],
  [{ provider: { baremetal: { hosts: [{ name: 'a', bootMACAddress: 'm', bmc: { adress: 'b' } }] } } }, false],
  [{ provider: 'gcp', pools: [{ machine: { cpus: 2 } }] }, false],
  [{ provider: { vsphere: {} }, controlPlane: { machine: { type: 'm6i.large' } } }, false],
  [{ provider: { vsphere: {} }, controlPlane: { machine: { cpus: 2 } } }, true],
  [{ provider: { vsphere: { vCenter: 'v', publish: 'External' } }, pools: [{ machine: { any: 1 } }] }, true],
])('the schema says of %j: %s', (fields, expected) => {
  expect(isValid({ apiVersion: 'slipway/v1', kind: 'Cluster', ...fields })).toBe(expected);
});

test.each(readdirSync(join(root, 'examples')).filter((name) => name.endsWith('.yaml')))(
  'examples/%s fits the schema',
  async (name) => {
    const file = join(root, 'examples', name);
    expect(isValid(parse(readFileSync(file, 'utf8'), { merge: true })), JSON.stringify(isValid.errors)).toBe(true);
  },
);
