// A host's Redfish service on its port, and the faults that it can be given.
import { createServer } from 'node:https';
import { text } from 'node:stream/consumers';
import { issue } from '../../../../src/assets/x509.ts';
import { planFaults } from '../../cloud/faults.ts';
import { pathsOf } from './documents.ts';
import { flavours } from './flavours.ts';
import { messageOf } from './messages.ts';
import { openService } from './service.ts';

export const openFaults = () =>
  planFaults({
    matches: (fault, { host, method, path }) =>
      (fault.host ?? host) === host && (fault.method ?? method) === method && (fault.path?.test(path) ?? true),
    complete: (fault) => ({ status: 503, ...fault }),
    weather: [{}, { hangUp: true }, { status: 500 }, { afterEffect: true }, { hangUp: true, afterEffect: true }],
  });

function spoilt({ status, hangUp, retryAfter = 1 }) {
  if (hangUp) return { status: 0 };
  if (status !== 503) return { status, body: messageOf(status === 409 ? 'ResourceInUse' : 'InternalError') };
  return {
    status,
    body: messageOf('ServiceTemporarilyUnavailable', retryAfter),
    headers: { 'retry-after': retryAfter },
  };
}

export async function startRedfish(host, { ip, authority, faults, requests, ...options }) {
  const { network, username, password } = options;
  const flavour = flavours[host.flavour ?? 'plain'];
  const service = openService({ ...options, host, flavour, hasMedia: host.hasMediaSlots ?? true });

  async function serve(incoming, response) {
    const { method, headers } = incoming;
    const url = new URL(incoming.url, 'https://bmc');
    const request = { host: host.name, method, path: url.pathname.replace(/\/$/, ''), query: url.searchParams };
    const sent = await text(incoming).catch(() => undefined);
    if (sent === undefined) return;
    const fault = faults.faultFor(request);
    const real = (!fault || fault.afterEffect) && (await service.answer({ ...request, headers, text: sent }));
    const { status, body, headers: more } = fault ? spoilt(fault) : real;
    const error = status >= 400 ? body.error['@Message.ExtendedInfo'][0].Message : undefined;
    requests.push({ ...request, body: sent, status, error, injected: Boolean(fault) });
    if (status === 0) return response.destroy();
    const type = body && { 'content-type': 'application/json; charset=utf-8' };
    response.writeHead(status, { 'odata-version': '4.0', ...type, ...more }).end(JSON.stringify(body));
  }

  const { certPem, keyPem } = await issue(
    { commonName: `${host.name}-bmc`, usages: ['server'], names: [ip] },
    authority,
  );
  const server = createServer({ cert: certPem, key: keyPem }, serve);
  const connections = new Set();
  let listener;
  let port = network.ports.redfish;

  async function plugIn() {
    listener ??= (await network.listen(ip, port)).on('connection', (socket) => {
      connections.add(socket.on('close', () => connections.delete(socket)));
      server.emit('connection', socket);
    });
    port = listener.address().port;
  }
  function unplug() {
    listener?.close();
    listener = undefined;
    for (const socket of connections) socket.destroy();
  }
  await plugIn();

  const place = `${ip}${port === 443 ? '' : `:${port}`}`;
  const systemPath = pathsOf(flavour).system;
  const scheme = (host.virtualMedia ?? true) ? `${flavour.scheme ?? 'redfish'}-virtualmedia` : 'redfish';
  return {
    ...{
      ip,
      port,
      username,
      password,
      systemPath,
      url: `https://${place}`,
      address: `${scheme}://${place}${systemPath}`,
    },
    ...{ sessions: service.sessions, plugIn, unplug, stop: unplug },
  };
}
