import type { Command } from 'commander';
import { exitCodes, SlipwayError } from '../../base/errors.ts';
import { readIfPresent } from '../../base/files.ts';
import type { ClusterStatus, NodeInfo } from '../../operations/api.ts';
import { hostAndPort } from '../../spec/subnet.ts';
import { showing } from '../operation.ts';
import * as options from '../options.ts';
import { printable, printResult, table } from '../output.ts';
import { examinedCluster, selectedCluster } from './selected.ts';

type Flags = options.OutputFlags & options.ExaminedFlags;

export function addInspectCommands(program: Command): void {
  const onCluster = (parent: Command, name: string, description: string): Command =>
    options.withOutput(options.withSelector(parent.command(name).description(description)));

  const get = program.command('get').description('List clusters, nodes or versions, or print a kubeconfig');
  options.withOutput(get.command('clusters').description('List the clusters')).action(getClusters);
  onCluster(get, 'nodes', "List a cluster's nodes").action(getNodes);
  onCluster(get, 'kubeconfig', "Print a cluster's kubeconfig, which holds its admin's key").action(getKubeconfig);
  options
    .withOutput(
      get.command('versions').description('List the Kubernetes versions that can be had; offline, the cached ones'),
    )
    .action(getVersions);

  const examining = (name: string, description: string): Command =>
    options.withOutput(options.withExamined(program.command(name).description(description)));
  examining('status', 'Show how a cluster is doing; exits 7 unless it is healthy').action(status);
  const check = examining('check', 'Run test workloads on a cluster; exits 7 if one fails');
  check.option('--image <image>', 'the busybox image to run, on a cluster that aks-engine made');
  options.withProgress(options.withTimeout(check, '90s; 10m if aks-engine made it')).action(runChecks);
}

const yesOrNo = (value: boolean): string => (value ? 'yes' : 'no');

/** Of an unreachable cluster's nodes, only the addresses last seen are known. */
const ifKnown = (state: ClusterStatus['state'], value: boolean): string =>
  state === 'unreachable' ? '?' : yesOrNo(value);

async function getClusters(flags: Flags): Promise<void> {
  const clusters = await (await import('../../operations/status.ts')).listClusters();
  const rows = clusters.map((cluster) => [
    cluster.name,
    cluster.state,
    cluster.provider,
    cluster.kubernetes,
    cluster.nodeCount,
  ]);
  if (rows.length === 0 && flags.output === 'text') process.stderr.write('There are no clusters.\n');
  printResult(flags, { clusters }, () =>
    rows.length > 0 ? table(['NAME', 'STATE', 'PROVIDER', 'KUBERNETES', 'NODES'], rows) : '',
  );
}

/** With a column for devices, if any node has one. */
function nodeTable(nodes: NodeInfo[], heads: string[], rows: string[][]): string {
  if (!nodes.some(({ devices }) => devices)) return table(heads, rows);
  const cells = nodes.map(({ devices = [] }) =>
    devices
      .map((one) => `${one.healthy}/${one.total} ${one.resource}${one.simulated ? ' (simulated)' : ''}`)
      .join(', '),
  );
  return table(
    [...heads, 'DEVICES'],
    rows.map((row, index) => [...row, cells[index] ?? '']),
  );
}

async function getNodes(flags: Flags): Promise<void> {
  const { nodes, summary } = await (await import('../../operations/status.ts')).observe(await selectedCluster(flags));
  const rows = nodes.map((node) => [
    node.name,
    node.role,
    node.pool,
    node.address,
    ifKnown(summary.state, node.running),
  ]);
  printResult(flags, { nodes }, () => nodeTable(nodes, ['NAME', 'ROLE', 'POOL', 'ADDRESS', 'RUNNING'], rows));
}

async function getKubeconfig(flags: Flags): Promise<void> {
  const cluster = await selectedCluster(flags);
  const text = await readIfPresent(cluster.folder.kubeconfig);
  if (text === undefined) throw cluster.unfinished();
  printResult(flags, (await import('../../base/yaml.ts')).fromYaml(text), () => text);
}

async function getVersions(flags: Flags): Promise<void> {
  const { listVersions } = await import('../../operations/fetch.ts');
  const versions = await showing({ progress: 'none' }, listVersions);
  const rows = versions.map((info) => [
    info.version,
    info.source,
    yesOrNo(info.cached),
    yesOrNo(info.tested),
    info.default ? 'yes' : '',
  ]);
  printResult(flags, { versions }, () => table(['VERSION', 'SOURCE', 'CACHED', 'TESTED', 'DEFAULT'], rows));
}

async function status(flags: Flags): Promise<void> {
  const cluster = await examinedCluster(flags);
  const result = await ('record' in cluster
    ? (await import('../../operations/status.ts')).clusterStatus(cluster)
    : (await import('../../operations/aks-engine/foreign/status.ts')).foreignStatus(cluster));
  printResult(flags, result, () => statusText(result));
  if (!result.healthy) process.exitCode = exitCodes.unstable;
}

function statusText(status: ClusterStatus): string {
  const { name, state, healthy, kubernetes, provider, server, dir, ports, nodes, faults, warnings } = status;
  const rows = nodes.map((node) => [
    node.name,
    node.role,
    node.address,
    ifKnown(state, node.running),
    ifKnown(state, node.ready),
    printable(node.kubelet),
  ]);
  return [
    `Cluster ${name} is ${state === 'running' ? (healthy ? 'healthy' : 'unhealthy') : state}.`,
    ...faults.map((fault) => `  ${fault}`),
    ...warnings.map((warning) => `  Warning: ${warning}`),
    '',
    `Kubernetes  ${kubernetes} (${provider})`,
    ...status.behind.map(({ part, node, version }) => `Behind      ${version}: ${part}${node ? ` on ${node}` : ''}`),
    `API         ${server ?? 'not published yet'}`,
    ...ports.map(
      (port) =>
        `Port        ${hostAndPort(port.address, port.hostPort)}/${port.protocol} to ${port.node}:${port.nodePort}`,
    ),
    ...(status.certificates ? [`Expiry      ${status.certificates.expiresAt} (${status.certificates.file})`] : []),
    `Folder      ${dir}`,
    '',
    nodeTable(nodes, ['NODE', 'ROLE', 'ADDRESS', 'RUNNING', 'READY', 'KUBELET'], rows),
  ].join('\n');
}

async function runChecks(flags: Flags & options.ProgressFlags & { image?: string }): Promise<void> {
  const { checkCluster } = await import('../../operations/checks/check.ts');
  const cluster = await examinedCluster(flags);
  const { image } = flags;
  if (image !== undefined && 'record' in cluster)
    throw new SlipwayError('invalid-option', '--image is only for a cluster that aks-engine made.', {
      kind: 'usage',
    });
  const report = await showing(flags, (common) => checkCluster(cluster, { ...common, image }));
  const rows = report.checks.map((check) => [
    check.name,
    check.skipped ? 'skipped' : check.passed ? 'passed' : 'FAILED',
    `${(check.durationMs / 1000).toFixed(1)}s`,
    check.message,
  ]);
  printResult(flags, report, () => table(['CHECK', 'RESULT', 'TIME', 'DETAIL'], rows));
  if (!report.passed) process.exitCode = exitCodes.unstable;
}
