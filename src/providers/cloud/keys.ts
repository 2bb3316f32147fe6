import { randomBytes } from 'node:crypto';
import { mkdir, readFile, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Task } from '../../base/events.ts';
import { exists, readIfPresent, writeAtomically } from '../../base/files.ts';
import { run } from '../../base/process.ts';

export interface SshKeyPair {
  privateKey: string;
  /** `TYPE BASE64` */
  publicKey: string;
}

export function bareKey(line: string): string {
  return line.trim().split(' ', 2).join(' ');
}

/** The SSH keys in a cluster's folder: slipway's own, and those by which it knows each machine. */
export class SshKeys {
  readonly identityFile: string;
  private readonly pairs = new Map<string, Promise<SshKeyPair>>();

  constructor(
    private readonly folder: string,
    private readonly env: NodeJS.ProcessEnv,
  ) {
    this.identityFile = join(folder, 'id_rsa');
  }

  /** RSA, as some clouds take no other. */
  own(task: Task): Promise<SshKeyPair> {
    return this.pair(this.identityFile, ['-t', 'rsa', '-b', '3072'], task);
  }

  /** A host key for a machine's user data. It vouches for the first login, at which the machine makes another. */
  first(machine: string, task: Task): Promise<SshKeyPair> {
    return this.pair(this.firstFile(machine), ['-t', 'ed25519'], task);
  }

  pinFile(machine: string): string {
    return join(this.folder, 'known-hosts', machine);
  }

  async pinned(machine: string): Promise<string | undefined> {
    return (await readIfPresent(this.pinFile(machine)))?.slice('* '.length).trim();
  }

  /** Whether the machine has been given a host key of its own. */
  async isMet(machine: string): Promise<boolean> {
    const [pinned, first] = await Promise.all([this.pinned(machine), readIfPresent(`${this.firstFile(machine)}.pub`)]);
    return pinned !== undefined && pinned !== bareKey(first ?? '');
  }

  pin(machine: string, publicKey: string): Promise<void> {
    return writeAtomically(this.pinFile(machine), `* ${publicKey}\n`);
  }

  async forget(machine: string): Promise<void> {
    const first = this.firstFile(machine);
    this.pairs.delete(first);
    for (const file of [this.pinFile(machine), `${first}.pub`, first]) await rm(file, { force: true });
  }

  private firstFile(machine: string): string {
    return join(this.folder, 'first-keys', machine);
  }

  private pair(file: string, type: string[], task: Task): Promise<SshKeyPair> {
    const pair = this.pairs.get(file) ?? this.readOrMake(file, type, task);
    this.pairs.set(file, pair);
    pair.catch(() => this.pairs.delete(file));
    return pair;
  }

  /** The public half comes last, so a pair that has it is whole. */
  private async readOrMake(file: string, type: string[], task: Task): Promise<SshKeyPair> {
    if (!(await exists(`${file}.pub`))) {
      const temporary = `${file}.${randomBytes(4).toString('hex')}.tmp`;
      await mkdir(dirname(file), { recursive: true, mode: 0o700 });
      const options = { task, env: this.env, purpose: 'make an SSH key' };
      await run(['ssh-keygen', '-q', ...type, '-N', '', '-C', '', '-f', temporary], options);
      for (const ending of ['', '.pub']) await rename(temporary + ending, file + ending);
    }
    return { privateKey: await readFile(file, 'utf8'), publicKey: bareKey(await readFile(`${file}.pub`, 'utf8')) };
  }
}
