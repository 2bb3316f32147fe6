import { isJsonObject, type Json } from '../../base/json.ts';
import { hidden } from '../../base/redactor.ts';
import { isSecretName } from '../../base/secret-shapes.ts';
import { fromYaml, toYaml } from '../../base/yaml.ts';

/** Bookkeeping, and kubectl's copy of the whole object. */
const dropped = new Set(['managedFields', 'kubectl.kubernetes.io/last-applied-configuration']);

/** An object without the values of its variables and headers, and with `hide` applied to each text in it. */
export function scrubbed(value: Json, hide: (text: string) => string = (text) => text): Json {
  if (typeof value === 'string') return hide(value);
  if (Array.isArray(value)) {
    const followsSecretFlag = (flag: Json | undefined): boolean =>
      typeof flag === 'string' && /^-[^=]*$/.test(flag) && isSecretName(flag);
    return value.map((item, index) => (followsSecretFlag(value[index - 1]) ? hidden : scrubbed(item, hide)));
  }
  if (!isJsonObject(value)) return value;
  const entries = Object.entries(value).filter(([key]) => !dropped.has(key));
  return Object.fromEntries(
    entries.map(([key, item]) => {
      const isSecret = (key === 'value' && 'name' in value) || (typeof item === 'string' && isSecretName(key));
      return [key, isSecret ? hidden : scrubbed(item, hide)];
    }),
  );
}

export function scrubManifest(text: string): string {
  try {
    return toYaml(scrubbed(JSON.parse(JSON.stringify(fromYaml(text)))));
  } catch {
    // A manifest that cannot be read may be the very fault.
    return text.replace(/(\bvalue"?:).*/g, `$1 ${hidden}`);
  }
}
