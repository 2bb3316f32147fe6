import { type Problem, SlipwayError } from '../../base/errors.ts';
import { type JsonObject, listAt, valueAt } from '../../base/json.ts';
import { nameOf, textAt } from '../../kube/objects.ts';
import { errorAt, type Finding, type Path, quote, toProblem, Unreadable } from '../../spec/findings.ts';
import { type Input, parseDocuments } from '../../spec/input/document.ts';
import { maxManifestBytes } from '../../spec/input/limits.ts';
import { readText } from '../../spec/input/text.ts';
import { objectsIn } from '../../spec/manifests.ts';
import { either } from '../../spec/suggest.ts';
import { JobCheck } from './built-in/job.ts';
import type { Check } from './workbench.ts';

/** What goes away with the check's namespace, and can be drained. */
const allowedKinds = new Map(
  Object.entries({
    'batch/v1': ['Job'],
    v1: ['ConfigMap', 'Secret', 'Service', 'ServiceAccount', 'PersistentVolumeClaim'],
    'apps/v1': ['Deployment', 'StatefulSet', 'DaemonSet'],
    'policy/v1': ['PodDisruptionBudget'],
    'networking.k8s.io/v1': ['NetworkPolicy'],
    'rbac.authorization.k8s.io/v1': ['Role', 'RoleBinding'],
  }).flatMap(([apiVersion, kinds]) => kinds.map((kind) => [kind, apiVersion])),
);

/** The name becomes part of a namespace's. */
export function checkNameFault(name: unknown): string | undefined {
  if (typeof name === 'string' && /^[a-z0-9]([a-z0-9-]{0,38}[a-z0-9])?$/.test(name)) return undefined;
  return `${quote(String(name))} cannot name a check. Use at most 40 lower-case letters, digits and dashes.`;
}

/** A file with one Job, and whatever else it needs in its namespace. */
export async function readJobCheck(file: string): Promise<Check> {
  const problems: Problem[] = [];
  const objects: JsonObject[] = [];
  for (const { value, findings, locate } of await documentsIn(file)) {
    for (const object of objectsIn(value, [], findings)) {
      if (findings.length === 0) findings.push(...faultsOf(object, objects.some(isJob)));
      objects.push(object);
    }
    problems.push(...findings.map((finding) => toProblem(finding, file, finding.position ?? locate(finding.path))));
  }
  const job = objects.find(isJob);
  if (!job && problems.length === 0) problems.push(toProblem(errorAt([], 'invalid-check', 'It has no Job.'), file));
  if (!job || problems.length > 0) throw unusable(file, problems);
  return new JobCheck(nameOf(job), () => [...objects.filter((object) => object !== job), job]);
}

function isJob(object: JsonObject): boolean {
  return object.kind === 'Job';
}

async function documentsIn(file: string): Promise<Input[]> {
  try {
    return parseDocuments(await readText(file, maxManifestBytes), () => true);
  } catch (error) {
    throw error instanceof Unreadable
      ? unusable(file, [toProblem(error.finding, file, error.finding.position)])
      : error;
  }
}

function unusable(file: string, problems: Problem[]): SlipwayError {
  return new SlipwayError('invalid-check', `The check in ${file} cannot be used`, { kind: 'config', problems });
}

function faultsOf(object: JsonObject, followsJob: boolean): Finding[] {
  const faults: Finding[] = [];
  const fault = (path: Path, message: string): number => faults.push(errorAt(path, 'invalid-check', message));
  const kind = textAt(object, 'kind');
  const apiVersion = allowedKinds.get(kind);
  if (!apiVersion) fault(['kind'], `A check cannot have a ${quote(kind)}. Use ${either([...allowedKinds.keys()])}.`);
  else if (object.apiVersion !== apiVersion) fault(['apiVersion'], `A ${kind} needs the apiVersion ${apiVersion}.`);
  if (valueAt(object, 'metadata', 'namespace'))
    fault(['metadata', 'namespace'], 'A check gets a namespace of its own. Take this line out.');
  if (!isJob(object)) return faults;
  if (followsJob) fault(['kind'], 'A check has one Job. Give this one a file of its own.');
  const nameFault = checkNameFault(nameOf(object));
  if (nameFault) fault(['metadata', 'name'], nameFault);
  if (listAt(object, 'spec', 'template', 'spec', 'containers').length === 0)
    fault(['spec', 'template', 'spec', 'containers'], 'The Job needs a list of containers.');
  if (valueAt(object, 'spec', 'suspend') === true) fault(['spec', 'suspend'], 'A suspended Job would never run.');
  return faults;
}
