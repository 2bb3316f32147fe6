import { diagnose } from '../../src/operations/diagnose/gather.ts';

export const now = Date.parse('2030-01-01T12:00:00Z');
const time = (ago) => new Date(now - ago * 1000).toISOString().replace('.000Z', '+00:00');

/** Each entry is `[seconds ago, message, writer]`. */
export const journal = (...entries) =>
  entries.map(([ago, text, writer = 'it']) => `${time(ago)} host ${writer}[1]: ${text}\n`).join('');

/** Each is `name: state`, or `name: [state, restarts]`. */
export const units = (states) =>
  Object.entries(states)
    .map(([name, state]) => [name, ...[state].flat()])
    .map(
      ([name, state, restarts = 0]) =>
        `NRestarts=${restarts}\nId=${name}.service\nLoadState=loaded\nActiveState=${state}\n`,
    )
    .join('\n');

/** The files for runs of containers. Times are in seconds ago. */
export function runs(...list) {
  const files = { 'containers.txt': '' };
  for (const {
    name,
    uid = 'u',
    restarts = 0,
    started = 600,
    ended,
    exit = ended ? 1 : 0,
    reason = '',
    log = [],
  } of list) {
    const path = `pods/kube-system_${name}-x_${uid}/${name}/${restarts}.log`;
    const at = (ago) => (now - ago * 1000) * 1e6;
    const status = {
      CreatedAt: at(started),
      StartedAt: at(started),
      FinishedAt: ended ? at(ended) : 0,
      ExitCode: exit,
      Reason: reason,
    };
    files['containers.txt'] += `${path} ${JSON.stringify(status)}\n`;
    files[path] = log.map((line) => `${time(started)} stderr F ${line}\n`).join('');
  }
  return files;
}

/** A control plane's, with these in place of the usual ones. */
export const staticRuns = (...own) =>
  runs(
    ...['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler']
      .filter((name) => !own.some((run) => run.name === name))
      .map((name) => ({ name })),
    ...own,
  );

export const node = (name, status = 'True', message = '') => ({
  metadata: { name },
  status: { conditions: [{ type: 'Ready', status, message }] },
});

/** A healthy cluster of the control planes `a` and `b` and the worker `w`, with some of its files replaced. */
export function bundle({ cluster, failure, api = {}, unreached = {}, ...changes } = {}) {
  const roles = { a: 'control-plane', b: 'control-plane', w: 'worker' };
  const machines = Object.entries(roles).map(([name, role]) => {
    return { name, role, address: '192.0.2.1', askedAt: now - 500, answeredAt: now + 500, unreached: unreached[name] };
  });
  const endpoint = { servedBy: 'user', host: '192.0.2.200', port: 6443 };
  const facts = {
    format: 1,
    gatheredAt: new Date(now).toISOString(),
    cluster: {
      name: 'c',
      state: 'created',
      origin: 'given',
      cni: 'slipway',
      kubeProxy: 'iptables',
      nodeCount: 3,
      endpoint,
      ...cluster,
    },
    machines,
    failure: failure && { kind: 'bootstrap', message: '', problems: [], ...failure },
    leftOut: [],
  };
  const files = new Map([['gather.json', JSON.stringify(facts, null, 2)]]);
  const { readyz = 'ready\n', ...objects } = api;
  files.set('api/readyz.txt', readyz);
  const usual = readyz.startsWith('ready') ? { nodes: Object.keys(roles).map((name) => node(name)), pods: [] } : {};
  for (const [name, value] of Object.entries({ ...usual, ...objects }))
    files.set(`api/${name}.json`, JSON.stringify(value, null, 2));
  for (const { name, role } of machines) {
    const own = {
      'clock.txt': `${now / 1000}\n`,
      'units.txt': units({ containerd: 'active', kubelet: 'active' }),
      'cni/10-net.conflist': '{}',
      'probes.txt': `endpoint user 192.0.2.200 6443 answers: 200\n${role === 'worker' ? '' : `api ${name} 192.0.2.1 6443 answers: 200\n`}`,
      ...(role !== 'worker' && {
        ...staticRuns(),
        'network/sockets.txt': 'tcp LISTEN 0 4096 192.0.2.1:2380 0.0.0.0:*\n',
      }),
      ...changes[name],
    };
    for (const [path, text] of Object.entries(own)) if (text !== undefined) files.set(`machines/${name}/${path}`, text);
  }
  return files;
}

export const findingsIn = (changes) => diagnose(bundle(changes)).findings;
