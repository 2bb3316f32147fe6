export const generated = 'This page is made from the code; `npm run docs` writes it again.';

export function table(heads: string[], rows: string[][]): string {
  return [heads, heads.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

export const code = (text: unknown): string => `\`${text}\``;

/** Plain text as a sentence of Markdown, with what would be taken for markup set as code. */
export function sentence(text: string): string {
  const marked = text
    .replace(/(?<=^|\s)\S*(<\w+>|\[\w*\]|\*)(\S*[^\s,.;)])?/g, code)
    .replace(/(?<=^|[\s(])--[a-z][\w-]*(?![\w"-])/g, code)
    .replaceAll('|', '\\|');
  return marked && !marked.endsWith('.') ? `${marked}.` : marked;
}

/** As GitHub makes one of a heading. */
export function anchorOf(heading: string): string {
  const words = heading.replace(/\[([^\]]*)\]\([^)]*\)/g, '$1').toLowerCase();
  return words.replace(/[^\p{L}\p{N} _-]/gu, '').replaceAll(' ', '-');
}

export const page = (...blocks: string[]): string => `${blocks.filter(Boolean).join('\n\n')}\n`;
