import { diffArrays } from 'diff';

/** The lines of the base from `start` up to `end` become `lines`. */
interface Hunk {
  start: number;
  end: number;
  lines: string[];
}

/**
 * Makes in `edited` the changes that lead from `base` to `fresh`. Lines that the user has rewritten or deleted stay so,
 * unless they still hold a word, such as an address, that `fresh` no longer has. Gives nothing if the two clash.
 */
export function mergeEdits(base: string, edited: string, fresh: string): string | undefined {
  const lines = base.split('\n');
  const mine = hunksOf(lines, edited.split('\n'));
  const current = new Set(wordsOf(fresh));
  const stale = new Set(wordsOf(base).filter((word) => !current.has(word)));
  const theirs: Hunk[] = [];
  for (const hunk of hunksOf(lines, fresh.split('\n'))) {
    const over = mine.find(({ start, end }) => start < hunk.end && hunk.start < end);
    if (!over) theirs.push(hunk);
    else if (over.start > hunk.start || over.end < hunk.end) return undefined;
    else if (wordsOf(over.lines.join('\n')).some((word) => stale.has(word))) return undefined;
  }
  for (const hunk of [...mine, ...theirs].sort((a, b) => b.start - a.start || b.end - a.end))
    lines.splice(hunk.start, hunk.end - hunk.start, ...hunk.lines);
  return lines.join('\n');
}

function hunksOf(base: string[], changed: string[]): Hunk[] {
  const hunks: Hunk[] = [];
  let at = 0;
  for (const { added, removed, value } of diffArrays(base, changed)) {
    const start = at;
    if (!added) at += value.length;
    if (!added && !removed) continue;
    const last = hunks.at(-1);
    const lines = added ? value : [];
    if (last?.end === start) Object.assign(last, { end: at, lines: [...last.lines, ...lines] });
    else hunks.push({ start, end: at, lines });
  }
  return hunks;
}

function wordsOf(text: string): string[] {
  return text.match(/\w[\w.-]*/g) ?? [];
}
