import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { sandboxPid } from '../support/host.ts';
import { checkout, idle, newUser, patiently, pod, start } from '../support/user.ts';

// The cluster is online, but on an island: a network of its own, where only our servers answer.
let island;
afterAll(() => island?.child.kill());
const user = newUser({
  prefix: () => ['nsenter', '--target', String(island.child.pid), '--net', '--mount', '--'],
  env: { SLIPWAY_OFFLINE: '', HTTPS_PROXY: 'http://192.0.2.2:80' },
});
let cluster;

beforeAll(async () => {
  const support = join(checkout, 'test/support');
  const script = [
    join(support, 'island.sh'),
    join(user.folder, 'resolv.conf'),
    process.execPath,
    join(support, 'island-servers.mjs'),
  ];
  island = start(['unshare', '--net', '--mount', 'sh', ...script]);
  await once(island.child.stdout, 'data');
  cluster = await user.create({ name: 'out', pools: [{ count: 1 }] });
  await cluster.startPod('client', idle);
});

/** The kernel's count for the one link that leaves the cluster. */
function packetsSentOut() {
  const [, counters] = /uplink:(.*)/.exec(readFileSync(`/proc/${sandboxPid(cluster)}/net/dev`, 'utf8'));
  return Number(counters.trim().split(/\s+/)[9]);
}

test('a new cluster sends nothing out, nor do packets for its own ranges leave it', async () => {
  await cluster.inPod('client', 'for address in 10.96.7.7 10.244.77.7; do ! timeout 2 wget -q http://$address; done');
  await sleep(20_000);
  expect(packetsSentOut()).toBe(0);
  expect(island.result.stdout).toBe('listening\n');
});

test("a pod reaches a server outside by name, through the host's resolver", async () => {
  expect(await cluster.inPod('client', 'wget -qO- http://outside.test/page')).toBe('from outside\n');
  expect(island.result.stdout).toContain('http /page');
  expect(packetsSentOut()).toBeGreaterThan(0);
});

test("the host's loopback stays out of reach", async () => {
  await expect(cluster.inPod('client', 'timeout 3 wget -qO- http://169.254.213.2/loopback')).rejects.toThrow();
  expect(island.result.stdout).not.toContain('/loopback');
});

test("images are pulled through the host's proxy", async () => {
  await cluster.apply(pod('pulled', idle, { container: { image: 'registry.test/app:1' } }));
  await expect.poll(() => island.result.stdout, patiently).toContain('proxy registry.test:443');
});

test('offline, there is no way out', async () => {
  await user.run(['delete', 'cluster', '--name', 'out']);
  const offline = user.cluster(
    await user.json(['create', 'cluster', '--name', 'in'], { env: { SLIPWAY_OFFLINE: '1' } }),
  );
  await expect(offline.shell('control-plane', 'curl -sS --max-time 5 http://192.0.2.2/offline')).rejects.toThrow(
    'curl: (7)',
  );
  expect(island.result.stdout).not.toContain('/offline');
});
