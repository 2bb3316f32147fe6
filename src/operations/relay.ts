import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { balancerMode } from '../assets/addons/agent.ts';
import type { AssetInputs } from '../assets/graph.ts';
import { exists } from '../base/files.ts';
import { isAlive } from '../base/liveness.ts';
import { resourcePath } from '../base/resources.ts';
import { type StoredFile, StoredFormat } from '../base/stored.ts';
import type { KubeconfigEntry } from '../kube/kubeconfig.ts';
import type { ClusterFolder } from './folder.ts';
import type { StoredCluster } from './stored-cluster.ts';

const patienceMs = 2000;

export const relayTicketFormat = new StoredFormat(1, z.object({ pid: z.int().positive() }));

function ticketIn(folder: ClusterFolder): StoredFile<{ pid: number }> {
  const path = join(folder.pathOf('auth'), 'relay.json');
  return relayTicketFormat.fileAt(path);
}

/** Starts the process that serves LoadBalancer Services on the host, if the cluster needs one. Nothing waits for it. */
export async function startRelay(cluster: StoredCluster, inputs: AssetInputs, entry: KubeconfigEntry): Promise<void> {
  if (balancerMode(inputs) !== 'relayed') return;
  const { folder, record, provider } = cluster;
  // An earlier one may have another port for the API.
  await stopRelay(folder);
  const ticket = ticketIn(folder);
  // With no environment, neither it nor its kubectl takes up the caller's proxy or Node.js options.
  const child = spawn(process.execPath, ['--max-semi-space-size=4', resourcePath('relay.mjs')], {
    cwd: '/',
    env: {},
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  await once(child, 'spawn');
  child.unref();
  const kubectl = provider.hostProgram('kubectl', record.release.version);
  const settings = { ...entry, id: record.id, ticket: ticket.path, kubeconfig: folder.kubeconfig, kubectl };
  try {
    await ticket.write({ pid: child.pid ?? 0 });
  } finally {
    child.stdin.on('error', () => {}).end(JSON.stringify(settings));
  }
}

/** Takes the relay's ticket away, at which it ends. It gets no signal, as its process id may be another's by now. */
export async function stopRelay(folder: ClusterFolder): Promise<void> {
  const ticket = ticketIn(folder);
  const holder = await ticket.read().catch(() => undefined);
  await rm(ticket.path, { force: true });
  const deadline = performance.now() + patienceMs;
  while (holder && isAlive(holder.pid) && performance.now() < deadline) await sleep(10);
}

/** Whether the cluster had a relay that is gone, as after a reboot from which an engine brought the nodes back. */
export async function relayHasEnded(folder: ClusterFolder): Promise<boolean> {
  const ticket = ticketIn(folder);
  const holder = await ticket.readUnlessDamaged();
  // A relay ends when it cannot read its ticket.
  return holder ? !isAlive(holder.pid) : exists(ticket.path);
}
