import { randomBytes } from 'node:crypto';
import { link, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { errnoOf, messageOf, type Problem, SlipwayError } from '../../base/errors.ts';
import { exists, writeAtomically } from '../../base/files.ts';
import { isJsonObject, type Json, type JsonObject } from '../../base/json.ts';
import { readUserFile } from '../../base/text.ts';
import { toYaml } from '../../base/yaml.ts';
import { inspectConfig, loadSpec } from '../../spec/load.ts';
import { installConfigName } from '../stages/config.ts';
import { platformQuestion, type Question, questionsFor } from './questions.ts';

/** Gives an answer, or for a `public-key` its file; nothing skips the question. `complaint` is about the last answer. */
export type Ask = (question: Question, complaint: string | undefined) => Promise<string>;

export interface InstallConfigRequest {
  dir: string;
  /** By flag. */
  given: ReadonlyMap<string, string>;
  /** Absent where nobody can be asked. */
  ask: Ask | undefined;
}

export interface InstallConfigResult {
  file: string;
  /** False if the file was there already. */
  created: boolean;
  warnings: Problem[];
}

export async function createInstallConfig(request: InstallConfigRequest): Promise<InstallConfigResult> {
  const file = resolve(join(request.dir, installConfigName));
  const created = !(await exists(file)) && (await writeIfAbsent(file, await compose(request)));
  return { file, created, warnings: (await loadSpec({ file })).warnings };
}

async function compose(request: InstallConfigRequest): Promise<string> {
  const { given, ask } = request;
  if (!given.has(platformQuestion.flag)) requireFlags([platformQuestion, ...questionsFor('')], request);
  const platform = given.get(platformQuestion.flag) ?? (await ask?.(platformQuestion, undefined)) ?? '';
  const questions = questionsFor(platform);
  const stray = [...given.keys()].filter((flag) => ![platformQuestion, ...questions].some((one) => one.flag === flag));
  if (stray.length > 0) throw usage('invalid-option', `The platform ${platform} takes no ${dashed(stray)}.`);
  requireFlags(questions, request);

  // Flags that give all that is required make a script, which must not stop to ask.
  const isComplete = [platformQuestion, ...questions].every(({ flag, optional }) => optional || given.has(flag));
  let config = withAnswer({ apiVersion: 'v1', baseDomain: '', metadata: { name: '' } }, platformQuestion, platform);
  for (const question of questions) {
    const flagged = given.get(question.flag);
    if (flagged !== undefined)
      config = withAnswer(config, question, question.file ? await contentOf(flagged, question) : flagged);
    else if (ask && !(question.optional && isComplete)) config = await askUntilValid(config, question, ask);
  }
  const problems = await faultsOf(config);
  if (problems.length > 0)
    throw new SlipwayError('invalid-config', 'The answers make no valid config.', { kind: 'config', problems });
  return toYaml(config);
}

function requireFlags(questions: Question[], { given, ask }: InstallConfigRequest): void {
  const missing = questions.filter(({ flag, optional }) => !optional && !given.has(flag)).map(({ flag }) => flag);
  if (!ask && missing.length > 0) throw usage('missing-option', `With no terminal to ask on, give ${dashed(missing)}.`);
}

/** The reader of install-configs judges each answer, so the wizard has no rules of its own. */
async function askUntilValid(config: JsonObject, question: Question, ask: Ask): Promise<JsonObject> {
  for (let complaint: string | undefined; ; ) {
    const answer = await ask(question, complaint);
    if (!answer) return config;
    const next = withAnswer(
      config,
      question,
      question.file === 'public-key' ? await contentOf(answer, question) : answer,
    );
    complaint = (await faultsOf(next)).find(({ path }) => path.startsWith(question.path))?.message;
    if (!complaint) return next;
  }
}

/** The reader lets a template's placeholder pass for a key or a secret, but an answer is meant to work. */
async function faultsOf(config: JsonObject): Promise<Problem[]> {
  const { problems } = await inspectConfig({ config });
  return problems
    .filter(({ severity, code }) => severity === 'error' || code === 'placeholder')
    .map((problem) => ({ ...problem, severity: 'error', message: problem.message.replace(/ It is left out.*/, '') }));
}

function withAnswer(config: JsonObject, { path, value }: Question, answer: string): JsonObject {
  const set = (parent: Json | undefined, [key = '', ...rest]: string[]): JsonObject => {
    const object = isJsonObject(parent) ? parent : {};
    return { ...object, [key]: rest.length > 0 ? set(object[key], rest) : (value?.(answer) ?? answer) };
  };
  return set(config, path.split('.'));
}

async function contentOf(path: string, { flag, file }: Question): Promise<string> {
  try {
    return (await readUserFile(path)).replace(/[\r\n]+$/, '');
  } catch (error) {
    // What was given in place of a path may be the secret itself.
    const reason = file === 'secret' ? errnoOf(error) : messageOf(error);
    throw usage('file-unreadable', `Could not read the file that --${flag} names: ${reason}.`);
  }
}

/** A link, unlike a rename, never replaces a file that has appeared meanwhile. */
async function writeIfAbsent(file: string, content: string): Promise<boolean> {
  const temporary = `${file}.${randomBytes(4).toString('hex')}`;
  try {
    await writeAtomically(temporary, content, 0o600);
    await link(temporary, file);
    return true;
  } catch (cause) {
    if (await exists(file)) return false;
    throw new SlipwayError('write-failed', `Could not write ${file}: ${messageOf(cause)}`, { cause });
  } finally {
    await rm(temporary, { force: true }).catch(() => {});
  }
}

const dashed = (flags: string[]): string => flags.map((flag) => `--${flag}`).join(', ');

function usage(code: string, message: string): SlipwayError {
  return new SlipwayError(code, message, { kind: 'usage' });
}
