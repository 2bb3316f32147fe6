import { isJsonObject, type JsonObject, valueAt } from '../base/json.ts';
import type { Path } from './findings.ts';

/** Settings that win over the config's, as the command line's options do. */
export interface Overrides {
  name?: string | undefined;
  /** Used only where neither `name` nor the config gives one. */
  defaultName?: string | undefined;
  provider?: string | undefined;
  conventions?: string | undefined;
  kernelAccess?: boolean | undefined;
  kubernetes?: string | undefined;
  /** Used only where neither `kubernetes` nor the config gives a version. */
  defaultKubernetes?: string | undefined;
  controlPlanes?: number | undefined;
  /** The count of the first pool. Where there is none, a pool named `worker` is made. */
  workers?: number | undefined;
}

/** Gives the changed document and the paths that no longer come from the file. A malformed section is left to fail. */
export function applyOverrides(original: JsonObject, overrides: Overrides): { document: JsonObject; paths: Path[] } {
  const document = { ...original };
  const paths: Path[] = [];
  for (const key of ['name', 'provider', 'conventions', 'kernelAccess', 'kubernetes'] as const) {
    const value = overrides[key];
    if (value === undefined) continue;
    // Naming the config's own provider keeps its settings.
    if (key === 'provider' && valueAt(document, key, String(value)) !== undefined) continue;
    document[key] = value;
    paths.push([key]);
  }
  const { defaultName, defaultKubernetes, controlPlanes, workers } = overrides;
  for (const [key, value] of Object.entries({ name: defaultName, kubernetes: defaultKubernetes })) {
    if (value === undefined || (document[key] ?? null) !== null) continue;
    document[key] = value;
    paths.push([key]);
  }
  const controlPlane = document.controlPlane ?? {};
  if (controlPlanes !== undefined && isJsonObject(controlPlane)) {
    document.controlPlane = { ...controlPlane, count: controlPlanes };
    paths.push(['controlPlane', 'count']);
  }
  const pools = document.pools ?? [];
  if (workers !== undefined && Array.isArray(pools)) {
    const [first, ...others] = pools;
    if (isJsonObject(first)) {
      document.pools = [{ ...first, count: workers }, ...others];
      paths.push(['pools', 0, 'count']);
    } else if (first === undefined && workers !== 0) {
      document.pools = [{ name: 'worker', count: workers }];
      paths.push(['pools']);
    }
  }
  return { document, paths };
}
