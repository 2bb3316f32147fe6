import { once } from 'node:events';
import type { IncomingHttpHeaders, ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import { connect, createServer as createTcpServer, type Socket } from 'node:net';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { issue, makeAuthority } from '../../src/assets/x509.ts';
import type { Json } from '../../src/base/json.ts';
import { type Connection, KubeClient } from '../../src/kube/client.ts';

export interface ApiRequest {
  /** The method and the path, without the query. */
  line: string;
  query: Record<string, string>;
  headers: IncomingHttpHeaders;
  body: Json | undefined;
  user: string | undefined;
}

/** Gives a status and a body, or nothing if it sees to the response itself. */
export type Handler = (request: ApiRequest, response: ServerResponse) => [number, Json] | undefined;

export const authority = await makeAuthority('test');
const serving = await issue(
  { commonName: 'api', usages: ['server'], names: ['127.0.0.1', 'api.demo.test'] },
  authority,
);
export const admin = await issue({ commonName: 'admin', usages: ['client'] }, authority);

/** An HTTPS server on loopback and a client of it, which last as long as the test. */
export async function fakeApi(handle: Handler, connection: Partial<Connection> = {}) {
  const requests: ApiRequest[] = [];
  const tls = { cert: serving.certPem, key: serving.keyPem, ca: authority.certPem, requestCert: true };
  const server = createServer(tls, async (incoming, response) => {
    const [path, query] = (incoming.url ?? '').split('?');
    const user = incoming.socket.getPeerCertificate().subject?.CN;
    const body = await text(incoming);
    const request = {
      line: `${incoming.method} ${path}`,
      query: Object.fromEntries(new URLSearchParams(query)),
      headers: incoming.headers,
      body: body ? JSON.parse(body) : undefined,
      user,
    };
    requests.push(request);
    const answer = handle(request, response);
    if (answer)
      response.writeHead(answer[0]).end(typeof answer[1] === 'string' ? answer[1] : JSON.stringify(answer[1]));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `https://127.0.0.1:${server.address().port}`;
  const client = new KubeClient({ server: url, caPem: authority.certPem, ...admin, ...connection });
  onTestFinished(() => {
    client.close();
    server.close().closeAllConnections();
  });
  const sent = (method: string) => requests.filter(({ line }) => line.startsWith(`${method} `));
  return { client, requests, sent, url, port: server.address().port };
}

/** A TCP balancer in front of `port`. What it is told to `forget` stays open, but nothing passes any more. */
export async function lossyBalancer(port: number) {
  const sockets: Socket[] = [];
  const server = createTcpServer((front) => {
    const back = connect({ host: '127.0.0.1', port });
    for (const socket of [front, back]) sockets.push(socket.on('error', () => {}));
    front.pipe(back).pipe(front);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  const forget = () => {
    for (const socket of sockets) socket.unpipe();
  };
  return { url: `https://127.0.0.1:${server.address().port}`, forget };
}
