import { spawn } from 'node:child_process';
import { chownSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll } from 'vitest';
import { stringify } from 'yaml';

export const checkout = process.env.SLIPWAY_TEST_CHECKOUT ?? fileURLToPath(new URL('../..', import.meta.url));
export const launcher = join(checkout, 'slipway');
export const busybox = 'localhost/slipway/busybox:1';

export function start([program, ...args], { input, ...options } = {}) {
  const child = spawn(program, args, options);
  const result = { code: null, stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].on('data', (data) => {
      result[name] += data;
    });
  }
  child.stdin.on('error', () => {}).end(input);
  const ended = new Promise((resolve, reject) => {
    child.on('error', reject).on('close', (code) => resolve({ ...result, code }));
  });
  return { child, result, ended };
}

export const attempt = (command, options) => start(command, options).ended;

export const run = async (command, options) => outputOf(command, await attempt(command, options));

function outputOf(command, { code, stdout, stderr }) {
  if (code !== 0) throw new Error(`${command.join(' ')} exited ${code}:\n${stderr}${stdout}`);
  return stdout;
}

/**
 * Somebody with a home and a kubeconfig of their own, whose clusters are deleted after the file's tests.
 * They share the cache, and are offline unless `prefix` puts them on a network that leads nowhere.
 * Given a test `host`, they live there, as its `account`.
 */
export function newUser({ host, account = 'root', provider = 'embedded', prefix = () => [], env: extra = {} } = {}) {
  // Not /tmp, which may be held in memory. The space and accent are on purpose.
  const folder = mkdtempSync(join(host?.shared ?? '/var/tmp', 'slipway tést-'));
  if (account !== 'root') chownSync(folder, 1000, 1000);
  const inherited = host ? [] : Object.entries(process.env).filter(([name]) => !/_proxy$/i.test(name));
  const env = {
    ...Object.fromEntries(inherited),
    SLIPWAY_HOME: join(folder, 'home'),
    KUBECONFIG: join(folder, 'kubeconfig'),
    SLIPWAY_OFFLINE: '1',
    SLIPWAY_PROVIDER: provider,
    ...extra,
  };
  const startOnHost = (command, options) =>
    (host?.start ?? start)([...prefix(), ...command], {
      cwd: folder,
      ...(host && { user: account }),
      ...options,
      env: { ...env, ...options?.env },
    });
  const attemptOnHost = (command, options) => startOnHost(command, options).ended;
  const onHost = async (command, options) => outputOf(command, await attemptOnHost(command, options));
  const user = {
    folder,
    env,
    host,
    provider,
    /** These run any command where, and as, this user's slipway runs. */
    onHost,
    attemptOnHost,
    startOnHost,
    start: (args, options) => startOnHost([launcher, ...args], options),
    attempt: (args, options) => attemptOnHost([launcher, ...args], options),
    run: (args, options) => onHost([launcher, ...args], options),
    json: async (args, options) => JSON.parse(await user.run([...args, '-o', 'json'], options)),
    writeConfig(config) {
      const path = join(folder, `${config.name}.yaml`);
      writeFileSync(path, stringify({ apiVersion: 'slipway/v1', kind: 'Cluster', ...config }));
      return path;
    },
    create: async (config, flags = []) =>
      user.cluster(await user.json(['create', 'cluster', '-f', user.writeConfig(config), ...flags])),
    cluster: (created) => clusterOf(user, created),
  };
  afterAll(async () => {
    for (const { name } of (await user.json(['get', 'clusters'])).clusters) {
      await user.run(['delete', 'cluster', '--name', name, '--yes']);
    }
    rmSync(folder, { recursive: true });
  });
  return user;
}

function clusterOf(user, created) {
  const select = ['--name', created.name];
  const { id, release } = JSON.parse(readFileSync(join(created.dir, 'cluster.json'), 'utf8'));
  // Not through `slipway kubectl`, whose start would double the time of hundreds of calls.
  const program = join(created.dir, 'provider/kubernetes', release.version, 'bin/kubectl');
  const files = [`--kubeconfig=${join(created.dir, 'auth/kubeconfig')}`, `--cache-dir=${join(user.folder, 'kubectl')}`];
  const kubectl = (args, options) => user.onHost([program, ...files, ...args], options);
  const cluster = {
    ...created,
    id,
    kubectl,
    get: async (...args) => JSON.parse(await kubectl(['get', ...args, '-o', 'json'])),
    apply: (...items) =>
      kubectl(['apply', '-f', '-'], { input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }) }),
    shell: (node, script) => user.run(['shell', ...select, node, '--', 'sh', '-ec', script]),
    async startPod(name, script, spec) {
      await cluster.apply(pod(name, script, spec));
      await kubectl(['wait', `pod/${name}`, '--for=condition=Ready', '--timeout=90s']);
    },
    inPod: (name, script) => kubectl(['exec', name, '--', 'sh', '-ec', script]),
  };
  return cluster;
}

export function pod(name, script, { container, ...spec } = {}) {
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name, labels: { app: name } },
    spec: {
      terminationGracePeriodSeconds: 1,
      containers: [{ name: 'main', image: busybox, command: ['sh', '-c', script], ...container }],
      ...spec,
    },
  };
}

export const idle = 'exec sleep 3600';

export const serve = (page) => `echo ${page} >/tmp/index.html; echo serving; exec httpd -f -p 8080 -h /tmp`;

export function service(name, spec = {}) {
  const ports = [{ port: 80, targetPort: 8080 }];
  return { apiVersion: 'v1', kind: 'Service', metadata: { name }, spec: { selector: { app: name }, ports, ...spec } };
}

/** For `expect.poll`. */
export const patiently = { timeout: 60_000, interval: 300 };
