import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { SlipwayError } from '../../base/errors.ts';
import { quietTask, type Task } from '../../base/events.ts';
import { parseIfJson } from '../../base/json.ts';
import { attempt, type Command, type Outcome, type RunOptions, run } from '../../base/process.ts';
import { within } from '../../base/wait.ts';
import type { Container, Engine, EngineImage, EngineName } from '../engine.ts';
import type { Machine } from '../provider.ts';
import type { Dialect, EngineInfo, EngineNetwork } from './dialect.ts';
import { containerSchema, imageSchema } from './inspect.ts';

/** A VM that sleeps takes connections and never answers. */
const answerWithinMs = 30_000;
/** A listing waits for the locks of containers that are busy. */
const listWithinMs = 60_000;
const pulseMs = 15_000;

/** An engine, driven through its own client, so that contexts, DOCKER_HOST and connections mean what they always do. */
export class EngineClient implements Engine {
  readonly name: EngineName;
  private asked: Promise<EngineInfo> | undefined;

  constructor(
    readonly dialect: Dialect,
    readonly env: NodeJS.ProcessEnv,
  ) {
    this.name = dialect.name;
  }

  /** It may take any time, as an import does, for as long as an engine that can answer others does. */
  command(...args: string[]): Command {
    const command: Command = [this.name, ...args];
    if (!this.dialect.answersWhileBusy) return command;
    return Object.assign(command, { watch: (signal: AbortSignal) => this.takePulse(signal) });
  }

  run(args: string[], { task = quietTask(), ...options }: RunOptions): Promise<string> {
    return run(this.command(...args), { failure: 'infrastructure', ...options, task, env: this.env });
  }

  info(): Promise<EngineInfo> {
    this.asked ??= this.askInfo();
    return this.asked;
  }

  async containers(label: string, task: Task): Promise<Container[]> {
    const ids = await this.list(['ps', '--all', `--filter=label=${label}`], task);
    return this.inspect('container', ids, containerSchema, task);
  }

  async networks(task: Task): Promise<EngineNetwork[]> {
    return this.inspect('network', await this.list(['network', 'ls'], task), this.dialect.network, task);
  }

  async findImage(reference: string, task: Task): Promise<EngineImage | undefined> {
    return (await this.inspect('image', [reference], imageSchema, task))[0];
  }

  async hostEndpoint(container: Container, port: number): Promise<{ address: string; port: number }> {
    const fault = this.dialect.portFault((await this.info()).version);
    const found = container.ports.find(({ protocol, containerPort }) => protocol === 'TCP' && containerPort === port);
    if (found && !fault) return { address: found.hostAddress, port: found.hostPort };
    const message = `The host port for port ${port} of ${container.name} is not known. ${fault ?? 'It is not published.'}`;
    throw new SlipwayError('port-unknown', message, { kind: 'infrastructure' });
  }

  machine(name: string): Machine {
    return {
      name,
      env: this.env,
      wrap: (command, { terminal = false } = {}) => {
        const options = terminal ? ['--tty', `--env=TERM=${this.env.TERM ?? 'xterm'}`] : [];
        return this.command('exec', '--interactive', ...options, name, ...command);
      },
      unpackInto: (folder) => this.command(...this.dialect.unpackArguments(name, folder)),
    };
  }

  async remove(containers: readonly string[], task: Task, { keepVolumes = false } = {}): Promise<void> {
    if (containers.length === 0) return;
    const args = ['rm', '--force', ...(keepVolumes ? [] : ['--volumes']), ...this.dialect.removeFlags, ...containers];
    await this.run(args, { task, purpose: `remove ${containers.join(', ')}` });
  }

  async removeVolumes(label: string, task: Task): Promise<void> {
    const volumes = await this.list(['volume', 'ls', `--filter=label=${label}`], task);
    if (volumes.length > 0) await this.run(['volume', 'rm', ...volumes], { task, purpose: 'remove volumes' });
  }

  saveCommand(references: readonly string[]): Command {
    return this.command('save', ...this.dialect.saveFlags, '--', ...references);
  }

  async list(args: string[], task: Task): Promise<string[]> {
    const { exitCode, stdout, stderr } = await this.ask([...args, '--quiet'], listWithinMs, task);
    if (exitCode !== 0) throw this.silent(stderr);
    return stdout.split('\n').filter(Boolean);
  }

  /** Leaves out what is not there, as another program may remove anything at any time. */
  private async inspect<T>(kind: string, names: string[], shape: z.ZodType<T>, task: Task): Promise<T[]> {
    if (names.length === 0) return [];
    const { stdout, stderr } = await this.ask([kind, 'inspect', '--', ...names], listWithinMs, task);
    const found = z.array(shape).safeParse(parseIfJson(stdout));
    if (found.success) return found.data;
    throw this.silent(stderr || z.prettifyError(found.error));
  }

  private ask(args: string[], limitMs: number, task: Task): Promise<Outcome> {
    return within(
      task,
      limitMs,
      (limited) => attempt([this.name, ...args], { task: limited, env: this.env, failure: 'infrastructure' }),
      () => this.silent(`nothing came of "${this.name} ${args[0]}" for ${limitMs / 1000} s`),
    );
  }

  private async takePulse(signal: AbortSignal): Promise<never> {
    for (;;) {
      await sleep(pulseMs, undefined, { signal });
      await this.ask(['version'], listWithinMs, quietTask(signal));
    }
  }

  private async askInfo(): Promise<EngineInfo> {
    const { stdout, stderr } = await this.ask(['info', '--format={{json .}}'], answerWithinMs, quietTask());
    const answer = parseIfJson(stdout);
    const info = this.dialect.info.safeParse(answer);
    if (info.success) return info.data;
    const refusal = z
      .object({ ServerErrors: z.array(z.string()) })
      .safeParse(answer)
      .data?.ServerErrors.join(' ');
    throw this.silent(refusal ?? (stderr || `"${this.name} info" is not ${this.dialect.title}'s`));
  }

  private silent(reason: string): SlipwayError {
    return new SlipwayError('engine-unreachable', `${this.dialect.title} does not answer: ${reason.trim()}`, {
      kind: 'infrastructure',
      hint: `Check that "${this.name} info" works for this user.`,
    });
  }
}
