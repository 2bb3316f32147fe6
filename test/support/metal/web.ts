import { request } from 'node:http';
import { buffer } from 'node:stream/consumers';

/** One plain HTTP request from a `network`, which dials nothing that it does not reach. */
export async function ask(network, url, { body, ...options } = {}) {
  const { protocol, hostname, port } = new URL(url);
  if (protocol !== 'http:' || !network.reaches(hostname)) throw new Error(`${url} is out of reach`);
  const socket = await network.connect(hostname, Number(port || 80));
  try {
    const response = await new Promise((resolve, reject) => {
      request(url, { ...options, createConnection: () => socket }, resolve)
        .on('error', reject)
        .end(body);
    });
    return { status: response.statusCode, headers: response.headers, body: await buffer(response) };
  } finally {
    socket.destroy();
  }
}

export async function download(network, url, options) {
  const { status, body } = await ask(network, url, options);
  if (status >= 300) throw new Error(`${url} answered ${status}: ${body}`);
  return body;
}
