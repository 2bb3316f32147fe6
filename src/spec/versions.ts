/** Every later minor is accepted too. */
export const oldestMinor = '1.29';

/** Oldest first. */
export const testedMinors: readonly string[] = ['1.29', '1.30', '1.31', '1.32', '1.33', '1.34'];

export const defaultMinor = '1.34';

/** `1.34.3` gives `1.34`. */
export function minorOf(version: string): string {
  return version.split('.').slice(0, 2).join('.');
}

/** Whether slipway accepts a minor or an exact version. */
export function isSupported(version: string): boolean {
  return version.startsWith('1.') && compareVersions(version, oldestMinor) >= 0;
}

/** Compares part by part; a missing part counts as 0. */
export function compareVersions(a: string, b: string): number {
  const [left, right] = [a.split('.'), b.split('.')];
  for (let part = 0; part < Math.max(left.length, right.length); part++) {
    const difference = Number(left[part] ?? 0) - Number(right[part] ?? 0);
    if (difference !== 0) return difference;
  }
  return 0;
}

/** Of at least one. */
export function oldestOf(versions: readonly string[]): string {
  return versions.reduce((oldest, version) => (compareVersions(version, oldest) < 0 ? version : oldest));
}

export function newestOf(versions: readonly string[]): string {
  return versions.reduce((newest, version) => (compareVersions(newest, version) < 0 ? version : newest));
}
