import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { enter } from './test-host/enter.ts';
import { attempt, checkout, run, start } from './user.ts';

/**
 * The one test host of this run of vitest, with dockerd running. It is removed when vitest ends. Its engines keep
 * their images from one test file to the next, so a file must remove its containers and undo what it changes.
 * TEST_HOST names one that `test-host.sh --name` keeps running, to spare each run the import of the node image.
 */
export async function sharedTestHost() {
  const { stop: _, ...host } = await open(process.ppid, process.env.TEST_HOST ?? `run-${process.ppid}`, []);
  await host.run(['systemctl', 'start', 'docker']);
  return host;
}

/** A test host of the caller's own, until `stop()`. podman needs no daemon, so it works whatever `engines` says. */
export function startTestHost({ engines = ['docker', 'podman'], shares = [] } = {}) {
  const flags = [...(engines.includes('docker') ? [] : ['--no-docker']), ...shares.map((path) => `--share=${path}`)];
  return open(process.pid, randomBytes(4).toString('hex'), flags);
}

async function open(owner, name, flags) {
  const command = [join(checkout, 'test/support/test-host.sh'), `--keep-for=${owner}`, `--name=${name}`, ...flags];
  // In a group of its own, the keeper outlives a killed run for long enough to remove the host.
  const keeper = start(command, { detached: true });
  await new Promise((resolve) => {
    keeper.child.stdout.on('data', () => keeper.result.stdout.endsWith('\n') && resolve());
    keeper.ended.then(resolve);
  });
  if (!keeper.result.stdout) throw new Error(`The test host did not start:\n${keeper.result.stderr}`);
  const record = JSON.parse(keeper.result.stdout);

  return {
    id: `test-host-${name}`,
    /** A folder that has the same path, and the same owners, on both sides. */
    shared: record.shared,
    ...commandsOn(record),
    async stop() {
      keeper.child.kill();
      const { stderr } = await keeper.ended;
      if (existsSync(record.shared)) throw new Error(`The test host was not removed:\n${stderr}`);
    },
  };
}

/** Each takes `env`, `cwd` and `user`, which is `root` or `tester`, an ordinary user (on a test host, in the docker group). */
export function commandsOn(record) {
  const wrap = (command, options) => enter(record, command, options);
  const invoke =
    (runner) =>
    (command, { env, cwd, user, ...options } = {}) =>
      runner(wrap(command, { env, cwd, user }), options);
  return { wrap, start: invoke(start), attempt: invoke(attempt), run: invoke(run) };
}
