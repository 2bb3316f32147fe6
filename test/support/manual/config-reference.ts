import { isDeepStrictEqual } from 'node:util';
import { clusterJsonSchema } from '../../../src/spec/json-schema.ts';
import { anchorOf, code, generated, page, sentence, table } from './markdown.ts';

type Fields = Record<string, Schema>;

interface Schema {
  type?: string | string[];
  description?: string;
  default?: unknown;
  const?: unknown;
  enum?: unknown[];
  anyOf?: Schema[];
  items?: Schema;
  properties?: Fields;
  required?: string[];
  definitions?: Fields;
}

const providerPages: Record<string, [title: string, page: string]> = {
  ssh: ['your own hosts', 'ssh.md'],
  aws: ['AWS', 'aws.md'],
  azure: ['Azure', 'azure.md'],
  gcp: ['Google Cloud', 'gcp.md'],
  vsphere: ['vSphere', 'vsphere-settings.md'],
  baremetal: ['bare metal', 'baremetal-settings.md'],
};

const typeWords: Record<string, string> = {
  string: 'text',
  integer: 'number',
  number: 'number',
  boolean: '`true`, `false`',
  object: 'map',
};

const formsOf = (schema: Schema): Schema[] => schema.anyOf?.flatMap(formsOf) ?? [schema];

function takenBy(schema: Schema): string {
  const words = formsOf(schema).flatMap(({ type = [], items, ...form }) => {
    if (items) return takenBy(items) ? `list (${takenBy(items)})` : 'list';
    const values = form.const === undefined ? form.enum : [form.const];
    return values?.map(code) ?? [type].flat().flatMap((one) => typeWords[one] ?? []);
  });
  return [...new Set(words)].join(', ');
}

/** The map with named fields that a field holds, alone or as the items of a list. */
function mapIn(schema: Schema, mark = ''): { map: Schema; mark: string } | undefined {
  for (const form of formsOf(schema)) {
    const found = form.items ? mapIn(form.items, `${mark}[]`) : { map: form, mark };
    if (Object.keys(found?.map.properties ?? {}).length > 0) return found;
  }
  return undefined;
}

function defaultOf({ default: value }: Schema): string {
  const values = [value ?? []].flat().filter((one) => typeof one !== 'object' && one !== '');
  return values.map(code).join(', ');
}

/** `elsewhere` has the headings of the fields whose insides have a section of their own. */
function rowsOf(
  { properties = {}, required = [] }: Schema,
  elsewhere: Record<string, string> = {},
  prefix = '',
): string[][] {
  return Object.entries(properties).flatMap(([name, field]) => {
    const [inner, section] = [mapIn(field), elsewhere[name]];
    const parts = Object.entries(inner?.map.properties ?? {});
    const isRepeat = parts.length > 0 && parts.every(([key, part]) => isDeepStrictEqual(part, properties[key]));
    const meaning = [
      sentence(field.description ?? ''),
      section && `See [${section}](#${anchorOf(section)}).`,
      isRepeat && `It has ${parts.map(([key]) => code(key)).join(', ')}.`,
    ];
    const byDefault = required.includes(name) ? 'required' : defaultOf(field);
    return [
      [code(prefix + name), takenBy(field), byDefault, meaning.filter(Boolean).join(' ')],
      ...(inner && !section && !isRepeat ? rowsOf(inner.map, {}, `${prefix}${name}${inner.mark}.`) : []),
    ];
  });
}

const tableOf = (rows: string[][]): string => table(['Field', 'Takes', 'Default', 'Meaning'], rows);

function fieldsOf(schema: Schema | undefined): Schema {
  const inner = schema && mapIn(schema);
  if (!inner) throw new Error('The schema lacks a map that the reference has a section for');
  return inner.map;
}

function providerSections(provider: Schema, definitions: Fields): string[] {
  const withSettings = Object.entries(provider.properties ?? {}).filter(([, settings]) => mapIn(settings));
  return withSettings.flatMap(([name, settings]) => {
    const [title, more] = providerPages[name] ?? [];
    if (!title) throw new Error(`The provider ${name} has no page`);
    const machine = definitions[`${name}Machine`];
    return [
      `## provider.${name}`,
      `For a cluster on [${title}](${more}).`,
      tableOf(rowsOf(fieldsOf(settings))),
      ...(machine ? [`### machine on ${title}`, tableOf(rowsOf(machine))] : []),
    ];
  });
}

export function configReference(): string {
  const schema: Schema = clusterJsonSchema();
  const { provider, controlPlane, pools, networking } = schema.properties ?? {};
  const [ofControlPlane, ofPools] = [rowsOf(fieldsOf(controlPlane)), rowsOf(fieldsOf(pools))];
  const isCommon = (row: string[]) =>
    [ofControlPlane, ofPools].every((rows) => rows.some((one) => isDeepStrictEqual(one, row)));
  const own = (prefix: string, rows: string[][]) =>
    rows.filter((row) => !isCommon(row)).map(([name = '', ...rest]) => [name.replace('`', `\`${prefix}`), ...rest]);
  const providers = providerSections(fieldsOf(provider), schema.definitions ?? {});
  const links = providers
    .flatMap((block) => /^## (.*)/.exec(block)?.[1] ?? [])
    .map((name) => `[${name}](#${anchorOf(name)})`);
  return page(
    '# Config reference',
    'Every field of a slipway config, as the [JSON Schema](../schema/cluster.v1.json) has it. [The config file](config.md) has examples,\nand the rules that hold between fields.',
    generated,
    '## Cluster',
    tableOf(
      rowsOf(schema, {
        provider: 'Providers',
        controlPlane: 'Node groups',
        pools: 'Node groups',
        networking: 'Networking',
      }),
    ),
    '## Node groups',
    tableOf([...own('controlPlane.', ofControlPlane), ...own('pools[].', ofPools)]),
    'The control plane and each pool also have these.',
    tableOf(ofPools.filter(isCommon)),
    '## Networking',
    tableOf(rowsOf(fieldsOf(networking))),
    '## Providers',
    `\`provider\` is a name, or a map whose one key is the name and holds its settings. These have settings: ${links.join(', ')}.`,
    ...providers,
  );
}
