import { mebibyte } from '../../base/limits.ts';

export const maxConfigBytes = mebibyte;

/** Room for the largest bundles of CustomResourceDefinitions. */
export const maxManifestBytes = 32 * mebibyte;

export const maxDepth = 100;

/** How much aliases may add to one file. */
export const maxAliasBytes = mebibyte;

/** What a value weighs beside its text, so that many empty ones count too. */
export const bytesPerValue = 8;

export const tooDeep = `Values are nested more than ${maxDepth} levels deep, or contain themselves. Flatten them.`;

/** Code that merges objects would follow this key into Object.prototype. */
export const reservedKey = '__proto__';

export const reservedKeyMessage = `The key ${reservedKey} is not allowed. Rename or remove it.`;
