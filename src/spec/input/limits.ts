import { mebibyte } from '../../base/limits.ts';

export const maxConfigBytes = mebibyte;

/** Room for the largest bundles of CustomResourceDefinitions. */
export const maxManifestBytes = 32 * mebibyte;

/** Of YAML's lexer. A line of a typical manifest has about eight. */
export const maxTokens = 4_000_000;

export const maxDepth = 100;

/** How much aliases may add to one file. */
export const maxAliasBytes = mebibyte;

/** What a value weighs beside its text, so that many empty ones count too. */
export const bytesPerValue = 8;

export const tooDeep = `Values are nested more than ${maxDepth} levels deep, or contain themselves. Flatten them.`;

/** Code that merges objects would follow this key into Object.prototype. */
export const reservedKey = '__proto__';

export const reservedKeyMessage = `The key ${reservedKey} is not allowed. Rename or remove it.`;

/** Half of a surrogate pair, which an escape can write and no file can hold. */
export const brokenCharacter = /\p{Cs}/u;

export const brokenCharacterMessage = 'This text holds half of a character (\\ud800 to \\udfff). Remove that escape.';

/** Looks no further than `levels`, so it ends on any value. */
export function isDeeperThan(levels: number, value: unknown): boolean {
  if (levels < 0) return true;
  return (
    typeof value === 'object' && value !== null && Object.values(value).some((item) => isDeeperThan(levels - 1, item))
  );
}
