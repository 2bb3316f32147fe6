import { parse, stringify, TomlError } from 'smol-toml';
import { SlipwayError } from '../base/errors.ts';
import type { JsonObject } from '../base/json.ts';

/** Integers are bigints here and floats are numbers, because containerd refuses `1` where it wants `1.0`. */
type Table = Record<string, unknown>;

export const containerdConfigVersion = 2;

const registryPath = ['plugins', 'io.containerd.grpc.v1.cri', 'registry'];

/** containerd's config.toml: `base` with each TOML patch merged in. Tables merge; all other values replace. */
export function renderContainerdConfig(base: JsonObject, patches: readonly string[]): string {
  const defaults = parse(stringify(base), { integersAsBigInt: true });
  const changes = patches.map((patch, index) => parsePatch(patch, index + 1, defaults.version)).reduce(merge, {});
  const registry = tableAt(changes, registryPath);
  if (hasInlineHosts(registry)) {
    if (registry.config_path) throw registryConflict();
    delete tableAt(defaults, registryPath).config_path;
  }
  return stringify(merge(defaults, changes), { numbersAsFloat: true });
}

function parsePatch(text: string, number: number, version: unknown): Table {
  let patch: Table;
  try {
    patch = parse(text, { integersAsBigInt: true });
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // The rest of the parser's message quotes the patch, which may hold a registry's password.
    const reason = error.message.split('\n')[0]?.replace('Invalid TOML document: ', '');
    throw new SlipwayError(
      'containerd-patch-invalid',
      `containerd patch ${number} is not valid TOML: ${reason} (line ${error.line}, column ${error.column}).`,
      { kind: 'config', hint: 'Write the patch as a part of a containerd config.toml.' },
    );
  }
  if (patch.version !== undefined && patch.version !== version) {
    throw new SlipwayError(
      'containerd-patch-version',
      `containerd patch ${number} is for config version ${patch.version}, but the nodes use version ${version}.`,
      { kind: 'config', hint: `Remove the patch, or write it with the keys of version ${version}.` },
    );
  }
  return patch;
}

/** Whether the registry is set up the old way, which containerd refuses beside `config_path`. */
function hasInlineHosts(registry: Table): boolean {
  return (
    Object.keys(tableAt(registry, ['mirrors'])).length > 0 ||
    Object.values(tableAt(registry, ['configs'])).some((host) => isTable(host) && host.tls !== undefined)
  );
}

function registryConflict(): SlipwayError {
  return new SlipwayError(
    'containerd-patch-conflict',
    'The containerd patches set registry.config_path and also registry.mirrors or registry.configs.*.tls; ' +
      'containerd refuses them together.',
    { kind: 'config', hint: 'Remove config_path, or move those settings into hosts.toml files in that folder.' },
  );
}

function merge(base: Table, patch: Table): Table {
  const fields = new Map(Object.entries(base));
  for (const [key, value] of Object.entries(patch)) {
    const old = fields.get(key);
    fields.set(key, isTable(old) && isTable(value) ? merge(old, value) : value);
  }
  return Object.fromEntries(fields);
}

function tableAt(root: Table, path: readonly string[]): Table {
  return path.reduce<Table>((table, key) => (isTable(table[key]) ? table[key] : {}), root);
}

function isTable(value: unknown): value is Table {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof Date);
}
