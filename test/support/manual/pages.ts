// The manual's pages, and the examples in them.
import { readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('../../..', import.meta.url));

export function filesIn(folder: string, pattern: RegExp): string[] {
  const names = readdirSync(join(root, folder), { recursive: true, encoding: 'utf8' });
  return names.filter((name) => pattern.test(name)).map((name) => join(root, folder, name));
}

export interface Excerpt {
  /** As in `docs/ssh.md:12`. */
  place: string;
  text: string;
}

export interface Page {
  /** From the checkout. */
  name: string;
  /** With the lines of its code blocks blank. */
  prose: string;
  blocks: (Excerpt & { language: string })[];
}

const fenced = /^( *)```(\w*)\n(.*?)^\1```$/gms;

export const placeIn = (name: string, text: string, index: number): string =>
  `${name}:${text.slice(0, index).split('\n').length}`;

export function readPage(name: string): Page {
  const text = readFileSync(join(root, name), 'utf8');
  const blocks = [...text.matchAll(fenced)].map(({ 1: indent, 2: language = '', 3: body = '', index }) => ({
    place: placeIn(name, text, index),
    language,
    text: body.replace(new RegExp(`^${indent}`, 'gm'), ''),
  }));
  return { name, blocks, prose: text.replace(fenced, (block) => block.replace(/[^\n]/g, '')) };
}

/** All but the report of the API, which is a tool's. */
export const readPages = (): Page[] =>
  ['README.md', ...filesIn('docs', /(?<!\.api)\.md$/).map((path) => relative(root, path))].map(readPage);

/** Those that a config names, and that its reader is to bring. */
export const filesNamedIn = (config: string): string[] => config.match(/(?<=(?:File|url): )[\w.-]+(?=[\s,])/g) ?? [];

/** Of a recorded session, only what was typed. */
export function scriptsIn({ blocks }: Page): Excerpt[] {
  return blocks.flatMap(({ place, language, text }) => {
    if (language === 'console') return { place, text: text.replace(/^(?!\$ ).*/gm, '') };
    return language === 'sh' ? { place, text } : [];
  });
}

/** The words of each simple command in a script. Quotes are taken off, and nothing is expanded. */
export function commandsIn(script: string): string[][] {
  const tokens = script
    .replaceAll('\\\n', ' ')
    .match(/#.*|\d?[<>]+ *[^\s(]*|[\n;|&()]|(?:'[^']*'|"[^"]*"|[^\s;|&()<>'"])+/g);
  const commands: string[][] = [[]];
  for (const token of tokens ?? []) {
    if (/^[\n;|&()]$/.test(token)) commands.push([]);
    else if (!/^(#|\d?[<>])/.test(token)) commands.at(-1)?.push(token.replace(/'([^']*)'|"([^"]*)"/g, '$1$2'));
  }
  const isPrefix = (word: string) => /^(\$|sudo|\w+=.*)$/s.test(word);
  return commands
    .filter((words) => !words.every(isPrefix))
    .map((words) => words.slice(words.findIndex((word) => !isPrefix(word))));
}
