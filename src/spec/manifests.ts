import { type Problem, SlipwayError } from '../base/errors.ts';
import { isJsonObject, type Json, type JsonObject } from '../base/json.ts';
import { errorAt, type Finding, type Path, toProblem, Unreadable } from './findings.ts';
import { parseDocuments } from './input/document.ts';
import { maxManifestBytes } from './input/limits.ts';
import { readText } from './input/text.ts';
import type { ClusterSpec } from './spec.ts';

/** The objects of every file and inline entry, in order. */
export async function readManifests(manifests: Readonly<ClusterSpec['manifests']>): Promise<JsonObject[]> {
  const lists: JsonObject[][] = [];
  for (const [index, entry] of manifests.entries()) {
    if (typeof entry === 'string') {
      const text = await readText(entry, maxManifestBytes).catch((error: unknown) => rethrow(error, entry));
      lists.push(parseManifests(text, entry));
    } else {
      const findings: Finding[] = [];
      lists.push(objectsIn(entry, ['manifests', index], findings));
      if (findings.length > 0) throw invalid(findings.map((finding) => toProblem(finding)));
    }
  }
  return lists.flat();
}

/** Reads YAML documents or JSON as Kubernetes does. Lists are flattened and empty documents skipped. */
export function parseManifests(text: string, fileName: string): JsonObject[] {
  try {
    const problems: Problem[] = [];
    const objects = parseDocuments(text, () => true).flatMap(({ value, findings, locate }) => {
      const found = objectsIn(value, [], findings);
      for (const finding of findings)
        problems.push(toProblem(finding, fileName, finding.position ?? locate(finding.path)));
      return found;
    });
    if (problems.length > 0) throw invalid(problems);
    return objects;
  } catch (error) {
    return rethrow(error, fileName);
  }
}

/** The objects in one document. What is wrong with them is added to `findings`. */
export function objectsIn(value: Json, path: Path, findings: Finding[]): JsonObject[] {
  if (!isJsonObject(value)) {
    const message = 'This is not a Kubernetes object. Write a map with apiVersion, kind and metadata.name.';
    findings.push(errorAt(path, 'invalid-manifest', message));
    return [];
  }
  const { apiVersion, kind, metadata, items } = value;
  // A custom resource's kind may end in List too, but it has no items.
  const list = kind === 'List' ? (items ?? []) : typeof kind === 'string' && kind.endsWith('List') ? items : undefined;
  if (Array.isArray(list)) return list.flatMap((item, index) => objectsIn(item, [...path, 'items', index], findings));
  const needed = { apiVersion, kind, 'metadata.name': isJsonObject(metadata) ? metadata.name : undefined };
  for (const [field, text] of Object.entries(needed)) {
    if (typeof text === 'string' && text !== '') continue;
    const message = text ? `${field} must be text. Put it in quotes.` : `This object has no ${field}. Add one.`;
    findings.push(errorAt([...path, ...field.split('.')], 'invalid-manifest', message));
  }
  return [value];
}

function rethrow(error: unknown, file: string): never {
  throw error instanceof Unreadable ? invalid([toProblem(error.finding, file, error.finding.position)]) : error;
}

function invalid(problems: Problem[]): SlipwayError {
  const file = problems[0]?.file;
  const message = file === undefined ? 'A manifest in the config is not valid' : `The manifest ${file} cannot be used`;
  return new SlipwayError('invalid-manifest', message, { kind: 'config', problems });
}
