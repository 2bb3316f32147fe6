import { dirname, resolve } from 'node:path';
import { type Problem, SlipwayError } from '../base/errors.ts';
import { isJsonObject, type JsonObject } from '../base/json.ts';
import { checkHost } from './checks/host.ts';
import { checkSpec } from './checks/index.ts';
import { formatPath, startsWith, toProblem, Unreadable } from './findings.ts';
import { checkHeader, isEmbeddedObject, readSlipway } from './formats/read-slipway.ts';
import { foreignFormatOf } from './formats/recognise.ts';
import { type Input, parseDocuments } from './input/document.ts';
import { maxConfigBytes } from './input/limits.ts';
import { inputFromObject } from './input/object.ts';
import { readText } from './input/text.ts';
import { applyOverrides, type Overrides } from './overrides.ts';
import type { ClusterSpec } from './spec.ts';

export type { Overrides };

/** The file `-` is standard input. */
export type ConfigSource = { file: string } | { config: unknown };

export interface LoadOptions {
  overrides?: Overrides | undefined;
  /** Whether mounts' host paths and manifest files must exist, and the manifests parse. True by default. */
  checkHost?: boolean | undefined;
}

export interface Inspection {
  /** Present when no problem is an error. */
  spec: ClusterSpec | undefined;
  problems: Problem[];
}

const howToStart = 'A slipway config starts with "apiVersion: slipway/v1" and "kind: Cluster".';

/** Reads and validates a config. Whatever is wrong with it comes back as problems, in the order of the file. */
export async function inspectConfig(source: ConfigSource, options: LoadOptions = {}): Promise<Inspection> {
  try {
    const input = 'file' in source ? await inputFromFile(source.file) : inputFromObject(source.config);
    return await inspect(input, source, options);
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
    return { spec: undefined, problems: [toProblem(error.finding, fileNameOf(source), error.finding.position)] };
  }
}

/** Like `inspectConfig`, but throws `invalid-config` with every problem if any is an error. */
export async function loadSpec(
  source: ConfigSource,
  options: LoadOptions = {},
): Promise<{ spec: ClusterSpec; warnings: Problem[] }> {
  const { spec, problems } = await inspectConfig(source, options);
  if (spec) return { spec, warnings: problems };
  const errors = problems.filter(({ severity }) => severity === 'error').length;
  const message = `The config has ${errors} ${errors === 1 ? 'error' : 'errors'}`;
  throw new SlipwayError('invalid-config', message, { kind: 'config', problems });
}

async function inputFromFile(file: string): Promise<Input> {
  const [input, another] = parseDocuments(await readText(file, maxConfigBytes), isEmbeddedObject);
  if (!input) throw new Unreadable('empty-config', `The config is empty. ${howToStart}`, { line: 1, column: 1 });
  if (another) {
    const message = 'A config is one YAML document, and a second starts here. Put Kubernetes objects under manifests.';
    throw new Unreadable('several-documents', message, another.locate([]));
  }
  return input;
}

function documentOf({ value, locate }: Input): JsonObject {
  if (!isJsonObject(value)) {
    throw new Unreadable('not-slipway-config', `The config is not a map of fields. ${howToStart}`, locate([]));
  }
  const format = foreignFormatOf(value);
  if (format === undefined) return value;
  const message = `This is ${format}, not a slipway config. ${howToStart}`;
  throw new Unreadable('not-slipway-config', message, locate(['apiVersion']));
}

async function inspect(input: Input, source: ConfigSource, options: LoadOptions): Promise<Inspection> {
  const { document, paths: overridden } = applyOverrides(documentOf(input), options.overrides ?? {});
  const folder = 'file' in source && source.file !== '-' ? dirname(resolve(source.file)) : process.cwd();
  const { value: spec, findings, origin, trusts } = readSlipway(document, folder);
  const checked = [
    ...checkSpec({ spec, trusts, nameOf: (path) => formatPath(origin(path)) }),
    ...(options.checkHost === false ? [] : await checkHost(spec)),
  ];
  const problems = [
    ...input.findings,
    ...('file' in source ? checkHeader(document) : []),
    ...findings,
    ...checked.map((finding) => ({ ...finding, path: origin(finding.path) })),
  ].map((finding) =>
    !finding.position && overridden.some((path) => startsWith(finding.path, path))
      ? toProblem(finding)
      : toProblem(finding, fileNameOf(source), finding.position ?? input.locate(finding.path, finding.onKey)),
  );
  problems.sort((a, b) => (a.line ?? 0) - (b.line ?? 0) || (a.column ?? 0) - (b.column ?? 0));
  return { spec: problems.some(({ severity }) => severity === 'error') ? undefined : spec, problems };
}

function fileNameOf(source: ConfigSource): string | undefined {
  if (!('file' in source)) return undefined;
  return source.file === '-' ? '<stdin>' : source.file;
}
