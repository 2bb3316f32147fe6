import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startLab } from '../support/lab.ts';
import { checkout, newUser, patiently, pod, run, serve, service } from '../support/user.ts';

const user = newUser();
const lab = await startLab();
afterAll(lab.stop);
let site;

const slipway = (args, options) => site.run(['/carried/slipway', ...args], options);

beforeAll(async () => {
  const executable = join(lab.shared, 'slipway');
  await run(['npm', 'run', '--silent', 'package', '--', executable], { cwd: checkout });
  await user.onHost([executable, 'create', 'bundle', '--output-file', join(lab.shared, 'bundle.tar')]);
  site = await lab.add('site', { mounts: [{ hostPath: lab.shared, nodePath: '/carried', readOnly: true }] });
}, 300_000);

test('on a machine with no Node.js, engine or cache, it makes a cluster from a bundle', async () => {
  expect(
    await site.sh('for one in node npm docker podman runc; do ! command -v $one; done; ls -A /root'),
  ).not.toContain('.cache');
  await slipway(['create', 'cluster', '--bundle', '/carried/bundle.tar', '--workers', '1']);
  expect(await slipway(['check'])).toContain('each of 2 nodes fetched a page');
}, 300_000);

test('the program that it leaves running serves a LoadBalancer Service on the host', async () => {
  const items = [pod('web', serve('carried')), service('web', { type: 'LoadBalancer' })];
  await slipway(['kubectl', '--', 'apply', '-f', '-'], {
    input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
  });
  const page = async () => {
    const { status } = JSON.parse(await slipway(['kubectl', '--', 'get', 'service', 'web', '-o', 'json']));
    return site.run(['curl', '-sm3', `http://${status.loadBalancer.ingress[0].ip}`]);
  };
  await expect.poll(page, patiently).toBe('carried\n');
});

test('it mends its own files, says when it cannot keep them, and answers to the name kind', async () => {
  await site.sh('truncate -s 100 /root/.cache/slipway/program/*/dist/cli.pack; ln -s /carried/slipway /root/kind');
  expect(await site.attempt(['/root/kind', 'get', 'clusters'])).toMatchObject({
    code: 0,
    stderr: 'No kind clusters found.\n',
  });
  expect(await site.attempt(['/carried/slipway', 'status'], { env: { SLIPWAY_CACHE: '/carried' } })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/cannot keep its own files.*read-only.*\nSet SLIPWAY_CACHE/),
  });
  await slipway(['delete', 'cluster']);
  expect(await slipway(['get', 'clusters'])).toBe('');
});
