import { randomUUID } from 'node:crypto';
import { Writable } from 'node:stream';
import { messageOf, SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { attempt } from '../../base/process.ts';
import { readResource } from '../../base/resources.ts';
import type { Machine } from '../../providers/provider.ts';
import type { Files, MachineFacts } from '../facts.ts';
import { describeCertificates } from './certificates.ts';
import { untilAborted } from './deadline.ts';
import { scrubManifest } from './scrub.ts';

export interface Source extends Pick<MachineFacts, 'name' | 'role' | 'address'> {
  open(): Promise<Machine>;
}

export interface Probe {
  what: 'api' | 'endpoint' | 'etcd-peer';
  name: string;
  host: string;
  port: number;
}

export interface MachineRequest {
  /** The rules read only the core. */
  depth: 'core' | 'full';
  probes: Probe[];
  maxBytes: number;
  timeoutMs: number;
}

export interface MachineHarvest {
  facts: MachineFacts;
  files: Files;
  leftOut: string[];
}

/** A machine that has said nothing by then is taken to hang. */
const firstWordMs = 20_000;

/** Gives what came before the machine failed or a limit was reached. It fails only if the task is stopped. */
export async function collectMachine(source: Source, request: MachineRequest, task: Task): Promise<MachineHarvest> {
  const { name, role, address } = source;
  const facts: MachineFacts = { name, role, address, askedAt: Date.now() };
  const limits = new AbortController();
  const stop = (message: string): void => limits.abort(new SlipwayError('no-answer', message));
  const after = (ms: number, what: string): NodeJS.Timeout => setTimeout(stop, ms, `${what} within ${ms / 1000} s`);
  const silence = after(Math.min(firstWordMs, request.timeoutMs), 'it did not answer');
  const lateness = after(request.timeoutMs, 'it did not finish');

  const mark = randomUUID();
  const chunks: Buffer[] = [];
  let bytes = 0;
  const output = new Writable({
    write(chunk: Buffer, _, done): void {
      clearTimeout(silence);
      // A login script may print first, and the clock is only read after the first mark.
      if (bytes < 65_536 && !/clock\.txt\n\d+\n/.test(Buffer.concat(chunks).toString())) facts.answeredAt = Date.now();
      bytes += chunk.length;
      if (bytes > request.maxBytes) stop(`it has more than its share of ${request.maxBytes} bytes`);
      else chunks.push(chunk);
      done();
    },
  });
  const signal = AbortSignal.any([task.signal, limits.signal]);
  const ask = async (): Promise<never> => {
    const machine = await source.open();
    const probes = request.probes.flatMap(({ what, name, host, port }) => [what, name, host, String(port)]);
    const command = machine.wrap(['sh', '-s', '--', mark, request.depth, role, ...probes]);
    const input = await readResource('collect.sh');
    const { exitCode, stderr } = await attempt(command, { task: { ...task, signal }, input, output, env: machine.env });
    throw new SlipwayError('command-failed', stderr.trim().split('\n').slice(-4).join('\n') || `exit code ${exitCode}`);
  };
  const ending = await untilAborted(ask(), signal).catch((error: unknown) => error);
  for (const timer of [silence, lateness]) clearTimeout(timer);
  task.signal.throwIfAborted();

  const { files, cut, complete } = splitOutput(Buffer.concat(chunks).toString(), mark);
  const leftOut = cut.map((path) => `${name}: all but the end of ${path}`);
  if (files.size === 0) facts.unreached = problemOf(ending);
  if (!complete) leftOut.push(`${name}: ${files.size === 0 ? 'everything' : 'the rest'}, as ${messageOf(ending)}`);
  return { facts, files, leftOut };
}

function problemOf(error: unknown): { code: string; message: string } {
  if (!(error instanceof SlipwayError)) return { code: 'unexpected', message: messageOf(error) };
  const { code, message } = error.problems[0] ?? error;
  return { code, message };
}

/** A file that was cut loses its first line too, and one that was under way is dropped: half a secret is not known. */
export function splitOutput(text: string, mark: string): { files: Files; cut: string[]; complete: boolean } {
  const sections = text.split(`\n${mark} `).slice(1);
  const complete = /^\d+ end\n/.test(sections.pop() ?? '');
  const files: Files = new Map();
  const cut: string[] = [];
  for (const section of sections) {
    const [header = '', limit, path = ''] = /^(\d+) (.*)\n?/.exec(section) ?? [];
    let body = section.slice(header.length);
    if (Buffer.byteLength(body) > Number(limit)) {
      body = body.replace(/^[^\n]*\n?/, '');
      cut.push(path);
    }
    const safePath = path.replace(/[^\w./@-]|\.\.|^\//g, '_');
    if (path) files.set(safePath, prepared(safePath, body));
  }
  return { files, cut, complete };
}

function prepared(path: string, text: string): string {
  if (path === 'certificates.txt') return describeCertificates(text);
  if (path.startsWith('manifests/')) return scrubManifest(text);
  // The runtime breaks long lines, perhaps in the middle of a secret.
  return path.startsWith('pods/') ? joinBrokenLines(text) : text;
}

function joinBrokenLines(log: string): string {
  let goesOn = false;
  const parts = log.split('\n').map((line) => {
    const [prefix = '', tag] = /^\S+ std(?:out|err) ([PF]) /.exec(line) ?? [];
    const part = goesOn ? line.slice(prefix.length) : line;
    goesOn = tag === 'P';
    return goesOn ? part : `${part}\n`;
  });
  return parts.join('').slice(0, -1);
}
