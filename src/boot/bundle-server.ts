import { open } from 'node:fs/promises';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { bundleName, bundlePath, bundlePort } from '../assets/boot/plan.ts';
import type { Task } from '../base/events.ts';
import { runScript } from '../node/scripts.ts';
import { serviceUnit } from '../node/units.ts';
import type { Machine } from '../providers/provider.ts';
import { installFolder, toolsFolder } from '../release/layout.ts';
import { hostAndPort } from '../spec/subnet.ts';

export const bundleService = 'slipway-bundle';

/** Plain HTTP will do: the bundle holds no secret, and its digest is in each boot document. */
export function serveBundle(): void {
  createServer((request, response) => void answer(request, response).catch(() => response.destroy()))
    .setTimeout(60_000)
    .listen(bundlePort);
}

async function answer({ method, url }: IncomingMessage, response: ServerResponse): Promise<void> {
  if (method !== 'GET' && method !== 'HEAD') return void response.writeHead(405).end();
  if (url !== `/${bundleName}` && url !== '/healthz') return void response.writeHead(404).end();
  const file = await open(bundlePath).catch(() => undefined);
  if (!file) return void response.writeHead(503).end();
  try {
    if (url === '/healthz') return void response.end('ok\n');
    response.writeHead(200, { 'content-type': 'application/x-tar', 'content-length': (await file.stat()).size });
    if (method === 'HEAD') response.end();
    else await pipeline(file.createReadStream({ highWaterMark: 1 << 20 }), response);
  } finally {
    await file.close();
  }
}

export async function startBundleServer(machine: Machine, task: Task): Promise<void> {
  const command = [`${toolsFolder}/node`, `${installFolder}/boot/boot.mjs`, 'serve'];
  const settings = [`SyslogIdentifier=${bundleService}`, 'ProtectHome=read-only', 'InaccessiblePaths=-/etc/kubernetes'];
  const files = [serviceUnit(bundleService, { command, settings })];
  await runScript(machine, { script: 'start.sh', args: [bundleService], files, purpose: 'serve the bundle' }, task);
}

export function servesBundle(address: string): Promise<boolean> {
  return fetch(`http://${hostAndPort(address, bundlePort)}/healthz`, { signal: AbortSignal.timeout(5000) }).then(
    async (response) => (await response.text()) === 'ok\n',
    () => false,
  );
}
