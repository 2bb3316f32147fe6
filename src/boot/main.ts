// The program of a machine that boots by itself. It prints to the journal of the unit that runs it.
import { bootFolder, bundlePort, planFormat, planPath } from '../assets/boot/plan.ts';
import { messageOf, SlipwayError } from '../base/errors.ts';
import { quietTask, type Task } from '../base/events.ts';
import { removeTree } from '../base/files.ts';
import { runBootstrap } from './bootstrap.ts';
import { bundleServer } from './bundle-server.ts';
import { runSingleNode } from './found.ts';
import { joinCluster } from './join.ts';
import { Progress } from './progress.ts';

const task: Task = {
  ...quietTask(),
  progress: (message) => console.log(message),
  emit(event): void {
    if (event.type === 'warning') console.log(`warning [${event.code}]: ${event.message}`);
    if (event.type === 'notice') console.log(event.message);
  },
};

async function boot(): Promise<void> {
  const hint = 'Boot the machine again from a new boot document.';
  const plan = await planFormat
    .fileAt(planPath, hint)
    .read()
    .catch((error: unknown) => {
      throw new SlipwayError('bad-plan', messageOf(error), { kind: 'config', hint });
    });
  const progress = await Progress.load();
  if (plan && !progress.has('done')) {
    if (plan.role === 'bootstrap') await runBootstrap(plan, progress, task);
    else if (plan.role === 'single-node') await runSingleNode(plan, progress, task);
    else await joinCluster(plan, progress, task);
    await progress.reach('done');
  }
  await removeTree(bootFolder);
  task.progress('done');
}

if (process.argv[2] === 'serve') bundleServer().listen(bundlePort);
else {
  // systemd starts it again, unless the exit code is that of a bad config.
  await boot().catch((error: unknown) => {
    const failure = error instanceof SlipwayError ? error : new SlipwayError('unexpected', messageOf(error));
    const next = failure.hint ?? (failure.kind === 'config' ? '' : 'Trying again.');
    console.error(`error [${failure.code}]: ${failure.message}\n${next}`.trim());
    process.exit(failure.exitCode);
  });
  // Idle connections and the certificates' thread would keep it alive.
  process.exit(0);
}
