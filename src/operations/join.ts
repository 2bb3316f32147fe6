import { approver, approverName } from '../assets/addons/approver.ts';
import type { AssetInputs } from '../assets/graph.ts';
import { staticPodPatchesFolder } from '../assets/kubeadm.ts';
import { SlipwayError } from '../base/errors.ts';
import type { Task } from '../base/events.ts';
import { Applier } from '../kube/apply.ts';
import { type KubeClient, unlessStatus } from '../kube/client.ts';
import { caHash, joinTokenSecret, newJoinToken } from '../kube/join-token.ts';
import { uploadKeys } from '../node/joiner.ts';
import { machineOrigin } from '../spec/providers.ts';
import { hostAndPort } from '../spec/subnet.ts';
import { compareVersions } from '../spec/versions.ts';
import type { WaitOptions } from './api.ts';
import { assetsOf } from './cluster-files.ts';
import { prepareHost } from './join-host.ts';
import { machinesOf } from './machines.ts';
import { runContextOf } from './options.ts';
import { stepRunner } from './steps.ts';
import type { StoredCluster } from './stored-cluster.ts';

export interface JoinOptions extends WaitOptions {
  ttlMs: number;
  controlPlane?: boolean | undefined;
  /** A machine to get ready for the command, as `[user@]host[:port]`. */
  prepare?: string | undefined;
  /** Whose labels and taints that machine gets. */
  pool?: string | undefined;
}

export interface JoinCommand {
  /** It holds the token, and for a control plane the key to the cluster's keys. */
  command: string[];
  expiresAt: string;
}

/** How long kubeadm keeps the uploaded keys. */
const keysMs = 2 * 3_600_000;
const longestMs = 365 * 24 * 3_600_000;

/** Makes the cluster ready for one more node, and gives the stock command that adds it. */
export async function createJoinCommand(cluster: StoredCluster, options: JoinOptions): Promise<JoinCommand> {
  requireSense(cluster, options);
  const context = runContextOf(options);
  const caPem = await cluster.caPem();
  if (!caPem) throw cluster.unfinished();
  const client = await cluster.connect(context.emit);
  const step = stepRunner(context, 'other');
  try {
    const { inputs } = await assetsOf(cluster, context.emit);
    await step('approver', 'See that new nodes get certificates', (task) => ensureApprover(client, inputs, task));
    const pool = options.controlPlane ? 'control-plane' : options.pool;
    const node =
      options.prepare === undefined
        ? undefined
        : await prepareHost(cluster, inputs, { target: options.prepare, pool }, context);
    const asControlPlane = options.controlPlane && [
      ...[
        '--control-plane',
        '--certificate-key',
        await step('keys', "Upload the cluster's keys", (task) => shareKeys(cluster, inputs, task)),
      ],
      ...(node ? ['--apiserver-advertise-address', node.address] : []),
      ...['--patches', staticPodPatchesFolder],
    ];
    const token = newJoinToken(Math.min(options.ttlMs, options.controlPlane ? keysMs : longestMs));
    const body = joinTokenSecret(token, 'From "slipway create join-command"');
    await step('token', 'Make a token', ({ signal }) =>
      client.text('POST', '/api/v1/namespaces/kube-system/secrets', { body, signal }),
    );
    const { address, port } = inputs.topology.api;
    const waived = needlessChecks(inputs.versions.kubernetes, options);
    const waiver = waived.length > 0 ? ['--ignore-preflight-errors', waived.join(',')] : [];
    const discovery = ['--token', token.token, '--discovery-token-ca-cert-hash', caHash(caPem)];
    return {
      command: ['kubeadm', 'join', hostAndPort(address, port), ...discovery, ...(asControlPlane || []), ...waiver],
      expiresAt: token.expiresAt,
    };
  } finally {
    client.close();
  }
}

function requireSense(
  { record: { spec, name } }: StoredCluster,
  { ttlMs, controlPlane, prepare, pool }: JoinOptions,
): void {
  const refuse = (code: string, message: string, hint?: string): never => {
    throw new SlipwayError(code, message, { kind: 'usage', hint });
  };
  if (ttlMs < 60_000 || ttlMs > longestMs) refuse('invalid-option', '--ttl must lie between a minute and a year.');
  if (machineOrigin(spec) === 'local' && (controlPlane || prepare !== undefined))
    refuse('cannot-join', `${name} is a local cluster, whose network no other machine is on.`);
  if (machineOrigin(spec) === 'cloud' && (controlPlane || prepare !== undefined))
    refuse('cannot-join', `slipway makes the machines of ${name}.`, '"slipway scale" adds more.');
  const { endpoint, virtualAddress } = spec.networking.apiServer;
  if (controlPlane && endpoint === undefined && virtualAddress === undefined) {
    const hint = 'More need networking.apiServer.virtualAddress or .endpoint. Over SSH, "slipway apply" can add one.';
    refuse('missing-endpoint', `The nodes of ${name} reach the API at its one control plane's own address.`, hint);
  }
  if (pool === undefined) return;
  if (prepare === undefined)
    refuse('invalid-option', '--pool needs --prepare.', `Or give the kubelet --node-labels=slipway/pool=${pool}.`);
  const pools = spec.pools.map((each) => each.name);
  if (!pools.includes(pool))
    refuse('pool-not-found', `${name} has no pool ${pool}.`, `It has ${pools.join(', ') || 'none'}.`);
}

/** Those of kubeadm's checks that ask for what no node here uses. */
function needlessChecks(version: string, { controlPlane }: JoinOptions): string[] {
  const bridges = ['iptables', 'ip6tables'].map((name) => `FileContent--proc-sys-net-bridge-bridge-nf-call-${name}`);
  return [
    ...(compareVersions(version, '1.31') < 0 ? ['FileExisting-crictl', ...bridges] : []),
    // It would pull CoreDNS and pause under names of its own.
    ...(controlPlane ? ['ImagePull'] : []),
  ];
}

async function ensureApprover(client: KubeClient, inputs: AssetInputs, task: Task): Promise<void> {
  const path = `/apis/apps/v1/namespaces/kube-system/deployments/${approverName}`;
  if (await unlessStatus([404], client.text('GET', path, { signal: task.signal }))) return;
  await new Applier(client).applyAll(await approver(inputs), task);
}

/** Through the first control plane that answers. */
async function shareKeys(cluster: StoredCluster, inputs: AssetInputs, task: Task): Promise<string> {
  let failure: unknown = cluster.unfinished();
  for (const place of (await machinesOf(cluster, task)).filter(({ role }) => role === 'control-plane')) {
    try {
      return await uploadKeys(await place.open(), place.address, inputs, task);
    } catch (error) {
      task.signal.throwIfAborted();
      failure = error;
    }
  }
  throw failure;
}
