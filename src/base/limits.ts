// What slipway reads at most. docs/limits.md states each, and a test holds the two together.

export const mebibyte = 2 ** 20;
export const gibibyte = 2 ** 30;

/** A password, a key, certificates or credentials. A system's whole store of authorities has a quarter of a MiB. */
export const maxSmallFileBytes = 4 * mebibyte;

/** Of a bundle, an image archive or a snapshot, unpacked. */
export const maxArchiveBytes = 256 * gibibyte;

export const maxArchiveEntries = 50_000;

/** In a bundle. With the cache's own path it must fit macOS's 1024. */
export const maxEntryPathBytes = 512;

/** How much a gzipped image archive may grow. Its limit is rounded up to a whole GiB. */
export const maxGzipRatio = 100;

/** The JSON that describes what an archive holds, which is read into memory. */
export const maxArchiveJsonBytes = 128 * mebibyte;

/** How many indexes, manifests and configs are read from one image archive. */
export const maxImageDocuments = 10_000;

/** All of it is held in memory. `gather` stays well below each. */
export const logBundleLimits = { bytes: 512 * mebibyte, fileBytes: 64 * mebibyte, entries: 200_000, lines: 8_000_000 };

export function sizeInWords(bytes: number): string {
  return bytes >= gibibyte ? `${bytes / gibibyte} GiB` : `${bytes / mebibyte} MiB`;
}
