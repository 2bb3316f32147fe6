import { SlipwayError } from '../../base/errors.ts';
import { isJsonObject, type JsonObject } from '../../base/json.ts';
import { fieldAt } from '../../spec/assignments.ts';
import { toProblem, Unreadable } from '../../spec/findings.ts';
import { parseDocuments } from '../../spec/input/document.ts';
import { maxConfigBytes } from '../../spec/input/limits.ts';
import { readText } from '../../spec/input/text.ts';

/** An API model, or a part of one, as it stands in a file. No field is checked. */
export async function readModel(file: string): Promise<JsonObject> {
  try {
    const [input, another] = parseDocuments(await readText(file, maxConfigBytes), () => false);
    if (another)
      throw new Unreadable('several-documents', 'A second document starts here. Keep one.', another.locate([]));
    const fault = input?.findings.find(({ severity }) => severity === 'error');
    if (fault) throw new Unreadable(fault.code, fault.message, fault.position ?? input?.locate(fault.path));
    if (isJsonObject(input?.value)) return input.value;
    throw new Unreadable('not-api-model', 'This is not a JSON object.', { line: 1, column: 1 });
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
    const problems = [toProblem(error.finding, file, error.finding.position)];
    throw new SlipwayError('invalid-config', `${file} cannot be used`, { kind: 'config', problems });
  }
}

/** Of the model's `properties`; '' if there is none. */
export function propertyText(model: JsonObject, ...path: string[]): string {
  const found = fieldAt(model, 'properties', ...path);
  return typeof found === 'string' ? found : '';
}
