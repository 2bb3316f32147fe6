import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, it } from 'vitest';
import { bootJournal, followBoot } from '../cluster/suites/boot.ts';
import { startLab } from '../support/lab.ts';
import { newUser } from '../support/user.ts';

const lab = await startLab();
afterAll(() => lab.stop());
const user = newUser({ host: lab.operator });
const dir = join(user.folder, 'cluster');
const slipway = (...args) => user.run([...args, '--dir', dir]);
const says = (machine, text) =>
  expect.poll(() => bootJournal(machine), { timeout: 180_000, interval: 500 }).toContain(text);

async function boot(name, role) {
  const cloudInit = readFileSync(join(dir, `${role}.cloud-init.yaml`), 'utf8');
  const mounts = [{ hostPath: dir, nodePath: '/media/install', readOnly: true }];
  const machine = await lab.add(name, { cloudInit, mounts });
  followBoot(machine);
  return machine;
}

async function cutPower(machine) {
  await machine.kill();
  await machine.powerOn();
  followBoot(machine);
}

/** The bundle's own haproxy, set up as the docs say. */
async function startBalancer(machines) {
  const service = (port, healthPath, check) => [
    `listen port-${port}`,
    `  bind :${port}`,
    `  option httpchk GET ${healthPath}`,
    ...machines.map(({ name, address }) => `  server ${name} ${address}:${port} check inter 1s ${check}`),
  ];
  const lines = [
    ...['global', '  maxconn 1000', 'defaults', '  mode tcp', '  timeout connect 5s'],
    ...['  timeout client 1h', '  timeout server 1h'],
    ...service(6443, '/readyz', 'check-ssl verify none'),
    ...service(22623, '/healthz', ''),
  ];
  writeFileSync(join(user.folder, 'haproxy.cfg'), `${lines.join('\n')}\n`);
  const script = `libraries=$(echo system/usr/lib/*-linux-gnu)
    $libraries/ld-linux-* --library-path $libraries system/usr/sbin/haproxy -D -f haproxy.cfg`;
  await user.onHost(['tar', '-xf', join(dir, 'bundle.tar'), 'system/usr/lib', 'system/usr/sbin']);
  await user.onHost(['sh', '-ec', script]);
}

describe("one control plane of the oldest minor behind the user's balancer", { timeout: 900_000 }, () => {
  let bootstrap;
  let master;

  it('has machines that wait', async () => {
    const apiServer = { endpoint: 'api.cuts.lab.test', endpointAddress: lab.operator.address };
    const config = user.writeConfig({ name: 'cuts', provider: 'none', kubernetes: '1.29', networking: { apiServer } });
    await slipway('create', 'cloud-init', '-f', config);
    bootstrap = await boot('bootstrap', 'bootstrap');
    master = await boot('master', 'master');
    await startBalancer([bootstrap, master]);
    await says(master, 'waiting for the bundle');
    await says(bootstrap, 'waiting for the bundle');
  });

  it('completes its bootstrap, though both machines lose power on the way', async () => {
    await bootstrap.sh('ln -s /media/install/bundle.tar /var/lib/slipway/');
    await says(bootstrap, "publishing kubeadm's settings");
    await cutPower(bootstrap);
    await says(bootstrap, 'has no vote in etcd yet');
    await cutPower(master);
    await slipway('wait-for', 'bootstrap-complete', '--timeout', '5m');
  });

  it('takes workloads once the bootstrap machine is gone', async () => {
    await slipway('destroy', 'bootstrap');
    await slipway('wait-for', 'install-complete', '--timeout', '3m', '--stable-for', '2s');
    await slipway('check');
  });

  it('gives the bundle to nobody who does not know its digest', async () => {
    const ask = ['curl', '-s', '-w', '%{http_code}', `http://${master.address}:22623/bundle.tar`];
    expect(await lab.operator.run(ask)).toBe('403');
  });
});
