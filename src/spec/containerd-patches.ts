import { parse, TomlError } from 'smol-toml';
import { SlipwayError } from '../base/errors.ts';
import { asText, isJsonObject, type Json, type JsonObject } from '../base/json.ts';
import { isDeeperThan, maxDepth, tooDeep } from './input/limits.ts';
import { applyJsonPatch } from './json-patch.ts';
import type { ContainerdPatch } from './spec.ts';

/** Integers are bigints here and floats are numbers, because containerd refuses `1` where it wants `1.0`. */
export type Table = Record<string, unknown>;

export const containerdConfigVersion = 2;

export const criPlugin = 'io.containerd.grpc.v1.cri';

/** The config before any patch. */
export function baseContainerdConfig(node: { pauseImage: string; cniTemplate: string | undefined }): Table {
  const cri = {
    sandbox_image: node.pauseImage,
    enable_unprivileged_ports: true,
    enable_unprivileged_icmp: true,
    // A node is itself a container, which may do none of these.
    restrict_oom_score_adj: true,
    disable_apparmor: true,
    disable_hugetlb_controller: true,
    // Where other CNIs install their plugins, and expect the standard ones.
    cni: { bin_dir: '/opt/cni/bin', ...(node.cniTemplate !== undefined && { conf_template: node.cniTemplate }) },
    registry: { config_path: '/etc/containerd/certs.d' },
    containerd: {
      snapshotter: 'overlayfs',
      default_runtime_name: 'runc',
      // Keyrings count against one small quota for all nodes on a host.
      runtimes: {
        runc: { runtime_type: 'io.containerd.runc.v2', options: { NoNewKeyring: true, SystemdCgroup: false } },
      },
    },
  };
  return { version: BigInt(containerdConfigVersion), plugins: { [criPlugin]: cri } };
}

/** Of a TOML patch, tables merge and all other values replace. */
export function patchContainerdConfig(config: Table, patch: ContainerdPatch): Table {
  const result = typeof patch === 'string' ? merge(config, parsePatch(patch)) : withJsonPatch(config, patch.jsonPatch);
  if (result.version === config.version) return result;
  throw new SlipwayError(
    'containerd-patch-version',
    `The patch is for config version ${asText(result.version)}, but the nodes use version ${config.version}.`,
    { kind: 'config', hint: `Remove the patch, or write it with the keys of version ${config.version}.` },
  );
}

export function parsePatch(text: string): Table {
  try {
    const table = parse(text, { integersAsBigInt: true });
    if (isDeeperThan(maxDepth, table)) throw new SlipwayError('too-deep', tooDeep, { kind: 'config' });
    return table;
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // The rest of the parser's message quotes the patch, which may hold a registry's password.
    const [reason] = error.message.replace('Invalid TOML document: ', '').split('\n');
    throw new SlipwayError('invalid-patch', `The patch is not valid TOML: ${reason}.`, {
      kind: 'config',
      hint: `Check its line ${error.line}, column ${error.column}.`,
    });
  }
}

function withJsonPatch(config: Table, operations: JsonObject[]): Table {
  // What JSON cannot tell apart or hold, such as 1.0 and dates, passes through under a token.
  const kept = new Map<string, unknown>();
  const toJson = (value: unknown): Json => {
    if (Array.isArray(value)) return value.map(toJson);
    if (isTable(value)) return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, toJson(item)]));
    if (typeof value === 'string' || typeof value === 'boolean') return value;
    if (typeof value === 'bigint' && Number.isSafeInteger(Number(value))) return Number(value);
    const token = `\0${kept.size}`;
    kept.set(token, value);
    return token;
  };
  const toToml = (value: Json): unknown => {
    if (Array.isArray(value)) return value.filter((item) => item !== null).map(toToml);
    if (isJsonObject(value)) return toTable(value);
    if (typeof value === 'number') return Number.isSafeInteger(value) ? BigInt(value) : value;
    return typeof value === 'string' ? (kept.get(value) ?? value) : value;
  };
  const toTable = (object: JsonObject): Table =>
    Object.fromEntries(Object.entries(object).flatMap(([key, item]) => (item === null ? [] : [[key, toToml(item)]])));
  const document = toJson(config);
  return toTable(applyJsonPatch(isJsonObject(document) ? document : {}, operations));
}

export function merge(base: Table, patch: Table): Table {
  const fields = new Map(Object.entries(base));
  for (const [key, value] of Object.entries(patch)) {
    const old = fields.get(key);
    fields.set(key, isTable(old) && isTable(value) ? merge(old, value) : value);
  }
  return Object.fromEntries(fields);
}

export function tableAt(root: Table, ...path: string[]): Table {
  return path.reduce<Table>((table, key) => (isTable(table[key]) ? table[key] : {}), root);
}

function isTable(value: unknown): value is Table {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof Date);
}
