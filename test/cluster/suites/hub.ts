import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { readBundle } from '../../../src/diagnose/bundle.ts';
import { statusIn } from '../../support/azure/status.ts';

/**
 * The life of a Hub's cluster of three control planes and three workers, by aks-engine's commands, from `model.json` in
 * the user's folder. `flags` are those of the model's that must be in effect, and `more` go with each command.
 */
export function lifeOnHub(cloud, user, { name, pool, flags, upgradeTo, more = [] }) {
  const { clientId, clientSecret } = cloud.credentials;
  const place = ['--azure-env', 'AzureStackCloud', '--location', 'local', '--resource-group', 'Kube-RG'];
  const signIn = ['--client-id', clientId, '--client-secret', clientSecret, '--subscription-id', cloud.subscriptionId];
  const dir = join(user.folder, 'out');
  const said = [];
  async function slipway(...args) {
    const { code, stdout, stderr } = await user.attempt(args);
    said.push(stdout, stderr);
    expect(code, `${stderr.replace(/^debug: .*\n/gm, '').slice(-6000)}${stdout}`).toBe(0);
    return stdout;
  }
  const aksEngine = (command, ...args) =>
    slipway('aks-engine', command, ...place, ...args, ...signIn, '--debug', ...more);
  const change = (command, ...args) => aksEngine(command, '--api-model', 'out/apimodel.json', ...args);
  const status = () => statusIn(user, 'out');
  const written = () => JSON.parse(readFileSync(join(dir, 'apimodel.json'), 'utf8')).properties;
  const nodes = async () => JSON.parse(await slipway('kubectl', '--dir', 'out', 'get', 'nodes', '-o', 'json')).items;

  it('deploys six nodes, which pass the checks', async () => {
    await aksEngine('deploy', '--api-model', 'model.json', '--output-directory', 'out');
    expect((await status()).faults).toEqual([]);
    const roles = (await status()).nodes.map(({ role, ready }) => ready && role);
    expect(roles).toEqual([...Array(3).fill('control-plane'), ...Array(3).fill('worker')]);
    await slipway('check', '--dir', 'out');
  });

  it("has the model's flags in effect, routed pods, and the Hub's CA trusted", async () => {
    const argumentsOf = async (node, program) =>
      (
        await slipway(
          'shell',
          '--dir',
          'out',
          node,
          '--',
          'sh',
          '-c',
          `tr '\\0' ' ' </proc/$(pidof ${program})/cmdline`,
        )
      ).split(' ');
    expect(await argumentsOf(`${pool}3`, 'kubelet')).toEqual(
      expect.arrayContaining([flags.kubelet, '--cloud-provider=external']),
    );
    const ofController = await argumentsOf('control-plane2', 'kube-controller-manager');
    expect(ofController).toContain(flags.controllerManager);
    expect(ofController.join()).not.toContain('pod-eviction-timeout');

    const routed = cloud
      .resources('routeTables')[0]
      .properties.routes.map(({ properties }) => properties.addressPrefix);
    expect(routed.sort()).toEqual((await nodes()).map(({ spec }) => spec.podCIDR).sort());
    const worker = cloud.vm(`${name}-${pool}`);
    expect(await worker.sh('ls /sys/class/net')).not.toContain('slipway.vx');
    expect(await worker.sh('cloud-init status; ls /etc/ssl/certs')).toMatch(/status: done.*azure-stack-hub\.pem/s);
    expect(await worker.sh('cat /etc/ssl/certs/ca-certificates.crt')).toContain(cloud.ca.split('\n')[2]);
  });

  it('no longer has the host key of its user data', async () => {
    const vm = cloud.vm(`${name}-${pool}`);
    const [, first] = /ed25519_public: \S+ (\S+)/.exec(cloud.customDataOf(vm.id).toString());
    expect(await vm.sh('cat /etc/ssh/*.pub')).not.toContain(first);
  });

  it('scales the pool up and down', async () => {
    await change('scale', '--node-pool', pool, '--new-node-count', '4');
    expect((await status()).nodes).toHaveLength(7);
    await change('scale', '--node-pool', pool, '--new-node-count', '2');
    expect(await nodes()).toHaveLength(5);
    expect(written().agentPoolProfiles[0].count).toBe(2);
    for (const type of ['virtualMachines', 'networkInterfaces']) expect(cloud.resources(type)).toHaveLength(5);
  });

  it(`upgrades to ${upgradeTo} on the same machines`, async () => {
    const machines = () => cloud.resources('virtualMachines').map(({ properties }) => properties.vmId);
    const before = machines();
    await change('upgrade', '--upgrade-version', upgradeTo);
    expect((await status()).nodes.map(({ kubelet }) => kubelet)).toEqual(Array(5).fill(upgradeTo));
    expect(machines()).toEqual(before);
    expect(written().orchestratorProfile.orchestratorVersion).toBe(upgradeTo);
  });

  it('has shown the secret nowhere', async () => {
    const { archive } = JSON.parse(await slipway('gather', '--dir', 'out', '-o', 'json'));
    const gathered = await readBundle(archive);
    expect(gathered.get(`machines/${name}-${pool}2/journals/kubelet.log`)).toContain('kubelet');
    const files = ['slipway.log', 'journal.jsonl', 'apimodel.json', 'azuredeploy.json', 'azuredeploy.parameters.json'];
    const texts = [
      ...[...said, ...gathered.values(), ...files.map((file) => readFileSync(join(dir, file), 'utf8'))],
      ...cloud.resources('virtualMachines').map(({ id }) => cloud.customDataOf(id).toString()),
    ];
    const forms = [clientSecret, encodeURIComponent(clientSecret), ...cloud.issuedTokens()];
    expect(forms.filter((form) => texts.some((text) => text.includes(form)))).toEqual([]);
  });

  it('deletes nothing unasked, and then all that it made', async () => {
    const unasked = await user.attempt(['delete', 'cluster', '--dir', 'out']);
    expect(unasked.code).not.toBe(0);
    expect(unasked.stderr).toContain(`machine ${name}-control-plane3`);
    expect(cloud.vms()).toHaveLength(5);
    await slipway('delete', 'cluster', '--dir', 'out', '--yes');
    expect(cloud.resources()).toEqual([]);
    expect(cloud.requests.filter(({ status }) => status === 400)).toEqual([]);
  });
}
