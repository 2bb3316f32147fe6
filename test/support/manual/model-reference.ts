import * as z from 'zod';
import { shapeFor } from '../../../src/spec/formats/conform.ts';
import { type Fate, fates } from '../../../src/spec/formats/vlabs/fates.ts';
import { modelSchema } from '../../../src/spec/formats/vlabs/schema.ts';
import { generated, page, table } from './markdown.ts';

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
  return page(introduction, ...sections);
}
