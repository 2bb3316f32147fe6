import { stripVTControlCharacters } from 'node:util';

/** Messages quote other programs, whose escape sequences must not reach the user's terminal. */
export function oneLine(text: string): string {
  return stripVTControlCharacters(text)
    .replace(/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]+/gu, ' ')
    .trimEnd();
}

/** Later lines are indented, so that none can pass for a line of slipway's own. */
export function paragraph(text: string): string {
  return text.trimEnd().split('\n').map(oneLine).join('\n  ');
}

export function firstLine(text: string): string {
  return oneLine(text.trim().split('\n')[0] ?? '');
}

export function formatDuration(milliseconds: number): string {
  const tenths = Math.round(Math.max(0, milliseconds) / 100);
  if (tenths < 600) return `${(tenths / 10).toFixed(1)}s`;
  const seconds = Math.round(tenths / 10);
  return `${Math.floor(seconds / 60)}m${String(seconds % 60).padStart(2, '0')}s`;
}

/** Cuts to at most `columns` cells, ending in an ellipsis where something was cut. */
export function cut(text: string, columns: number): string {
  let kept = '';
  let width = 0;
  for (const character of text) {
    width += cellsOf(character);
    if (width > columns) return columns > 0 ? `${kept}…` : '';
    if (width < columns) kept += character;
  }
  return text;
}

/** Errs on the wide side: a line cut short is harmless, but one that wraps is never erased. */
function cellsOf(character: string): number {
  return /[\u1100-\u115f\u2e80-\u{10ffff}\p{Emoji_Presentation}]/u.test(character) ? 2 : 1;
}
