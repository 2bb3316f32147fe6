import { type Finding, messageOf, type Problem, SlipwayError } from '../base/errors.ts';
import { redact } from '../base/redactor.ts';
import { someOf } from '../base/words.ts';
import type { OutputFlags } from './options.ts';

/** Results go to standard output, and nothing else does. */
export function printResult(flags: OutputFlags, result: unknown, asText: () => string): void {
  const text = flags.output === 'json' ? JSON.stringify(result, null, 2) : asText();
  if (text) process.stdout.write(text.endsWith('\n') ? text : `${text}\n`);
}

export function table(header: string[], rows: (string | number)[][]): string {
  const cells = [header, ...rows.map((row) => row.map(String))];
  const widths = header.map((_, column) => Math.max(...cells.map((row) => row[column]?.length ?? 0)));
  const line = (row: string[]): string => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('   ');
  return cells.map((row) => line(row).trimEnd()).join('\n');
}

/** In the form that editors and terminals turn into a link. */
export function problemLine({ severity, code, message, path, file, line, column }: Problem): string {
  const place = [file, line, column].filter((part) => part !== undefined && part !== null).join(':');
  return printable(`${[place, severity, path, message].filter(Boolean).join(': ')} [${code}]`);
}

export function errorText(error: unknown): string {
  if (!(error instanceof SlipwayError)) return `error: ${printable(redact(messageOf(error)))}\n`;
  const lines = [
    ...error.problems.map(problemLine),
    `error [${error.code}]: ${printable(error.message)}`,
    ...(error.hint
      ? printable(error.hint)
          .split('\n')
          .map((line) => `  ${line}`)
      : []),
    ...(error.findings.length > 0 ? ['', findingsText(error.findings)] : []),
    ...(error.logBundle ? ['', `The evidence is in ${printable(error.logBundle)}`] : []),
  ];
  return `${lines.join('\n')}\n`;
}

export function findingsText(findings: readonly Finding[]): string {
  const blocks = findings.map(({ code, cause, machines, evidence, fix }, index) =>
    [
      `finding ${index + 1} [${code}]${machines.length > 0 ? ` on ${someOf(machines)}` : ''}: ${cause}`,
      ...evidence.flatMap(({ file, line, text }) => [`  ${file}:${line}`, `    ${text}`]),
      `  fix: ${fix}`,
    ].join('\n'),
  );
  return printable(blocks.join('\n\n'));
}

/** Text from a file or a node must not drive the terminal. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, '\ufffd');
}
