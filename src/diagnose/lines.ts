import type { Finding } from '../base/errors.ts';
import type { Files } from './facts.ts';

export type Line = Finding['evidence'][number];

/** No rule looks further, and none may take long over a line that never ends. */
const longestLine = 4000;

/** Without the empty ones. */
export function linesOf(files: Files, file: string): Line[] {
  const texts = files.get(file)?.split('\n') ?? [];
  return texts.flatMap((text, index) => (text ? { file, line: index + 1, text: text.slice(0, longestLine) } : []));
}

export function lastMatch<L extends Line>(lines: readonly L[], pattern: RegExp): L | undefined {
  return lines.filter(({ text }) => pattern.test(text)).at(-1);
}

const complaint =
  /^(Error:|error:|[EF]\d{4} |flag provided|invalid value|panic:|\[(FATAL|ALERT)\]|containerd: )|"level":"(fatal|panic)"|level=fatal/;

/** Programs follow a complaint with pages of usage, so the last line is not always the one that matters. */
export function lastWords(lines: readonly Line[]): Line | undefined {
  return lastMatch(lines, complaint) ?? lastMatch(lines, /\bError\b|"error":/) ?? lines.at(-1);
}

/** Without the time and place that a logger puts around it. */
export function gistOf({ text }: Line): string {
  const bare = text.replace(/^[IWEF]\d{4} \S+ +\d+ \S+\] /, '').replace(/^"command failed" err="(.*)"$/, '$1');
  const structured = /"msg":"((?:[^"\\]|\\.)*)"(?:.*?"error":"((?:[^"\\]|\\.)*)")?/.exec(bare);
  const gist = structured ? structured.slice(1).filter(Boolean).join(': ') : bare;
  return gist.replace(/\\+"/g, '"').slice(0, 300);
}
