import { dirname, resolve } from 'node:path';
import { type Problem, SlipwayError } from '../base/errors.ts';
import { isJsonObject, type JsonObject } from '../base/json.ts';
import { counted } from '../base/words.ts';
import { assign } from './assignments.ts';
import { checkWindows } from './checks/azure.ts';
import { checkHardware } from './checks/devices.ts';
import { checkHost } from './checks/host.ts';
import { checkSpec } from './checks/index.ts';
import { withoutLocalSettings } from './checks/origin.ts';
import type { Subject } from './checks/subject.ts';
import { checkVersion } from './checks/version.ts';
import { type Finding, formatPath, type Path, startsWith, toProblem, Unreadable } from './findings.ts';
import type { Salvage } from './formats/conform.ts';
import { kindApiVersion } from './formats/kind.ts';
import { translateKind } from './formats/read-kind.ts';
import { checkHeader, isEmbeddedObject, readSlipway } from './formats/read-slipway.ts';
import { foreignFormatOf, isApiModel, isInstallConfig, isKindConfig } from './formats/recognise.ts';
import { withImpliedDevices } from './hardware/hardware.ts';
import { withHostCounts } from './host-counts.ts';
import { type Input, parseDocuments } from './input/document.ts';
import { maxConfigBytes } from './input/limits.ts';
import { inputFromObject } from './input/object.ts';
import { readText } from './input/text.ts';
import { applyOverrides, type Overrides } from './overrides.ts';
import { isRehearsal, rehearsalName, rehearse } from './rehearsal.ts';
import type { ClusterSpec } from './spec.ts';
import { withoutHardware } from './stand-ins.ts';

export type { Overrides };

/** The file `-` is standard input. */
export type ConfigSource = { file: string } | { config: unknown };

export interface LoadOptions {
  overrides?: Overrides | undefined;
  /** Whether mounts' host paths and manifest files must exist, and the manifests parse. True by default. */
  checkHost?: boolean | undefined;
  /** Whether it is an error, or else a warning, that the cluster cannot run at its version. True by default. */
  checkVersion?: boolean | undefined;
  /** The codes of errors that only stand against making the cluster, and are to be warnings. The first implies the second. */
  tolerates?: ('refused-field' | 'needed-to-create' | 'windows-pool')[] | undefined;
  /** Reads a cloud's install-config as one whose machines the user boots. */
  userProvisioned?: boolean | undefined;
  /** Finds the cluster that a config of this name is to change, if there is one. */
  findExisting?(name: string, isRehearsal: boolean): Promise<Existing | undefined>;
}

export interface Existing {
  /** Whether its machines were booted by the user. */
  userProvisioned?: boolean;
  /** For what the config leaves out. */
  defaults: Pick<Overrides, 'defaultName' | 'defaultKubernetes'>;
  /** The groups that were made with no devices named, and get none by their size now. */
  withoutDevices?: string[];
  /** What cannot be done to it. Only a config with no other error is asked about. */
  refusals(spec: ClusterSpec): Finding[];
}

export interface Inspection {
  /** Present when no problem is an error. */
  spec: ClusterSpec | undefined;
  problems: Problem[];
  /** Whether a local provider among the overrides has made the spec a copy of a cluster that lives elsewhere. */
  rehearsal: boolean;
}

const howToStart = 'A slipway config starts with "apiVersion: slipway/v1" and "kind: Cluster".';

/** Reads and validates a config. Whatever is wrong with it comes back as problems, in the order of the file. */
export async function inspectConfig(source: ConfigSource, options: LoadOptions = {}): Promise<Inspection> {
  try {
    const input = 'file' in source ? await inputFromFile(source.file) : inputFromObject(source.config);
    return await inspect(input, source, options);
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
    const problems = [toProblem(error.finding, fileNameOf(source), error.finding.position)];
    return { spec: undefined, problems, rehearsal: false };
  }
}

/** Like `inspectConfig`, but throws `invalid-config` with every problem if any is an error. */
export async function loadSpec(
  source: ConfigSource,
  options: LoadOptions = {},
): Promise<{ spec: ClusterSpec; warnings: Problem[]; rehearsal: boolean }> {
  const { spec, problems, rehearsal } = await inspectConfig(source, options);
  if (spec) return { spec, warnings: problems, rehearsal };
  const errors = problems.filter(({ severity }) => severity === 'error').length;
  const message = `The config has ${counted(errors, 'error')}`;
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
  if (isKindConfig(value) && value.apiVersion !== kindApiVersion) {
    const message = `Of kind's formats, slipway reads only ${kindApiVersion}, as kind itself does. Change apiVersion.`;
    throw new Unreadable('unsupported-format', message, locate(['apiVersion']));
  }
  const format = formatOf(value) === 'slipway' ? foreignFormatOf(value) : undefined;
  if (format === undefined) return value;
  const message = `This is ${format}, not a slipway config. ${howToStart}`;
  throw new Unreadable('not-slipway-config', message, locate(['apiVersion']));
}

function formatOf(document: JsonObject): Subject['format'] {
  if (isKindConfig(document)) return 'kind';
  if (isApiModel(document)) return 'vlabs';
  return isInstallConfig(document) ? 'install-config' : 'slipway';
}

/** The larger formats' schemas are slow to build, so each is loaded only for a file of its kind. */
async function translate(
  document: JsonObject,
  format: Subject['format'],
  overrides: Overrides,
  userProvisioned: boolean,
): Promise<Salvage<JsonObject>> {
  if (format === 'kind') return translateKind(document, { readsImages: overrides.kubernetes === undefined });
  if (format === 'install-config') {
    const { translateInstallConfig } = await import('./formats/install-config/translate.ts');
    return translateInstallConfig(document, { ...overrides, userProvisioned });
  }
  if (format === 'vlabs') return (await import('./formats/vlabs/translate.ts')).translateModel(document, overrides);
  return { value: document, findings: [], origin: (path: Path): Path => path, trusts: (): boolean => true };
}

async function inspect(
  input: Input,
  source: ConfigSource,
  options: LoadOptions,
  existing?: Existing,
): Promise<Inspection> {
  const overrides = { ...options.overrides, ...existing?.defaults };
  const { document: written, paths: assigned } = assign(documentOf(input), overrides.set ?? []);
  const format = formatOf(written);
  const translated = await translate(
    written,
    format,
    overrides,
    existing?.userProvisioned ?? options.userProvisioned ?? false,
  );
  const counted = withHostCounts(translated.value);
  const rehearsal = isRehearsal(counted, overrides.provider);
  const tolerated: string[] = [...(options.tolerates ?? []), ...(rehearsal ? ['refused-field'] : [])];
  if (tolerated.includes('refused-field')) tolerated.push('needed-to-create');
  const weighed = (finding: Finding): Finding =>
    tolerated.includes(finding.code) ? { ...finding, severity: 'warning' } : finding;
  const here = rehearsal ? rehearse(counted) : { document: counted, findings: [] };
  const ofSite = [...checkWindows(translated.value), ...here.findings].map(weighed);
  const { document, paths: overridden } = applyOverrides(here.document, overrides);
  // kind starts relative paths at the working directory.
  const file = 'file' in source && format === 'slipway' ? source.file : '-';
  const folder = file === '-' ? process.cwd() : dirname(resolve(file));
  const { value: read, findings, origin, trusts } = readSlipway(document, folder);
  const { spec, findings: ofDevices } = settleDevices(
    withImpliedDevices(read, existing?.withoutDevices),
    rehearsal ? readSlipway(counted, folder) : undefined,
    overrides.simulateDevices ?? false,
  );
  if (rehearsal && overrides.name === undefined) spec.name = rehearsalName(spec);
  const found = existing || !trusts(['name']) ? undefined : await options.findExisting?.(spec.name, rehearsal);
  if (found) return inspect(input, source, options, found);
  const subject: Subject = {
    spec,
    format,
    rehearsal,
    trusts: (path: Path): boolean => trusts(path) && translated.trusts(origin(path)),
    nameOf: (path: Path): string => formatPath(translated.origin(origin(path))),
  };
  const checked = [
    ...ofDevices,
    ...checkSpec(subject).map(weighed),
    ...[...checkVersion(subject)].map(
      (finding): Finding => (options.checkVersion === false ? { ...finding, severity: 'warning' } : finding),
    ),
    ...(options.checkHost === false ? [] : await checkHost(spec)),
  ];
  const isSound = [input.findings, translated.findings.map(weighed), ofSite, findings, checked]
    .flat()
    .every((one) => one.severity !== 'error');
  if (existing && isSound) checked.push(...existing.refusals(withoutLocalSettings(spec)));
  const inFile = (finding: Finding): Problem =>
    assigned.some((path) => startsWith(finding.path, path))
      ? toProblem(finding)
      : toProblem(finding, fileNameOf(source), finding.position ?? input.locate(finding.path, finding.onKey));
  const problems = [
    ...[...input.findings, ...('file' in source ? checkHeader(document) : []), ...translated.findings.map(weighed)].map(
      inFile,
    ),
    ...ofSite.map((finding) => inFile({ ...finding, path: translated.origin(finding.path) })),
    ...[...findings, ...checked.map((finding) => ({ ...finding, path: origin(finding.path) }))].map((finding) =>
      overridden.some((path) => startsWith(finding.path, path))
        ? toProblem(finding)
        : inFile({ ...finding, path: translated.origin(finding.path) }),
    ),
  ];
  problems.sort((a, b) => (a.line ?? 0) - (b.line ?? 0) || (a.column ?? 0) - (b.column ?? 0));
  // A model's field may have gone to several groups.
  const distinct = [...new Map(problems.map((problem) => [JSON.stringify(problem), problem])).values()];
  return {
    spec: problems.some(({ severity }) => severity === 'error') ? undefined : withoutLocalSettings(spec),
    problems: distinct,
    rehearsal,
  };
}

/** What the real machines could not have is worth knowing in a rehearsal, but does not stop it. */
function settleDevices(
  spec: ClusterSpec,
  rehearsed: Salvage<ClusterSpec> | undefined,
  simulates: boolean,
): { spec: ClusterSpec; findings: Finding[] } {
  if (!rehearsed) return simulates ? withoutHardware(spec, spec, true) : { spec, findings: [] };
  const real = withImpliedDevices(rehearsed.value);
  const lacking = [...checkHardware({ spec: real, trusts: rehearsed.trusts })];
  const here = withoutHardware(spec, real, simulates);
  return { ...here, findings: [...lacking.map((one): Finding => ({ ...one, severity: 'warning' })), ...here.findings] };
}

function fileNameOf(source: ConfigSource): string | undefined {
  if (!('file' in source)) return undefined;
  return source.file === '-' ? '<stdin>' : source.file;
}
