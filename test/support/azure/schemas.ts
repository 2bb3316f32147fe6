// Microsoft's schemas for ARM resources, with their objects closed: as published, they let a misspelt field through.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import Ajv from 'ajv-draft-04';
import { checkout } from '../user.ts';

/** A copy of Azure/azure-resource-manager-schemas. It lies beside the checkout, if anywhere. */
const folder = join(checkout, '../shared/corpus/arm-schemas');
export const haveSchemas = existsSync(folder);

const ajv = new Ajv({
  ...{ strict: false, validateSchema: false, unicodeRegExp: false, validateFormats: false },
  ...{ allErrors: true, verbose: true, inlineRefs: false, code: { optimize: false } },
});
const typesByVersion = new Map();
const isExpression = (value) => typeof value === 'string' && /^\[(?!\[).*\]$/s.test(value);

function close(key, schema) {
  // The list of sizes is that of the schema's day.
  if (key === 'vmSize') return { type: 'string' };
  if (schema?.oneOf?.at(-1).$ref?.endsWith('/expression')) {
    return schema.oneOf.length === 2 ? schema.oneOf[0] : { oneOf: schema.oneOf.slice(0, -1) };
  }
  const hasFields = schema?.type === 'object' && Object.keys(schema.properties ?? {}).length > 0;
  return hasFields ? { additionalProperties: false, ...schema } : schema;
}

function typesOf(apiVersion) {
  if (typesByVersion.has(apiVersion)) return typesByVersion.get(apiVersion);
  const types = new Map();
  const path = join(folder, String(apiVersion));
  const files = existsSync(path) ? readdirSync(path) : [];
  for (const file of files.filter((name) => name.startsWith('Microsoft.'))) {
    const schema = JSON.parse(readFileSync(join(path, file), 'utf8'), close);
    for (const [name, { properties }] of Object.entries(schema.resourceDefinitions)) {
      delete properties.resources;
      if (file.includes('Extensions')) continue;
      const [type] = properties.type.enum;
      types.set(type.toLowerCase(), { type, ref: `${schema.id}/resourceDefinitions/${name}` });
    }
    ajv.addSchema(schema);
  }
  return typesByVersion.set(apiVersion, types).get(apiVersion);
}

export const hasSchemaFor = ({ type, apiVersion }) => typesOf(apiVersion).has(type.toLowerCase());

/**
 * What is wrong with `{ type, apiVersion, name, ...body }`, a line for each fault. `partial` is for a PATCH, which may
 * leave out anything, and `expressions` for a template, where one may stand for any value.
 */
export function schemaProblems(resource, { partial = false, expressions = false } = {}) {
  const known = typesOf(resource.apiVersion).get(resource.type.toLowerCase());
  if (!known) return [`${resource.type} has no schema at ${resource.apiVersion}`];
  const validate = ajv.getSchema(known.ref);
  validate({ ...resource, type: known.type });
  return (validate.errors ?? [])
    .filter(({ keyword, data }) => !(partial && keyword === 'required') && !(expressions && isExpression(data)))
    .map(({ instancePath, message, params }) =>
      [resource.name + instancePath, message, params.additionalProperty ?? params.allowedValues].join(' ').trim(),
    );
}

/** A template's resource, without what is said to the deployment and not to the resource's provider. */
export const withoutEnvelope = ({ dependsOn, comments, condition, scope, ...resource }) => resource;

export const templateProblems = (template) =>
  template.resources.flatMap((resource) => schemaProblems(withoutEnvelope(resource), { expressions: true }));
