import { timingSafeEqual } from 'node:crypto';
import type { Stats } from 'node:fs';
import { open } from 'node:fs/promises';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { bundleName, bundlePath, bundlePort } from '../assets/boot/plan.ts';
import type { Task } from '../base/events.ts';
import { sha256Of } from '../base/files.ts';
import { runScript } from '../node/scripts.ts';
import { serviceUnit } from '../node/units.ts';
import type { Machine } from '../providers/provider.ts';
import { installFolder, toolsFolder } from '../release/layout.ts';
import { hostAndPort } from '../spec/subnet.ts';

export const bundleService = 'slipway-bundle';

/**
 * A bundle may hold private images, so it goes only to a client that knows its digest, which is in each boot document.
 * Plain HTTP will do for the rest: that client checks the digest.
 */
export function bundleServer(path = bundlePath): Server {
  let known: { stamp: string; digest: Promise<string> } | undefined;
  const digestOf = ({ ino, size, mtimeMs }: Stats): Promise<string> => {
    const stamp = [ino, size, mtimeMs].join();
    if (known?.stamp !== stamp) {
      known = { stamp, digest: sha256Of(path) };
      known.digest.catch(() => {
        known = undefined;
      });
    }
    return known.digest;
  };

  async function answer({ method, url, headers }: IncomingMessage, response: ServerResponse): Promise<void> {
    if (method !== 'GET' && method !== 'HEAD') return void response.writeHead(405).end();
    if (url !== `/${bundleName}` && url !== '/healthz') return void response.writeHead(404).end();
    const file = await open(path).catch(() => undefined);
    if (!file) return void response.writeHead(503).end();
    try {
      if (url === '/healthz') return void response.end('ok\n');
      const asked = String(headers['slipway-bundle']);
      if (!/^[\da-f]{64}$/.test(asked)) return void response.writeHead(403).end();
      const stats = await file.stat();
      // Not an error, after which first-boot.sh would only wait: it takes the empty file for the wrong bundle, and says so.
      if (!timingSafeEqual(Buffer.from(asked), Buffer.from(await digestOf(stats))))
        return void response.writeHead(204).end();
      response.writeHead(200, { 'content-type': 'application/x-tar', 'content-length': stats.size });
      if (method === 'HEAD') response.end();
      else await pipeline(file.createReadStream({ highWaterMark: 1 << 20 }), response);
    } finally {
      await file.close();
    }
  }

  const server = createServer((request, response) => void answer(request, response).catch(() => response.destroy()));
  return server.setTimeout(60_000);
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
