import { createWriteStream } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { PassThrough, Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { messageOf } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { readIfPresent } from '../../base/files.ts';
import { type Command, run } from '../../base/process.ts';
import { Redactor } from '../../base/redactor.ts';
import type { Settings } from '../../base/settings.ts';
import type { Machine } from '../../providers/provider.ts';
import type { WaitOptions } from '../api.ts';
import { allSecretsOf } from '../diagnose/secrets.ts';
import { OpenFiles } from '../load/open-files.ts';
import { runContextOf } from '../options.ts';
import { runStep } from '../steps.ts';
import { balancerRole, type KindCluster, type KindNode, runningMachine } from './clusters.ts';

const nodeReports: Record<string, Command> = {
  'kubernetes-version.txt': ['sh', '-c', 'cat /kind/version 2>/dev/null || kubelet --version | cut -d " " -f 2'],
  'journal.log': ['journalctl', '--no-pager'],
  'kubelet.log': ['journalctl', '--no-pager', '--unit=kubelet.service'],
  'containerd.log': ['journalctl', '--no-pager', '--unit=containerd.service'],
  'images.log': ['ctr', '--namespace=k8s.io', 'images', 'list'],
};

// Not all of /var/log, where an audit log may hold Secrets. tar exits 1 for a file that grows as it is read.
const packPodLogs = 'tar -ch --hard-dereference --ignore-failed-read -C /var/log pods containers || [ $? = 1 ]';

const batchLength = 65_536;

/** Writes the files that kind would. What cannot be had is a warning, as logs matter most when things are broken. */
export function exportLogs(
  cluster: KindCluster,
  options: WaitOptions & { folder: string; version: string },
  settings: Settings,
): Promise<void> {
  const { engine, stored } = cluster;
  const { folder } = options;

  async function collect(task: Task): Promise<void> {
    const redactor = new Redactor().learn(stored ? await allSecretsOf(stored, task) : [], [cluster.name]);
    const save: Save = async (path, text) => {
      await mkdir(dirname(path), { recursive: true });
      await pipeline(withoutSecrets(text, redactor), createWriteStream(path));
    };
    const warn = (error: unknown): void => {
      task.signal.throwIfAborted();
      task.emit({ type: 'warning', code: 'logs-incomplete', message: messageOf(error) });
    };
    const report = async (path: string, command: Command): Promise<void> => {
      const output = new PassThrough();
      const running = run(command, { task, output, env: settings.env, purpose: `write ${path}` }).catch(warn);
      await Promise.all([save(join(folder, path), output), running.finally(() => output.end())]);
    };
    const collectNode = async (node: KindNode): Promise<void> => {
      if (engine) await report(join(node.name, 'inspect.json'), engine.command('inspect', node.name));
      if (engine) await report(join(node.name, 'serial.log'), engine.command('logs', node.name));
      if (node.role === balancerRole) return;
      const machine = await runningMachine(cluster, node).catch(warn);
      if (!machine) return;
      for (const [file, command] of Object.entries(nodeReports))
        await report(join(node.name, file), machine.wrap(command));
      await savePodLogs(machine, join(folder, node.name), save, settings, task).catch(warn);
    };

    await save(join(folder, 'kind-version.txt'), [options.version]);
    const log = stored && (await readIfPresent(stored.folder.pathOf('log')));
    if (log) await save(join(folder, 'slipway.log'), [log]);
    await Promise.all([
      engine && report(`${engine.name}-info.txt`, engine.command('info')),
      ...cluster.nodes.map(collectNode),
    ]);
  }
  return runStep(runContextOf(options), { id: 'logs', title: 'Export logs', failure: 'other', run: collect });
}

async function savePodLogs(machine: Machine, folder: string, save: Save, { env }: Settings, task: Task): Promise<void> {
  const files = new OpenFiles(env);
  const purpose = `read the pods' logs on ${machine.name}`;
  try {
    const archive = await files.archiveFrom(`The log of ${machine.name}`, (output) =>
      run(machine.wrap(['sh', '-c', packPodLogs]), { task, output, env: machine.env, purpose }),
    );
    for (const [path, content] of archive.files) await save(join(folder, path), content.read());
  } finally {
    await files.close();
  }
}

type Text = AsyncIterable<Buffer> | Iterable<Buffer | string>;

type Save = (path: string, text: Text) => Promise<void>;

/** Whole lines at a time, and never part of a private key without the rest. */
export async function* withoutSecrets(text: Text, redactor = new Redactor()): AsyncIterable<string> {
  let held = '';
  let inKey = false;
  for await (const line of createInterface({ input: Readable.from(text), crlfDelay: Number.POSITIVE_INFINITY })) {
    held += `${line}\n`;
    if (line.includes('PRIVATE KEY')) inKey = line.lastIndexOf('-BEGIN ') > line.lastIndexOf('-END ');
    if (held.length < (inKey ? 2 : 1) * batchLength) continue;
    yield redactor.hide(held);
    [held, inKey] = ['', false];
  }
  yield redactor.hide(held);
}
