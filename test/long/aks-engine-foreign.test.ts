// aks-engine itself cannot run here. A cluster on the lab's hosts stands in for one of its own, with its labels, and
// is known to the commands under test only by a folder in its layout.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { unzipSync } from 'fflate';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { readBundle } from '../../src/diagnose/bundle.ts';
import { fingerprintOf, foreignSecret, writeForeignOutput } from '../support/aks-engine-output.ts';
import { startLab } from '../support/lab.ts';
import { busybox, newUser, patiently } from '../support/user.ts';

const lab = await startLab();
afterAll(lab.stop);
const [maker, user] = [newUser({ host: lab.operator }), newUser({ host: lab.operator })];
const [master, agent] = await Promise.all([lab.add('master'), lab.add('agent')]);
const [masterName, agentName] = ['k8s-master-12345678-0', 'k8s-linuxpool-12345678-0'];
const key = join(user.folder, 'azureuser.key');
const select = ['--dir', '_output/legacy'];
const getLogs = ['aks-engine', 'get-logs', '-l', 'local', '-m', '_output/legacy/apimodel.json'];
let output;
let untouched;

beforeAll(async () => {
  const cluster = await maker.create({
    name: 'stand-in',
    provider: 'ssh',
    controlPlane: { hosts: [{ ssh: 'master', name: masterName }] },
    pools: [{ name: 'linuxpool', hosts: [{ ssh: 'agent', name: agentName }], labels: { agentpool: 'linuxpool' } }],
  });
  const roles = ['node-role.kubernetes.io/control-plane-', 'kubernetes.azure.com/role=master'];
  await cluster.kubectl(['label', 'node', masterName, ...roles]);
  const { clusters, users } = await maker.json(['get', 'kubeconfig', '--name', 'stand-in']);
  const pem = (data) => Buffer.from(data, 'base64').toString();
  const admin = {
    server: clusters[0].cluster.server,
    caPem: pem(clusters[0].cluster['certificate-authority-data']),
    certPem: pem(users[0].user['client-certificate-data']),
    keyPem: pem(users[0].user['client-key-data']),
  };
  output = writeForeignOutput(join(user.folder, '_output/legacy'), admin, {
    masterProfile: { count: 1, dnsPrefix: 'legacy', firstConsecutiveStaticIP: master.address },
    linuxProfile: { adminUsername: 'tester' },
  });
  untouched = fingerprintOf(output.dir);
  const provisioned = `mkdir -p /var/log/azure; echo "+ provision '${foreignSecret}' done" >/var/log/azure/cluster-provision.log`;
  await master.sh(provisioned);
  // The operator knows no host key, has no key but the one named, and reaches the agent only through the master.
  writeFileSync(key, await lab.operator.sh('cat /root/.ssh/id_ed25519'), { mode: 0o600 });
  await lab.operator.sh(`mv /root/.ssh /root/ssh; ip route add unreachable ${agent.address}`);
});
afterAll(
  () =>
    untouched &&
    lab.operator.sh(`rm -rf /root/.ssh; mv /root/ssh /root/.ssh; ip route del unreachable ${agent.address}`),
);

test('status takes the folder, or the model and a kubeconfig that lie anywhere', async () => {
  const status = await user.json(['status', ...select]);
  expect(status).toMatchObject({ name: 'legacy', provider: 'aks-engine', state: 'running', faults: [] });
  expect(status.nodes).toMatchObject([
    { name: masterName, role: 'control-plane', ready: true },
    { name: agentName, role: 'worker', pool: 'linuxpool', ready: true },
  ]);
  writeFileSync(join(user.folder, 'old.json'), readFileSync(output.model));
  const apart = await user.json(['status', '--api-model', 'old.json', '--kubeconfig', output.kubeconfig]);
  expect(apart.nodes).toEqual(status.nodes);
});

test('check finds a busybox on the nodes, and fails with one that they cannot get', async () => {
  const { code, stderr } = await user.attempt(['check', ...select]);
  expect([code, stderr]).toEqual([0, expect.stringContaining(`The checks run ${busybox}`)]);
  const absent = await user.attempt(['check', ...select, '--image', 'localhost/absent:1', '--timeout', '8s']);
  expect([absent.code, absent.stdout]).toEqual([7, expect.stringMatching(/service +FAILED/)]);
});

test('doctor needs no SSH key', async () => {
  expect(await user.json(['doctor', ...select])).toMatchObject({ cluster: 'legacy', findings: [] });
});

test('gather reaches every node through the master, and hides the secret of the model', async () => {
  const { archive, findings } = await user.json(['gather', ...select, '--key', key]);
  expect(findings).toEqual([]);
  const files = await readBundle(archive);
  expect(files.get(`machines/${agentName}/journals/kubelet.log`)).toContain('kubelet');
  expect(files.get(`machines/${masterName}/journals/cluster-provision.log`)).toContain("+ provision '[hidden]' done");
  expect([...files.values()].join()).not.toContain(foreignSecret);
});

test('get-logs writes a zip for each node that is asked for', async () => {
  const login = ['--ssh-host', master.address, '--linux-ssh-private-key', key];
  const zipsIn = (folder) => readdirSync(join(user.folder, folder)).filter((name) => name.endsWith('.zip'));
  await user.run([...getLogs, ...login, '-o', 'all']);
  expect(zipsIn('all').sort()).toEqual([`${agentName}.zip`, `${masterName}.zip`]);
  const files = unzipSync(readFileSync(join(user.folder, 'all', `${agentName}.zip`)));
  expect(Buffer.from(files['network/addresses.txt']).toString()).toContain(agent.address);
  await user.run([...getLogs, ...login, '-o', 'masters', '--control-plane-only']);
  expect(zipsIn('masters')).toEqual([`${masterName}.zip`]);
  await user.run([...getLogs, ...login, '-o', 'one', '--vm-names', agentName]);
  expect(zipsIn('one')).toEqual([`${agentName}.zip`]);
});

test('a fault is named with a fix that fits, and --fix leaves it', async () => {
  await agent.sh('systemctl stop kubelet');
  const { code, stdout } = await user.attempt(['doctor', '--fix', ...select, '--key', key, '-o', 'json']);
  const fix = 'Run "systemctl start kubelet" on the machine.';
  expect(code).toBe(7);
  expect(JSON.parse(stdout)).toMatchObject({
    repairs: [],
    findings: [{ code: 'kubelet-stopped', machines: [agentName], fix }],
  });
  await agent.sh('systemctl start kubelet');
});

test('with the API down, get-logs still asks the masters of the model', async () => {
  await master.sh('mv /etc/kubernetes/manifests/kube-apiserver.yaml /root');
  const stateOf = async () => JSON.parse((await user.attempt(['status', ...select, '-o', 'json'])).stdout).state;
  await expect.poll(stateOf, patiently).toBe('unreachable');
  const said = await user.run([...getLogs, '--linux-ssh-private-key', key]);
  expect(said).toContain('[api-down]');
  expect(readdirSync(/The logs are in (.*)/.exec(said)[1])).toContain('master-0.zip');
});

test("nothing was written in aks-engine's folder", () => {
  expect(fingerprintOf(output.dir)).toEqual(untouched);
});
