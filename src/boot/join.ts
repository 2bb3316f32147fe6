import { readFile, rm } from 'node:fs/promises';
import * as z from 'zod';
import {
  bundlePath,
  type NodeSettings,
  nodeSettingsSchema,
  nodeSettingsSecret,
  type PlanOf,
  planFormat,
} from '../assets/boot/plan.ts';
import {
  controlPlaneTaint,
  criSocket,
  kubeadmText,
  nodeConfiguration,
  staticPodPatchesFolder,
} from '../assets/kubeadm.ts';
import { kubeletConfig, kubeletPkiFolder } from '../assets/kubelet.ts';
import { apiPort, apiUrl } from '../assets/topology.ts';
import { SlipwayError } from '../base/errors.ts';
import type { Task } from '../base/events.ts';
import { isJsonObject, type JsonObject, listAt, parseIfJson } from '../base/json.ts';
import { Pending } from '../base/wait.ts';
import { fromYaml } from '../base/yaml.ts';
import { KubeClient, unlessStatus } from '../kube/client.ts';
import { caHash, poolTokenId, secretsPath, tokenLasting, tokenSecretName } from '../kube/join-token.ts';
import { textAt } from '../kube/objects.ts';
import { waitOnApi } from '../kube/waits.ts';
import { readable, secret } from '../node/entries.ts';
import { kubeletService } from '../node/kubelet-service.ts';
import { runScript } from '../node/scripts.ts';
import { staticPodPatches } from '../node/static-pod-patches.ts';
import { installVirtualAddresses } from '../node/virtual-address.ts';
import { groupNamed, poolLabel } from '../spec/nodes.ts';
import type { ClusterSpec } from '../spec/spec.ts';
import { hostAndPort } from '../spec/subnet.ts';
import { startBundleServer } from './bundle-server.ts';
import { describeNode } from './describe-node.ts';
import { resumeMembership } from './etcd.ts';
import type { Progress } from './progress.ts';
import { machine, type Part, startRuntime, type ThisNode, thisNode } from './this-node.ts';

type Plan = PlanOf<'master' | 'worker' | 'instance'>;

const configPath = '/etc/kubernetes/slipway/join.yaml';
/** No join takes longer. */
const joinMs = 600_000;

export async function joinCluster(plan: Plan, progress: Progress, task: Task): Promise<void> {
  const settings = await fetchSettings(plan, task);
  const self = await thisNode(settings, partOf(plan, settings.spec), progress, task);
  const { node, assets } = self;
  await startRuntime(self, task);
  await installVirtualAddresses(machine, assets.inputs, node, task);

  task.progress(`joining as a ${plan.role === 'master' ? 'control plane' : `worker of the pool ${node.pool}`}`);
  const token = plan.role === 'instance' ? await fetchJoinToken(plan, task) : plan.token;
  const files = [
    ...kubeletService(assets.inputs, node),
    ...staticPodPatches(settings.versions),
    readable(`${staticPodPatchesFolder}/kubeletconfiguration+merge.json`, JSON.stringify(await kubeletPatch(self))),
    secret(configPath, kubeadmText(assets.inputs, joinConfiguration(plan, token, self))),
  ];
  const inEtcd = await resumeMembership(node.address, task);
  const args = [configPath, String(inEtcd), textAt(nodeConfiguration(assets.inputs, node), 'patches', 'directory')];
  await runScript(machine, { script: 'join-cluster.sh', args, files, purpose: 'join the cluster' }, task);
  const own = await readFile(`${kubeletPkiFolder}/kubelet-client-current.pem`, 'utf8');
  const asNode = new KubeClient({ server: apiUrl(plan.api), caPem: plan.caPem, certPem: own, keyPem: own });
  await describeNode(asNode, node.name, {}, task);
  if (plan.role === 'master') await startBundleServer(machine, task);
  else await rm(bundlePath, { force: true });
}

function clientOf({ api, caPem, token }: Plan): KubeClient {
  return new KubeClient({ server: apiUrl(api), caPem, token: async () => token });
}

function fetchJoinToken(plan: Plan, task: Task): Promise<string> {
  const client = clientOf(plan);
  const path = `${secretsPath}/${tokenSecretName(poolTokenId)}`;
  return waitOnApi(task, async () => {
    const found = tokenLasting(await unlessStatus([404], client.json('GET', path)), joinMs);
    return found ?? new Pending("the approver to renew the pools' join token");
  }).finally(() => client.close());
}

async function fetchSettings(plan: Plan, task: Task): Promise<NodeSettings> {
  const { api } = plan;
  const client = clientOf(plan);
  const path = `${secretsPath}/${nodeSettingsSecret}`;
  const found = await waitOnApi(task, async () => {
    const answer = await unlessStatus([401, 403, 404], client.json('GET', path));
    if (answer || plan.role === 'instance' || Date.now() < Date.parse(plan.tokenExpiresAt))
      return answer ?? new Pending(`the cluster at ${apiUrl(api)} to accept this machine's join token`);
    throw new SlipwayError('token-expired', `This machine's join token expired at ${plan.tokenExpiresAt}.`, {
      kind: 'config',
      hint: 'Make the boot documents again in the same folder, and boot a fresh machine from the new one.',
    });
  }).finally(() => client.close());
  const text = Buffer.from(textAt(found, 'data', 'settings.json'), 'base64').toString();
  const { data } = nodeSettingsSchema.extend({ format: z.literal(planFormat.version) }).safeParse(parseIfJson(text));
  if (data) return data;
  throw new SlipwayError('damaged-settings', `The Secret ${nodeSettingsSecret} is damaged, or from a newer slipway.`);
}

function partOf(plan: Plan, spec: ClusterSpec): Part {
  if (plan.role === 'master') {
    const controlPlane = groupNamed(spec, 'control-plane');
    const keepsWorkloadsOff = spec.pools.some(({ count }) => count > 0);
    const taints = [...(keepsWorkloadsOff ? [controlPlaneTaint] : []), ...controlPlane.taints];
    return { pool: 'control-plane', group: { ...controlPlane, taints } };
  }
  return { pool: plan.pool, group: groupNamed(spec, plan.pool) };
}

function joinConfiguration(plan: Plan, token: string, { assets, node }: ThisNode): JsonObject {
  const bootstrapToken = {
    apiServerEndpoint: hostAndPort(plan.api.address, plan.api.port),
    token,
    caCertHashes: [caHash(plan.caPem)],
  };
  const localAPIEndpoint = { advertiseAddress: node.address, bindPort: apiPort };
  return {
    apiVersion: 'kubeadm.k8s.io/v1beta4',
    kind: 'JoinConfiguration',
    discovery: { bootstrapToken },
    nodeRegistration: {
      name: node.name,
      criSocket,
      taints: listAt(nodeConfiguration(assets.inputs, node), 'nodeRegistration', 'taints'),
      // The config's own flags are in the kubelet's unit.
      kubeletExtraArgs: [{ name: 'node-labels', value: `${poolLabel}=${node.pool}` }],
    },
    patches: { directory: staticPodPatchesFolder },
    ...(plan.role === 'master' && { controlPlane: { localAPIEndpoint, certificateKey: plan.certificateKey } }),
  };
}

/** Turns the published settings into this machine's. A null takes back what only the first machine may have needed. */
async function kubeletPatch({ assets, node }: ThisNode): Promise<JsonObject> {
  const own = z.custom<JsonObject>(isJsonObject).parse(fromYaml(await assets.get(kubeletConfig(node))));
  return {
    oomScoreAdj: null,
    failCgroupV1: null,
    ...own,
    featureGates: { KubeletInUserNamespace: null, ...(isJsonObject(own.featureGates) && own.featureGates) },
    // It asks the cluster for its serving certificate.
    tlsCertFile: null,
    tlsPrivateKeyFile: null,
  };
}
