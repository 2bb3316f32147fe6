import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { requireInProfile } from '../../src/providers/azure/arm/bodies.ts';
import { commonFields } from '../../src/providers/azure/cloud/fields.ts';
import { apiVersionOf, assumedProfile, profiles } from '../../src/providers/azure/cloud/profiles.ts';
import { resourceNames } from '../../src/providers/azure/resources/names.ts';
import { Place } from '../../src/providers/azure/resources/place.ts';
import { changesFor, offlinePlan } from '../../src/providers/azure/resources/plan.ts';
import { keyOf, needsOf, types } from '../../src/providers/azure/resources/resource.ts';
import { covers, merged } from '../../src/providers/azure/resources/revise.ts';
import { armTemplate } from '../../src/providers/azure/resources/template.ts';
import { wantedResources } from '../../src/providers/azure/resources/wanted.ts';
import { hasSchemaFor, haveSchemas, schemaProblems, templateProblems } from '../support/azure/schemas.ts';
import { checkout } from '../support/user.ts';
import { layoutOf, richLayouts, settingsOf } from './azure-arm-helpers.ts';

const runs = { seed: 1, numRuns: 40 };

function planned(layout) {
  const profile = assumedProfile(layout.azure.cloud);
  const place = new Place({ profile, subscriptionId: 'sub' }, layout);
  const principal = { properties: { principalId: '0b1ec700-0000-4000-8000-000000000004' } };
  return {
    profile,
    place,
    wanted: wantedResources(layout, profile),
    bodyOf: (one) => place.bodyOf(one, () => principal),
  };
}

describe.skipIf(!haveSchemas)("Microsoft's schemas, with objects closed", () => {
  test.each(Object.entries(richLayouts()))('take every request and the template of: %s', (_, layout) => {
    const { profile, wanted, bodyOf } = planned(layout);
    const requests = wanted.map((resource) => {
      const type = types[resource.kind];
      requireInProfile(profile, type, bodyOf(resource));
      const location = resource.kind !== 'role-assignment' && { location: 'here' };
      return { type, apiVersion: apiVersionOf(profile, type), name: resource.name, ...location, ...bodyOf(resource) };
    });
    // The copy has no schema for identities, whose body is a location and tags.
    expect(requests.filter((one) => !hasSchemaFor(one) && one.type !== types.identity)).toEqual([]);
    expect(requests.filter(hasSchemaFor).flatMap((one) => schemaProblems(one))).toEqual([]);
    const { template } = armTemplate(layout);
    expect(templateProblems({ resources: template.resources.filter(hasSchemaFor) })).toEqual([]);
  });

  test.each(profiles)('have every field that $name lets through without a capability', (profile) => {
    for (const [provider, fields] of Object.entries(commonFields)) {
      const versions = [provider, `${provider}/disks`].map((type) => apiVersionOf(profile, type));
      const folders = versions.map((version) => join(checkout, '../shared/corpus/arm-schemas', version));
      const texts = folders.flatMap((folder) =>
        readdirSync(folder)
          .filter((file) => file.toLowerCase().startsWith(provider))
          .map((file) => readFileSync(join(folder, file), 'utf8')),
      );
      expect(fields.filter((field) => !texts.some((text) => text.includes(`"${field}": {`)))).toEqual([]);
    }
  });
});

const pool = fc.record({
  count: fc.integer({ min: 0, max: 4 }),
  set: fc.constantFrom('availabilitySet', 'scaleSet'),
  dataDisks: fc.array(fc.constant({ sizeGB: 4 }), { maxLength: 2 }),
});
const layouts = fc
  .record({
    name: fc.constantFrom('AzureStackCloud', 'AzurePublicCloud'),
    sku: fc.constantFrom(undefined, 'Basic', 'Standard'),
    private: fc.boolean(),
    modern: fc.boolean(),
    count: fc.constantFrom(1, 3, 5),
    pools: fc.dictionary(fc.stringMatching(/^[a-z]{1,12}$/), pool, { maxKeys: 3 }),
  })
  .map(({ name, sku, modern, count, pools, ...more }) => {
    const managed = modern && name === 'AzurePublicCloud';
    const azure = settingsOf({ cloud: { name }, loadBalancer: { sku }, identity: { managed }, ...more });
    return layoutOf(azure, { 'control-plane': { count, zones: managed ? ['1', '2'] : [] }, ...pools });
  });

test('each resource comes after those that it needs, names only parts that exist, and keeps to the profile', () => {
  const holds = (layout) => {
    const { profile, place, wanted, bodyOf } = planned(layout);
    const [made, ids] = [new Set(), new Set()];
    for (const resource of wanted) {
      expect(
        needsOf(resource)
          .map(keyOf)
          .filter((key) => !made.has(key)),
      ).toEqual([]);
      const [id, body] = [place.id(resource.kind, resource.name), bodyOf(resource)];
      made.add(keyOf(resource));
      ids.add(id);
      for (const [type, parts] of Object.entries(body.properties ?? {}))
        for (const part of Array.isArray(parts) ? parts : []) ids.add(`${id}/${type}/${part.name}`);
      expect(
        JSON.stringify(body)
          .match(/\/subscriptions\/sub\/resourceGroups[^"]+/g)
          ?.filter((one) => !ids.has(one)) ?? [],
      ).toEqual([]);
      requireInProfile(profile, types[resource.kind], body);
    }
  };
  fc.assert(fc.property(layouts, holds), runs);
});

test('whatever part of a cluster exists, the plan is to make just the rest', () => {
  const holds = (layout, coins) => {
    const { place, wanted, bodyOf } = planned(layout);
    const there = wanted.filter(() => coins.next().value);
    const shouted = (resource) =>
      JSON.parse(JSON.stringify(bodyOf(resource)).replaceAll('/resourceGroups/demo', '/resourcegroups/DEMO'));
    const existing = new Map(there.map((resource) => [keyOf(resource), shouted(resource)]));
    const changes = changesFor(place, wanted, { group: {}, read: (named) => existing.get(keyOf(named)) });
    const missing = wanted.filter((resource) => !there.includes(resource));
    expect(changes).toEqual(missing.map(({ kind, name }) => ({ action: 'create', type: kind, name })));
  };
  fc.assert(fc.property(layouts, fc.infiniteStream(fc.boolean()), holds), runs);
});

test("a merge has all that is wanted, loses none of another's items, and is done at once", () => {
  const item = fc.record({
    name: fc.constantFrom(...'abcdeAB'),
    properties: fc.dictionary(fc.constantFrom('x', 'y'), fc.nat(2)),
  });
  const rules = fc.uniqueArray(item, { selector: ({ name }) => name.toLowerCase() });
  const holds = (existing, wanted) => {
    const result = merged(existing, wanted);
    const isWanted = ({ name }) => wanted.some((one) => one.name.toLowerCase() === name.toLowerCase());
    expect(covers(result, wanted)).toBe(true);
    expect(result.filter((one) => !isWanted(one))).toEqual(existing.filter((one) => !isWanted(one)));
    expect(result.filter(isWanted)).toHaveLength(wanted.length);
    expect(merged(result, wanted)).toEqual(result);
  };
  fc.assert(fc.property(rules, rules, holds), { seed: 1 });
});

test("users' text is never an expression in a template, and user data is only a secure parameter", () => {
  const text = fc.string({ unit: fc.constantFrom(...`[]'a(), `), minLength: 1 });
  const asArmReads = (value) => {
    if (!/^\[.*\]$/.test(value)) return value;
    expect(value).toMatch(/^\[\[/);
    return value.slice(1);
  };
  const holds = (name, value) => {
    const layout = layoutOf(settingsOf({ tags: { [name]: value } }), {
      'control-plane': { count: 1, userData: 'the token' },
    });
    const { template, parameters } = armTemplate(layout);
    const tags = Object.entries(template.resources[0].tags).map((pair) => pair.map(asArmReads));
    expect(tags).toContainEqual([name, value]);
    expect(JSON.stringify(template)).not.toContain(btoa('the token'));
    expect([template.parameters.userData1.type, parameters.parameters.userData1.value]).toEqual([
      'securestring',
      btoa('the token'),
    ]);
  };
  fc.assert(fc.property(text, text, holds), {
    ...runs,
    examples: [
      ['[a]', "[a('')]"],
      ['[[a]', '[a] b'],
    ],
  });
});

test('what a cloud cannot take is refused before any call', () => {
  const hub = settingsOf({ cloud: { name: 'AzureStackCloud' }, identity: { managed: true } });
  expect(() => offlinePlan(layoutOf(hub, { 'control-plane': { count: 1, zones: ['1'] } }))).toThrow(
    'lacks:\n  zones, for machine.zones of control-plane\n  managedIdentity, for provider.azure.identity.managed',
  );
  const withData = (bytes) => layoutOf(settingsOf(), { 'control-plane': { count: 1, userData: Buffer.alloc(bytes) } });
  expect(offlinePlan(withData(65_535))).toContainEqual({
    action: 'create',
    type: 'machine',
    name: 'demo-control-plane1',
  });
  expect(() => offlinePlan(withData(65_536))).toThrow('65536 bytes');
  const crowd = layoutOf(settingsOf(), { 'control-plane': { count: 1 }, worker: { count: 400 } });
  expect(() => armTemplate(crowd)).toThrow(/resources, and Azure takes 800/);
});

test("long names leave room for an instance's number, and stay apart", () => {
  const { scaleSet } = resourceNames(settingsOf({ dnsPrefix: 'a'.repeat(45) }));
  const [one, other] = ['poolnumber01', 'poolnumber02'].map(scaleSet);
  expect([one.length + 6, one === other]).toEqual([63, false]);
});
