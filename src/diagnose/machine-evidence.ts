import * as z from 'zod';
import { parseIfJson } from '../base/json.ts';
import type { Files, MachineFacts } from './facts.ts';
import { type Line, linesOf } from './lines.ts';

export interface Unit {
  state: string;
  /** By systemd itself, since it was last started by hand. */
  restarts: number;
  command: string;
  line: Line;
}

/** `text` is the message alone. */
export interface JournalLine extends Line {
  agoMs: number;
  fromSystemd: boolean;
}

/** One run of a container of the namespace kube-system. */
export interface Run {
  pod: string;
  container: string;
  /** Its log's folder, which differs for each version of a static pod. */
  folder: string;
  restarts: number;
  createdAt: number;
  startedAgoMs: number;
  /** Absent while it runs. */
  end?: { exitCode: number; reason: string; agoMs: number };
  line: Line;
  log(): Line[];
}

export interface ProbeResult {
  what: string;
  name: string;
  /** `open` is a connection, but no answer in time. */
  outcome: 'answers' | 'open' | 'closed';
  /** The status of an answer, or why it is closed. */
  detail: string;
  /** The API is ready, or refuses to tell strangers. */
  isUp: boolean;
  line: Line;
}

/** containerd's own record. Times are in nanoseconds. */
const runStatus = z.object({
  CreatedAt: z.number(),
  StartedAt: z.number(),
  FinishedAt: z.number(),
  ExitCode: z.number(),
  Reason: z.string().default(''),
});

/** What collect.sh gave for one machine. Ages are by that machine's own clock. */
export class MachineEvidence {
  readonly name: string;
  readonly nowMs: number;

  constructor(
    readonly facts: MachineFacts,
    private readonly files: Files,
  ) {
    this.name = facts.name;
    this.nowMs = Number(this.lines('clock.txt')[0]?.text) * 1000;
  }

  lines(file: string): Line[] {
    return linesOf(this.files, `machines/${this.name}/${file}`);
  }

  /** The files in one of its folders. */
  list(folder: string): string[] {
    const prefix = `machines/${this.name}/`;
    const paths = [...this.files.keys()].filter((path) => path.startsWith(`${prefix}${folder}/`));
    return paths.map((path) => path.slice(prefix.length));
  }

  /** Nothing if it is not installed. */
  unit(name: string): Unit | undefined {
    const blocks: Line[][] = [];
    for (const line of this.lines('units.txt')) {
      const block = blocks.at(-1);
      if (block && block.at(-1)?.line === line.line - 1) block.push(line);
      else blocks.push([line]);
    }
    const block = blocks.find((lines) => lines.some(({ text }) => text === `Id=${name}.service`)) ?? [];
    const find = (key: string): Line | undefined => block.find(({ text }) => text.startsWith(`${key}=`));
    const value = (key: string): string => find(key)?.text.slice(key.length + 1) ?? '';
    const line = find('ActiveState');
    if (!line || value('LoadState') === 'not-found') return undefined;
    return { state: value('ActiveState'), restarts: Number(value('NRestarts')), command: value('ExecStart'), line };
  }

  journal(unit: string): JournalLine[] {
    return this.lines(`journals/${unit}.log`).flatMap((line) => {
      const [prefix, time = '', writer] = /^(\d{4}-\S+) \S+ (\S+?)(?:\[\d+\])?: /.exec(line.text) ?? [];
      if (!prefix) return [];
      const agoMs = this.nowMs - Date.parse(time);
      return { ...line, text: line.text.slice(prefix.length), agoMs, fromSystemd: writer === 'systemd' };
    });
  }

  /** The newest first. */
  get runs(): Run[] {
    const runs = this.lines('containers.txt').flatMap((line): Run[] => {
      const match = /^((pods\/kube-system_([^_/]+)_[^/]+\/([^/]+))\/(\d+)\.log) (.*)/.exec(line.text);
      const [, path = '', folder = '', pod = '', container = '', restarts, json = ''] = match ?? [];
      const status = runStatus.safeParse(parseIfJson(json)).data;
      if (!status) return [];
      const ago = (nanoseconds: number): number => this.nowMs - nanoseconds / 1e6;
      const end = { exitCode: status.ExitCode, reason: status.Reason, agoMs: ago(status.FinishedAt) };
      const log = (): Line[] =>
        this.lines(path).map((each) => ({ ...each, text: each.text.replace(/^\S+ std(out|err) [PF] /, '') }));
      const times = { createdAt: status.CreatedAt, startedAgoMs: ago(status.StartedAt || status.CreatedAt) };
      return [
        {
          pod,
          container,
          folder,
          restarts: Number(restarts),
          ...times,
          ...(status.FinishedAt > 0 && { end }),
          line,
          log,
        },
      ];
    });
    return runs.sort((a, b) => b.createdAt - a.createdAt);
  }

  probes(what: 'api' | 'endpoint' | 'etcd-peer'): ProbeResult[] {
    return this.lines('probes.txt').flatMap((line) => {
      const [, kind, name = '', word, detail = ''] = /^(\S+) (\S+) \S+ \d+ (\w+)(?:: (.*))?$/.exec(line.text) ?? [];
      const outcome = (['answers', 'open', 'closed'] as const).find((each) => each === word);
      if (kind !== what || !outcome) return [];
      return { what, name, outcome, detail, isUp: outcome === 'answers' && /^(200|401|403)$/.test(detail), line };
    });
  }

  /** Its own API server's. */
  get apiProbe(): ProbeResult | undefined {
    return this.probes('api').find(({ name }) => name === this.name);
  }
}
