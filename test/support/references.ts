// The two references in docs/ that are made from the code.
import * as z from 'zod';
import { azureMachineSchema, azureSchema } from '../../src/spec/formats/azure.ts';
import { shapeFor } from '../../src/spec/formats/conform.ts';
import { type Fate, fates } from '../../src/spec/formats/vlabs/fates.ts';
import { modelSchema } from '../../src/spec/formats/vlabs/schema.ts';

const generated = 'This page is made from the code; `npx vitest run spec-vlabs -u` writes it again.';

function table(heads: string[], rows: string[][]): string {
  return [heads, heads.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

/** The object that a field holds, alone or as the items of a list or a map. */
function inside(field: z.core.$ZodType): { shape: z.ZodRawShape; mark: string } | undefined {
  const schema = shapeFor(field, {});
  if (schema instanceof z.ZodObject) return { shape: schema.shape, mark: '' };
  const item =
    schema instanceof z.ZodArray ? schema.element : schema instanceof z.ZodRecord ? schema.valueType : undefined;
  return item instanceof z.ZodObject
    ? { shape: item.shape, mark: schema instanceof z.ZodArray ? '[]' : '.*' }
    : undefined;
}

function leavesOf(field: z.core.$ZodType, name: string): string[] {
  const inner = inside(field);
  if (!inner) return [name];
  return Object.entries(inner.shape).flatMap(([key, one]) => leavesOf(one, `${name}${inner.mark}.${key}`));
}

export interface ModelField {
  /** With `[]` for each item of a list, and `*` for each key of a map. */
  path: string;
  /** The section that it is listed under. */
  section: string;
  fate: Fate;
}

/** Every field of an API model that holds a value. One that has no fate is an error. */
export function modelFields(shape: z.ZodRawShape = modelSchema.shape, section = ''): ModelField[] {
  const [own, below]: [ModelField[], ModelField[]] = [[], []];
  for (const [key, field] of Object.entries(shape)) {
    const [path, fate, inner] = [section ? `${section}.${key}` : key, fates.get(field), inside(field)];
    if (fate) own.push(...leavesOf(field, path).map((leaf) => ({ path: leaf, section, fate })));
    else if (inner) below.push(...modelFields(inner.shape, path + inner.mark));
    else throw new Error(`${path} has no fate`);
  }
  return [...own, ...below];
}

export function modelReference(): string {
  const fields = modelFields();
  const sections = [...new Set(fields.map(({ section }) => section))].map((section) => {
    const rows = new Map<string, string[]>();
    for (const { path, fate } of fields.filter((field) => field.section === section)) {
      const key = `${fate.kind} | ${fate.note}`;
      rows.set(key, [...(rows.get(key) ?? []), `\`${section ? path.slice(section.length + 1) : path}\``]);
    }
    const cells = [...rows].map(([fate, names]) => [names.join(', '), fate]);
    const title = section.replace(/^properties\./, '') || 'At the top';
    return `## ${title}\n\n${table(['Field', 'Fate', 'What it becomes, or why not'], cells)}`;
  });
  const introduction = `# The fields of an API model

What slipway does with each field of [aks-engine's API model](api-model.md). A field without effect gets a warning,
unless it is blank or asks for what slipway does anyway. A refused one stops a create, and gets a warning from
\`convert\`, \`plan\` and a rehearsal.

${generated}`;
  return `${[introduction, ...sections].join('\n\n')}\n`;
}

function settingRows(shape: z.ZodRawShape, prefix = ''): string[][] {
  return Object.entries(shape).flatMap(([key, field]) => {
    const [inner, schema] = [inside(field), shapeFor(field, {})];
    const parts = Object.entries(inner?.shape ?? {});
    const isDescribed = ([, part]: (typeof parts)[number]) => z.globalRegistry.get(part)?.description !== undefined;
    const words =
      schema instanceof z.ZodEnum ? schema.options : parts.filter((part) => !isDescribed(part)).map(([name]) => name);
    const listed = words.map((word) => `\`${word}\``).join(', ');
    const meaning = (z.globalRegistry.get(field)?.description ?? '').replace(/\S*<\w+>[^\s,]*[^\s,.]/g, '`$&`');
    const byDefault = z.safeParse(field, undefined).data;
    return [
      [
        `\`${prefix}${key}\``,
        byDefault === undefined || typeof byDefault === 'object' ? '' : `\`${byDefault}\``,
        listed ? `${meaning} ${inner ? 'It has' : 'One of'} ${listed}.` : meaning,
      ],
      ...settingRows(Object.fromEntries(parts.filter(isDescribed)), `${prefix}${key}${inner?.mark}.`),
    ];
  });
}

export function azureReference(): string {
  const of = (shape: z.ZodRawShape) => table(['Field', 'Default', 'Meaning'], settingRows(shape));
  return `# Azure settings

What a [slipway config](config.md) can say about a cluster on Azure or Azure Stack Hub. [azure.yaml](../examples/azure.yaml)
is an example, and \`slipway convert\` shows what an [API model](api-model.md) comes to in these terms.

${generated}

## provider.azure

${of(azureSchema.shape)}

## machine

The control plane and each pool have their own.

${of(azureMachineSchema.shape)}
`;
}
