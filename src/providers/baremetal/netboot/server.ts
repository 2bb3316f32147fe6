import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { bytesOf, type Content, lengthOf } from './content.ts';
import { portFailure } from './ports.ts';

/** A text, or the status of a refusal. */
export type Answer = string | 400 | 404 | 409;

/** What lies under one host's path. `peer` is the address that asks. */
export interface Folder {
  get(name: string, peer: string): Content | undefined;
  post(name: string, body: string, peer: string): Promise<Answer>;
}

export interface BootServer {
  origin: string;
  close(): Promise<void>;
}

const mostBodyBytes = 1 << 20;

/** Answers only `/<token>/<name>`, and any other path as it does a token that it does not know. */
export async function startServer(
  address: string,
  port: number,
  folderOf: (token: string) => Folder | undefined,
): Promise<BootServer> {
  const server = createServer((request, response) => {
    const [, token = '', name = ''] = /^\/([0-9a-f]{32})\/([a-z.]+)$/.exec(request.url ?? '') ?? [];
    const folder = folderOf(token);
    if (folder) answer(folder, name, request, response).catch(() => response.destroy());
    else refuse(response, 404);
  });
  // A BMC keeps its connection between the reads of a firmware, and some fail a read that finds it closed.
  server.keepAliveTimeout = 600_000;
  server.maxConnections = 2000;
  await once(server.listen(port, address), 'listening').catch((error: unknown) => {
    throw portFailure(error, { protocol: 'TCP', address, port });
  });
  const bound = server.address();
  return {
    origin: `http://${address}:${typeof bound === 'object' ? bound?.port : port}`,
    close: () => new Promise((resolve) => server.close(() => resolve()).closeAllConnections()),
  };
}

async function answer(folder: Folder, name: string, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const peer = request.socket.remoteAddress ?? '';
  if (request.method === 'POST') {
    const said = await folder.post(name, await bodyOf(request), peer);
    if (typeof said === 'number') return refuse(response, said);
    response.writeHead(200, { 'content-type': 'text/plain', 'content-length': Buffer.byteLength(said) }).end(said);
    return;
  }
  const content = ['GET', 'HEAD'].includes(request.method ?? '') ? folder.get(name, peer) : undefined;
  if (!content) return refuse(response, 404);
  const length = lengthOf(content);
  const range = rangeOf(request.headers.range, length);
  const [start, end] = range ?? [0, length];
  if (range && start >= end) return refuse(response.setHeader('content-range', `bytes */${length}`), 416);
  // As most servers spell them, for a BMC that minds.
  response.writeHead(range ? 206 : 200, {
    'Content-Type': 'application/octet-stream',
    'Content-Length': end - start,
    'Accept-Ranges': 'bytes',
    'Cache-Control': 'no-store',
    ...(range && { 'Content-Range': `bytes ${start}-${end - 1}/${length}` }),
  });
  if (request.method === 'HEAD') response.end();
  else await pipeline(bytesOf(content, start, end), response);
}

function refuse(response: ServerResponse, status: number): void {
  response.writeHead(status, { 'content-length': 0, connection: 'close' }).end();
}

async function bodyOf(request: IncomingMessage): Promise<string> {
  let body = '';
  for await (const chunk of request.setEncoding('latin1')) {
    body += chunk;
    if (body.length > mostBodyBytes) throw new Error('The request is too large.');
  }
  return body;
}

/** The end is exclusive. Several ranges, or one that makes no sense, get the whole, as HTTP allows. */
function rangeOf(header: string | undefined, length: number): [number, number] | undefined {
  const [, first, last] = /^bytes=(\d*)-(\d*)$/i.exec(header ?? '') ?? [];
  if (!first) return last ? [Math.max(length - Number(last), 0), length] : undefined;
  if (last && Number(last) < Number(first)) return undefined;
  return [Number(first), last ? Math.min(Number(last) + 1, length) : length];
}
