/** `a, b or c`. */
export function either(choices: readonly string[]): string {
  return choices.length < 2 ? choices.join('') : `${choices.slice(0, -1).join(', ')} or ${choices.at(-1)}`;
}

/** The choice that `word` is probably a misspelling of. */
export function closest(word: string, choices: readonly string[]): string | undefined {
  if (word.length > 64) return undefined;
  const fold = (text: string): string => text.toLowerCase().replace(/[-_ ]/g, '');
  const [best] = choices
    .map((choice) => ({ choice, edits: distance(fold(word), fold(choice)) }))
    .filter(({ choice, edits }) => edits <= Math.max(1, Math.floor(choice.length / 3)))
    .sort((a, b) => a.edits - b.edits);
  // Other tools' names often hold ours, as `extraMounts` and `kubernetesVersion` do.
  const holds = (whole: string, part: string): boolean => part.length >= 4 && fold(whole).includes(fold(part));
  const related = choices.filter((choice) => holds(word, choice) || holds(choice, word));
  return best?.choice ?? (related.length === 1 ? related[0] : undefined);
}

/** A sentence that names the near miss, or else every choice. */
export function suggest(word: string, choices: readonly string[]): string {
  const near = closest(word, choices);
  return near === undefined ? `Use ${either(choices)}.` : `Did you mean "${near}"?`;
}

/** Edit distance, with a swap of neighbours counted as one edit. */
function distance(a: string, b: string): number {
  const rows: number[][] = [];
  const at = (i: number, j: number): number => (i === 0 || j === 0 ? i + j : (rows[i]?.[j] ?? 0));
  for (let i = 1; i <= a.length; i++) {
    const row: number[] = [];
    rows[i] = row;
    for (let j = 1; j <= b.length; j++) {
      const swapped = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      const replace = at(i - 1, j - 1) + (a[i - 1] === b[j - 1] ? 0 : 1);
      row[j] = Math.min(at(i - 1, j) + 1, at(i, j - 1) + 1, replace, swapped ? at(i - 2, j - 2) + 1 : replace);
    }
  }
  return at(a.length, b.length);
}
