/**
 * Whole strings and YAML's own comments are matched too, so that no `//` in them is taken for a comment.
 * A string's end is searched for, as a repeat for each of its escapes would overflow the stack.
 */
const pieces = /"[^\n]*?(?:(?<!\\)(?:\\\\)*"|(?![^\n]))|#.*|\/\/.*|\/\*[\s\S]*?(?:\*\/|$)/g;

/**
 * Blanks the `//` and `/*` comments that editors allow in JSON, and that YAML would take for parts of keys and values.
 * Everything else keeps its line and column. A text with any word outside quotes is YAML, and stays as it is.
 */
export function withoutJsonComments(text: string): string {
  if (!/^\s*(---\s+)?[/[{]/.test(text) || !/\/[/*]/.test(text)) return text;
  if (/[^\s\d,:[\]{}+.eE-]/.test(text.replace(pieces, '').replace(/true|false|null/g, ''))) return text;
  return text.replace(pieces, (piece) =>
    /^\/(\/|\*.*\*\/$)/s.test(piece) ? piece.replace(/[^\n]+/g, (line) => ' '.repeat(line.length)) : piece,
  );
}
