import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { errnoOf } from '../../base/errors.ts';
import { briefTask } from '../../base/events.ts';
import { exists } from '../../base/files.ts';
import { attempt, type Command } from '../../base/process.ts';
import type { Settings } from '../../base/settings.ts';
import type { SshSettings } from '../../spec/providers.ts';
import type { Machine } from '../provider.ts';
import { clientConfig, destinationArguments, pathValue } from './client-config.ts';
import { clientMissing, loginFailure, noisyLogin, sshError, wasTurnedAway } from './failures.ts';
import { remoteCommand } from './remote-command.ts';

/** The way to a host. */
export interface Route {
  /** `[user@]host[:port]` */
  target: string;
  ssh: SshSettings;
  /** Once this file exists, only the keys in it are the host's. */
  pinFile?: string | undefined;
  /** `TYPE BASE64`, where the host has told its key in a way that is trusted. No other is then taken. */
  hostKey?: string | undefined;
  /** For hosts whose keys nobody was told: the first that one offers is taken, and noted in this file. */
  learnsInto?: string | undefined;
}

const greeting = 'slipway-logged-in-as-';
const loginMs = 90_000;
const idleMs = 600_000;

/** By operation, and then by host. */
const connections = new WeakMap<Settings, Map<string, Promise<Connection>>>();
const live = new Set<Connection>();

function closeAll(): void {
  for (const connection of live) connection.close();
}

/** The operation's one connection to a host, made if there is none. A failure is not remembered. */
export function connect(route: Route, settings: Settings, signal?: AbortSignal): Promise<Connection> {
  signal?.throwIfAborted();
  const known = connections.get(settings) ?? new Map<string, Promise<Connection>>();
  connections.set(settings, known);
  const forget = (): void => void (known.get(route.target) === opening && known.delete(route.target));
  const opening = known.get(route.target) ?? Connection.open(route, settings.env, forget);
  known.set(route.target, opening);
  return whileWanted(opening, signal);
}

/** Others may wait for the same login, so giving up does not end it. Only a wait for it keeps the process alive. */
async function whileWanted<T>(login: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  const ended = new AbortController();
  const wanted = signal ? AbortSignal.any([signal, ended.signal]) : ended.signal;
  const givenUp = sleep(2 ** 30, undefined, { signal: wanted }).catch(() => {});
  try {
    return await Promise.race([login, givenUp.then(() => Promise.reject(wanted.reason))]);
  } finally {
    ended.abort();
  }
}

export async function disconnect(settings: Settings, target: string): Promise<void> {
  await connections
    .get(settings)
    ?.get(target)
    ?.then(
      (connection) => connection.close(),
      () => {},
    );
}

/** A host as a machine that runs commands as root. Its key must be known. */
export async function sshMachine(
  name: string,
  target: string,
  settings: Settings,
  {
    ssh = {},
    signal,
    ...trust
  }: Partial<Pick<Route, 'ssh' | 'hostKey' | 'learnsInto'>> & { signal?: AbortSignal } = {},
): Promise<Machine> {
  return (await connect({ target, ssh, ...trust }, settings, signal)).machine(name);
}

/**
 * An ssh master, through which all commands to one host go. Its own session reads from this process,
 * so it ends with this process, however that ends.
 */
export class Connection {
  private readonly folder = mkdtempSync(join(plainTemporaryFolder(), 'slipway-ssh-'));
  private readonly configFile = join(this.folder, 'config');
  private master: ChildProcessWithoutNullStreams | undefined;
  private sudo = false;
  // Only a program that goes on after its operation gets this far. Commands that still run are not cut off.
  private readonly idle = setTimeout(() => this.master?.stdin.end(), idleMs).unref();

  private constructor(
    readonly route: Route,
    readonly env: NodeJS.ProcessEnv,
    private pinFile: string | undefined,
    private readonly onClose: () => void,
  ) {
    if (live.size === 0) process.on('exit', closeAll);
    live.add(this);
  }

  static async open(route: Route, env: NodeJS.ProcessEnv, onClose: () => void): Promise<Connection> {
    const connection = new Connection(
      route,
      env,
      (await exists(route.pinFile ?? '')) ? route.pinFile : undefined,
      onClose,
    );
    try {
      connection.writeFiles();
      connection.sudo = (await connection.logInPatiently()) !== 0;
      if (connection.sudo) await connection.requireSudo();
      connection.master?.on('close', onClose);
      return connection;
    } catch (error) {
      connection.close();
      throw error;
    }
  }

  machine(name: string): Machine {
    return {
      name,
      env: this.env,
      wrap: (command, options) =>
        this.ssh(
          [options?.terminal ? '-tt' : '-T', '-e', 'none'],
          remoteCommand(command, { sudo: this.sudo, caller: basename(this.folder) }),
        ),
    };
  }

  /** With no master to share, it makes a connection of its own. */
  ssh(flags: string[], ...remote: string[]): Command {
    const { route, pinFile } = this;
    this.idle.refresh();
    const pin = pinFile ? [`UserKnownHostsFile=${pathValue(pinFile)}`, 'GlobalKnownHostsFile=/dev/null'] : [];
    return [
      'ssh',
      ...['-F', this.configFile, '-S', join(this.folder, 'socket')],
      ...pin.flatMap((option) => ['-o', option]),
      ...flags,
      ...destinationArguments(route.target, route.ssh),
      ...remote,
    ];
  }

  close(): void {
    clearTimeout(this.idle);
    this.master?.kill();
    rmSync(this.folder, { recursive: true, force: true });
    this.onClose();
    live.delete(this);
    if (live.size === 0) process.off('exit', closeAll);
  }

  private writeFiles(): void {
    const { ssh, hostKey, learnsInto } = this.route;
    writeFileSync(this.configFile, clientConfig(ssh, learnsInto), { mode: 0o600 });
    if (hostKey === undefined) return;
    this.pinFile = join(this.folder, 'host-key');
    writeFileSync(this.pinFile, `* ${hostKey.split('\n')[0]}\n`);
  }

  /** An sshd turns away some of the logins that come at once, as those to many hosts do at their jump host. */
  private async logInPatiently(): Promise<number> {
    for (let tries = 1; ; tries++) {
      try {
        return await this.logIn();
      } catch (error) {
        if (tries === 5 || !wasTurnedAway(error)) throw error;
        await sleep(tries * (200 + Math.random() * 600), undefined, { ref: false });
      }
    }
  }

  /** Gives the id of the user. */
  private logIn(): Promise<number> {
    const { target, pinFile } = this.route;
    const session = remoteCommand(['sh', '-c', `echo ${greeting}$(id -u); exec cat`], { sudo: false, caller: '' });
    const [program, ...args] = this.ssh(['-M', '-T'], session);
    const master = spawn(program, args, { env: this.env, detached: true });
    this.master = master;
    for (const handle of [master, ...master.stdio.filter((pipe) => pipe instanceof Socket)]) handle.unref();
    let [output, complaints] = ['', ''];
    return new Promise((resolve, reject) => {
      const fail = (): void => reject(loginFailure(target, complaints + output, pinFile));
      const patience = setTimeout(fail, loginMs).unref();
      master.stdin.on('error', () => {});
      master.stderr.setEncoding('utf8').on('data', (text: string) => {
        complaints = (complaints + text).slice(-10_000);
      });
      master.stdout.setEncoding('utf8').on('data', (text: string) => {
        output += text;
        const [, noise, user] = new RegExp(`^(.*)${greeting}(\\d+)\n`, 's').exec(output) ?? [];
        if (user === undefined) return;
        clearTimeout(patience);
        if (noise) reject(noisyLogin(target, noise));
        else resolve(Number(user));
      });
      master.on('error', (error) => reject(errnoOf(error) === 'ENOENT' ? clientMissing() : error));
      master.on('close', () => {
        clearTimeout(patience);
        fail();
      });
    });
  }

  private async requireSudo(): Promise<void> {
    const { target, pinFile } = this.route;
    const { exitCode, stderr } = await attempt(this.machine(target).wrap(['true']), {
      env: this.env,
      task: briefTask(),
    });
    if (exitCode === 0) return;
    if (exitCode === 255) throw loginFailure(target, stderr, pinFile);
    throw sshError(
      'ssh-no-sudo',
      `The user on ${target} cannot become root: ${stderr.trim().split('\n').at(-1)}`,
      'Log in as root, or let the user run sudo with no password and no terminal.',
    );
  }
}

/** A socket's path may have about 100 bytes, and ssh hands the config's path to a shell unquoted. */
function plainTemporaryFolder(): string {
  return /^\/[\w./-]{0,56}$/.test(tmpdir()) ? tmpdir() : '/tmp';
}
