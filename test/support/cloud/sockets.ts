import { spawn } from 'node:child_process';
import { request as plainRequest } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { connect as secure } from 'node:tls';
import { checkout } from '../user.ts';
import { platformAddress } from './addresses.ts';

/** Sockets in the router's network, which is the only one that reaches the VMs. */
export function openSockets(router, { localAddress } = { localAddress: platformAddress }) {
  const [program, ...args] = [...router.inNetwork, process.execPath, join(checkout, 'test/support/cloud/outpost.mjs')];
  // The router's commands start with no variables, and Node.js finds its parent by one.
  args.splice(-2, 0, 'NODE_CHANNEL_FD=3');
  const outpost = spawn(program, args, { stdio: ['ignore', 'ignore', 'inherit', 'ipc'] });
  const waiting = new Map();
  let lastId = 0;
  outpost.on('message', ({ id, error }, handle) => {
    waiting.get(id)(error, handle);
    waiting.delete(id);
  });
  outpost.on('exit', () => {
    for (const answer of waiting.values()) answer('The cloud has ended.');
  });
  const open = (method, host, port) =>
    new Promise((resolve, reject) => {
      const id = ++lastId;
      waiting.set(id, (error, handle) => (handle ? resolve(handle) : reject(new Error(`${host}:${port}: ${error}`))));
      outpost.send({ id, method, host, port, localAddress }, (error) => error && reject(error));
    });

  return {
    open,
    /** One HTTP request, over TLS if there are `tls` options. */
    async request({ host, port, tls, body, timeout = 10_000, ...options }) {
      const socket = await open('connect', host, port);
      const createConnection = () => (tls ? secure({ ...tls, socket }) : socket);
      try {
        return await new Promise((resolve, reject) => {
          const answered = (response) =>
            text(response).then((all) => resolve({ status: response.statusCode, text: all }), reject);
          const signal = AbortSignal.timeout(timeout);
          plainRequest({ ...options, host, port, createConnection, signal }, answered)
            .on('error', reject)
            .end(body);
        });
      } finally {
        socket.destroy();
      }
    },
    close: () => outpost.connected && outpost.disconnect(),
  };
}
