// Holds slipway's ARM templates to two checks that it did not write: bicep's types and Microsoft's schemas.
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { requireInProfile } from '../../src/providers/azure/arm/bodies.ts';
import { assumedProfile } from '../../src/providers/azure/cloud/profiles.ts';
import { layoutOf } from '../../src/providers/azure/layout.ts';
import { Place } from '../../src/providers/azure/resources/place.ts';
import { types } from '../../src/providers/azure/resources/resource.ts';
import { armTemplate } from '../../src/providers/azure/resources/template.ts';
import { wantedResources } from '../../src/providers/azure/resources/wanted.ts';
import { azureSettings } from '../../src/spec/azure.ts';
import { loadSpec } from '../../src/spec/load.ts';
import { hasSchemaFor, haveSchemas, templateProblems } from '../support/azure/schemas.ts';
import { attempt, checkout, run } from '../support/user.ts';
import { richLayouts } from '../unit/azure-arm-helpers.ts';

const folder = mkdtempSync(join(tmpdir(), 'slipway-templates-'));
afterAll(() => rmSync(folder, { recursive: true }));
beforeAll(() => run([join(checkout, 'scripts/tools.sh'), 'bicep']));

/** bicep takes a wrong type for a warning, and exits with 0. */
async function bicepFindings(template) {
  const prefix = join(checkout, '.tools/bicep');
  const env = {
    ...{ PATH: `${prefix}/bin:${process.env.PATH}`, HOME: folder, CONDA_PREFIX: prefix },
    ...{ DOTNET_ROOT: `${prefix}/lib/dotnet`, DOTNET_SYSTEM_GLOBALIZATION_INVARIANT: '1' },
  };
  writeFileSync(join(folder, 'template.json'), JSON.stringify(template));
  const findings = [];
  for (const args of ['decompile template.json --force', 'build template.bicep --no-restore --outfile built.json']) {
    const { code, stderr } = await attempt(['bicep', ...args.split(' ')], { env, cwd: folder });
    findings.push(...(stderr.match(/BCP\d+.*/g) ?? []), ...(code === 0 ? [] : [stderr]));
  }
  return [...new Set(findings)];
}

test.each(Object.entries(richLayouts()))('bicep has no type warning for: %s', async (_, layout) => {
  expect(await bicepFindings(armTemplate(layout).template)).toEqual([]);
});

test.each([
  ['hub', 'deleteOption'],
  ['public', 'deleteOptoin'],
])('bicep would see a wrong field on %s', async (cloud, field) => {
  const { template } = armTemplate(richLayouts()[cloud]);
  template.resources.find(({ type }) => type === types.machine).properties.storageProfile.osDisk[field] = 'Delete';
  expect(await bicepFindings(template)).toEqual([expect.stringContaining(field)]);
});

const corpus = join(checkout, '../shared/corpus/vlabs');

test.skipIf(!haveSchemas || !existsSync(corpus))(
  "the templates of aks-engine's examples pass the schemas",
  async () => {
    const names = readdirSync(corpus).filter((name) => name.endsWith('.json'));
    expect(names).not.toEqual([]);
    for (const name of names) {
      const file = join(corpus, name);
      const portal = readFileSync(file, 'utf8').includes('portalURL')
        ? ['customCloudProfile.portalURL=https://portal.local.hub.test/']
        : [];
      const overrides = { set: ['masterProfile.dnsPrefix=demo', ...portal] };
      const { spec } = await loadSpec(
        { file },
        { checkVersion: false, tolerates: ['refused-field', 'windows-pool'], overrides },
      );
      const layout = layoutOf({ owner: 'owner', azure: azureSettings(spec) }, spec);
      const { resources } = armTemplate(layout).template;
      expect(templateProblems({ resources: resources.filter(hasSchemaFor) }), name).toEqual([]);
      const profile = assumedProfile(layout.azure.cloud);
      const place = new Place({ profile, subscriptionId: 'sub' }, layout);
      for (const one of wantedResources(layout, profile))
        requireInProfile(
          profile,
          types[one.kind],
          place.bodyOf(one, () => undefined),
        );
    }
  },
);
