/** What an asset was last made from and what it was made as, as digests. */
export interface Making {
  from: string;
  made: string;
}

/** All that bears on what becomes of an asset's file. */
export interface Facts {
  /** A `pure` asset is made the same from the same, so `from` is the digest of its text. A `lasting` one is made once. */
  nature: 'pure' | 'random' | 'lasting';
  /** The user may delete it. */
  optional: boolean;
  /** It lies among the user's files, where a file that slipway never wrote is no edit of it. */
  shared: boolean;
  last: Making | undefined;
  /** What it would be made from now. */
  from: string;
  /** The digest of its file, if there is one. */
  file: string | undefined;
  expired: boolean;
  /** A `random` asset is wanted anew. */
  anew?: boolean;
  /** The user was shown what `from` makes, beside their edit, and has taken that copy away. */
  merged: boolean;
}

/** `make` writes over nothing but slipway's own text; `replace` first puts the file aside. */
export type Decision = 'keep' | 'make' | 'replace' | 'stay-deleted' | 'conflict' | 'lost';

export function decide({ nature, optional, shared, last, from, file, expired, anew, merged }: Facts): Decision {
  if (file === undefined) {
    if (last && nature === 'lasting') return 'lost';
    return last && optional ? 'stay-deleted' : 'make';
  }
  const changed = last !== undefined && last.from !== from;
  if (nature === 'lasting') return 'keep';
  if (nature === 'random' && anew) return file === last?.made ? 'make' : 'replace';
  if (nature === 'random') return changed || expired ? 'replace' : 'keep';
  if (file === from) return 'keep';
  if (file === last?.made) return 'make';
  const clashes = last ? changed : shared && !optional;
  return clashes && !merged ? 'conflict' : 'keep';
}
