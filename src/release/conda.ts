import { chmod, copyFile, mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { diskFull, SlipwayError } from '../base/errors.ts';
import type { Task } from '../base/events.ts';
import { parseIfJson } from '../base/json.ts';
import { attempt } from '../base/process.ts';
import { findProgram } from '../base/programs.ts';
import { type Builder, packageSchema } from './cache.ts';
import { kubernetesPrograms } from './source.ts';

const programs = [...kubernetesPrograms, 'coredns'];

const searchAnswer = z.object({ result: z.object({ pkgs: z.array(z.object({ version: z.string() })) }) });
const createAnswer = z.object({ actions: z.object({ LINK: z.array(packageSchema) }) });

/** Kubernetes from conda-forge, through the host's client, which verifies each download against the channel's index. */
export class CondaChannel {
  constructor(
    private readonly env: NodeJS.ProcessEnv,
    /** Where the client keeps its index, in place of the user's own folders. */
    private readonly folder: string,
  ) {}

  async versions(task: Task): Promise<string[]> {
    task.progress("reading conda-forge's index");
    const answer = await this.ask(['search', 'kubernetes-server'], searchAnswer, this.folder, task);
    return [...new Set(answer.result.pkgs.map((found) => found.version))];
  }

  builder(version: string, task: Task): Builder {
    return async ({ root, scratch }) => {
      task.progress(`downloading Kubernetes ${version}`);
      const prefix = join(scratch, 'prefix');
      const wanted = [...['server', 'node', 'client'].map((part) => `kubernetes-${part}==${version}`), 'coredns'];
      const create = ['create', '--yes', '--no-deps', '--prefix', prefix, ...wanted];
      const answer = await this.ask(create, createAnswer, scratch, task);
      await mkdir(join(root, 'bin'));
      for (const folder of [root, join(root, 'bin')]) await chmod(folder, 0o755);
      for (const program of programs) {
        await copyFile(join(prefix, 'bin', program), join(root, 'bin', program));
        await chmod(join(root, 'bin', program), 0o755);
      }
      return { source: 'packages', packages: answer.actions.LINK };
    };
  }

  async client(): Promise<string> {
    const client = (await findProgram('micromamba', this.env)) ?? (await findProgram('mamba', this.env));
    if (client) return client;
    throw new SlipwayError('source-unusable', 'Kubernetes comes from conda-forge, and micromamba is not on PATH.', {
      kind: 'infrastructure',
      hint: 'Install micromamba, or mamba 2.',
    });
  }

  private async ask<T>(args: string[], shape: z.ZodType<T>, state: string, task: Task): Promise<T> {
    const client = await this.client();
    await mkdir(state, { recursive: true });
    const env = {
      ...this.env,
      MAMBA_ROOT_PREFIX: join(state, 'mamba'),
      CONDA_PKGS_DIRS: join(state, 'packages'),
      MAMBA_REGISTER_ENVS: 'false',
    };
    const channel = ['--override-channels', '--channel', 'conda-forge'];
    const { exitCode, stdout, stderr } = await attempt([client, ...args, '--json', ...channel], { task, env });
    const answer = exitCode === 0 ? shape.safeParse(parseIfJson(stdout)) : undefined;
    if (answer?.success) return answer.data;
    // The client has removed what it wrote, so the disk may no longer look full.
    const unwritten = /Failed writing received data to disk|No space left on device/.exec(stdout + stderr);
    if (unwritten) throw diskFull(state, unwritten[0]);
    const complaint = (stderr.trim() || stdout.trim()).split('\n').slice(-8).join('\n');
    throw new SlipwayError('download-failed', `conda-forge did not give Kubernetes: ${complaint}`, {
      kind: 'infrastructure',
      hint: `Check that "micromamba search -c conda-forge kubernetes-server" works, or set SLIPWAY_SOURCE=upstream.`,
    });
  }
}
