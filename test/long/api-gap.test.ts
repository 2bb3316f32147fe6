// What follows a restart of the only API server meets clients that are backing off.
import { beforeAll, expect, test } from 'vitest';
import { fetched } from '../support/cache.ts';
import { expectError } from '../support/damage.ts';
import { newUser } from '../support/user.ts';

const user = newUser();
let cluster;

const proxies = async () =>
  (await cluster.get('pods', '-n', 'kube-system', '-l', 'k8s-app=kube-proxy')).items.map(
    ({ metadata }) => metadata.uid,
  );
const rebootWorker = () => user.run(['reboot', 'node', 'worker', '--name', cluster.name, '--no-checks']);

/** Long enough for the longest pauses. The kubelets are woken, so that pods start while the others still sleep. */
async function makeGap() {
  await cluster.shell(
    'control-plane',
    'systemctl stop kubelet; pkill -9 kube-apiserver; sleep 40; systemctl start kubelet',
  );
  await expect.poll(() => cluster.kubectl(['get', '--raw=/readyz']), { timeout: 90_000, interval: 500 }).toBe('ok');
  for (const node of ['worker', 'control-plane']) await cluster.shell(node, 'systemctl restart kubelet');
}

beforeAll(async () => {
  const [kubernetes] = await fetched('1.34');
  cluster = await user.create({ name: 'gap', kubernetes, pools: [{ name: 'worker', count: 1 }] });
}, 600_000);

test('with no gap, a drain leaves kube-proxy alone', async () => {
  const before = await proxies();
  await rebootWorker();
  expect(await proxies()).toEqual(before);
});

test('after one, check waits for the nodes to catch up', { timeout: 400_000 }, async () => {
  await makeGap();
  const { checks } = await user.json(['check', '--name', cluster.name]);
  expect(checks.filter(({ passed }) => !passed)).toEqual([]);
});

test('and a drain first renews kube-proxy', { timeout: 400_000 }, async () => {
  await makeGap();
  const before = await proxies();
  await rebootWorker();
  const after = await proxies();
  expect(after).toHaveLength(2);
  expect(after.filter((uid) => before.includes(uid))).toEqual([]);
});

test('with the API down, check says so', async () => {
  await cluster.shell('control-plane', 'systemctl stop kubelet; pkill -9 kube-apiserver');
  expectError(await user.attempt(['check', '--name', cluster.name]), 'api-unreachable');
});
