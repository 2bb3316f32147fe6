import type { JsonObject } from '../../../base/json.ts';
import { fieldAt } from '../../assignments.ts';
import type { Finding, Path } from '../../findings.ts';
import { conform, type Salvage } from '../conform.ts';
import { respell } from '../respell.ts';
import { noticeFates } from './fates.ts';
import { type Model, modelSchema } from './schema.ts';

/** The model in one spelling, with a finding for each field that is wrong, without effect or refused. */
export function readModel(written: JsonObject): Salvage<Model> {
  const spelled = respell(modelSchema, written);
  const salvage = conform(modelSchema, spelled.document);
  const { value } = salvage;
  // An empty section counts as one that is there, and this one says by itself that the cloud is a Hub.
  if (fieldAt(written, 'properties', 'customCloudProfile') === null) delete value.properties?.customCloudProfile;
  const inSpelled = [...salvage.findings, ...noticeFates(modelSchema, spelled.document)];
  return {
    value,
    findings: [...spelled.findings, ...inSpelled.map((one): Finding => ({ ...one, path: spelled.origin(one.path) }))],
    origin: (path: Path): Path => spelled.origin(salvage.origin(path)),
    trusts: salvage.trusts,
  };
}
