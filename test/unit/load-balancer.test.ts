import { spawn } from 'node:child_process';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import fc from 'fast-check';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { balanceOnLoopback, loopbackPool } from '../../src/agent/balancer/relayed.ts';
import { answeringNode, poolOf } from '../../src/agent/balancer/routed.ts';
import { assignAddresses } from '../../src/agent/balancer/services.ts';
import { writeAtomically } from '../../src/base/files.ts';
import { ClusterFolder } from '../../src/operations/folder.ts';
import { relayHasEnded, startRelay, stopRelay } from '../../src/operations/relay.ts';
import { parseSubnet } from '../../src/spec/subnet.ts';
import { fakeApi } from './api-helpers.ts';

const { built } = vi.hoisted(() => ({ built: (name) => `${import.meta.dirname}/../../dist/resources/${name}` }));
vi.mock('../../src/base/resources.ts', async (original) => ({ ...(await original()), resourcePath: built }));

const patiently = { timeout: 20_000, interval: 20 };

function service(name, { has, marked = has, ...spec } = {}) {
  return {
    metadata: { name, uid: name, namespace: 'apps' },
    spec: { type: 'LoadBalancer', ...spec },
    status: {
      loadBalancer: { ingress: has ? [{ ip: has }] : [] },
      conditions: marked ? [{ type: 'slipway/LoadBalancer', message: marked }] : [],
    },
  };
}

describe('addresses', () => {
  it('are never shared, taken from another controller, or changed without need', () => {
    const pool = ['10.0.0.4', '10.0.0.3', '10.0.0.2', '10.0.0.1'];
    const address = fc.constantFrom('', '', ...pool);
    const states = fc.array(fc.record({ has: address, by: fc.constantFrom('us', 'us', 'other', 'class') }), {
      maxLength: 6,
    });
    const property = fc.property(states, (all) => {
      const services = all.map(({ has, by }, index) =>
        service(`${index}`, { has, ...{ other: { marked: '10.9.9.9' }, class: { loadBalancerClass: 'x' } }[by] }),
      );
      const given = new Map(
        assignAddresses(services, () => [pool]).map((one) => [all[one.service.metadata.name], one.addresses]),
      );
      expect([...given.keys()]).toEqual(all.filter(({ by }) => by === 'us'));
      const foreign = new Set(all.flatMap(({ has, by }) => (by !== 'us' && has) || []));
      const used = [...foreign, ...[...given.values()].flat()];
      expect(new Set(used).size).toBe(used.length);
      for (const [{ has }, addresses] of given) {
        if (has && all.filter((other) => other.has === has).length === 1) expect(addresses).toEqual([has]);
        if (used.length < pool.length) expect(addresses).toHaveLength(1);
      }
    });
    fc.assert(property, { seed: 1 });
  });

  it.each([
    ['10.213.0.0/22', '10.213.3.254', '10.213.3.5'],
    ['10.0.0.0/27', '10.0.0.30', '10.0.0.16'],
    ['fd00::/64', 'fd00::ffff:ffff:ffff:fffe', 'fd00::ffff:ffff:ffff:ff05'],
  ])('of %s run from %s down to %s', (subnet, first, last) => {
    const pool = poolOf(parseSubnet(subnet));
    expect([pool[0], pool.at(-1)]).toEqual([first, last]);
  });

  it('are answered by a node with a ready pod where traffic must stay on its node', () => {
    const slice = (name, ...endpoints) => ({
      metadata: { namespace: 'apps', labels: { 'kubernetes.io/service-name': name } },
      endpoints,
    });
    const slices = [
      slice('other', { nodeName: 'a' }),
      slice('web', { nodeName: 'b', conditions: { ready: false } }, { nodeName: 'c' }),
    ];
    const nodeFor = (externalTrafficPolicy) =>
      answeringNode(service('web', { externalTrafficPolicy }), ['a', 'b', 'c'], slices);
    expect([nodeFor('Cluster'), nodeFor('Local')]).toEqual(['a', 'c']);
  });
});

describe('the relay', () => {
  /** Stands for a ClusterIP. */
  const clusterIP = '127.0.0.2';

  async function backend() {
    const tcp = createServer({ allowHalfOpen: true }, (socket) => socket.on('error', () => {}).pipe(socket));
    await once(tcp.listen(0, clusterIP), 'listening');
    const { port } = tcp.address();
    const udp = createSocket('udp4', (message, from) => udp.send(message, from.port, from.address)).bind(
      port,
      clusterIP,
    );
    onTestFinished(() => void [tcp.close(), udp.close()]);
    return port;
  }

  async function relaying(items, pool, dialer = [process.execPath, built('dialer.mjs')]) {
    const { client, sent } = await fakeApi(({ query }, response) =>
      query.watch ? response.flushHeaders() : [200, { items }],
    );
    const stop = new AbortController();
    const ended = balanceOnLoopback(client, pool, dialer, stop.signal);
    onTestFinished(() => {
      stop.abort();
      return ended;
    });
    await expect.poll(() => sent('PATCH').length, patiently).toBeGreaterThan(0);
    return {
      given: () => sent('PATCH').map(({ line, body }) => [line.split('/').at(-2), body.status.loadBalancer.ingress]),
      warnings: () => sent('POST').map(({ body }) => `${body.involvedObject.name}: ${body.message}`),
    };
  }

  it('carries many connections at once, each to its end, and keeps datagrams apart', async () => {
    const [port, pool] = [await backend(), await loopbackPool(`test-${process.pid}`)];
    const ports = ['TCP', 'UDP'].map((protocol) => ({ protocol, port }));
    const { given } = await relaying([service('web', { clusterIP, ports })], pool);
    expect(given()).toEqual([['web', [{ ip: pool[0], ipMode: 'Proxy' }]]]);

    const streams = Array.from({ length: 40 }, (_, index) => `${index},`.repeat(index * 5000));
    const echoes = await Promise.all(streams.map((sent) => text(connect(port, pool[0]).end(sent))));
    expect(echoes.map((echo, index) => echo === streams[index])).not.toContain(false);

    const [datagrams, answers] = [['a', '', 'b'.repeat(60_000), 'c'], []];
    const socket = createSocket('udp4', (answer) => answers.push(String(answer)));
    onTestFinished(() => void socket.close());
    for (const datagram of datagrams) socket.send(datagram, port, pool[0]);
    await expect.poll(() => answers, patiently).toEqual(datagrams);
  });

  it('shares 127.0.0.1 where there is no other address, and says which ports it cannot serve', async () => {
    const port = await backend();
    const on = (protocol) => ({ clusterIP, ports: [{ protocol, port }] });
    const { given, warnings } = await relaying(
      [service('a', on('TCP')), service('b', on('TCP')), service('c', on('SCTP'))],
      undefined,
    );
    await expect
      .poll(warnings, patiently)
      .toEqual([
        `b: The host cannot serve TCP port ${port} on 127.0.0.1: another program or Service has that port.`,
        `c: The host cannot serve SCTP port ${port} on 127.0.0.1: only TCP and UDP are relayed.`,
      ]);
    expect(given()[0]).toEqual(['a', [{ ip: '127.0.0.1', ipMode: 'Proxy' }]]);
    expect(await text(connect(port, '127.0.0.1').end('hello'))).toBe('hello');
  });

  it.each([
    [['sh', '-c', 'echo no such pod >&2; exit 1'], 'no such pod'],
    [['/no/kubectl'], 'ENOENT'],
  ])('closes a connection and says why when %j fails', async (dialer, reason) => {
    const port = await backend();
    const { warnings } = await relaying(
      [service('a', { clusterIP, ports: [{ protocol: 'TCP', port }] })],
      undefined,
      dialer,
    );
    for (const _ of ['first', 'again']) expect(await text(connect(port, '127.0.0.1')).catch(() => '')).toBe('');
    await expect.poll(() => warnings()[0], patiently).toContain(reason);
  });
});

describe("the relay's process", () => {
  function newFolder() {
    const folder = new ClusterFolder(mkdtempSync(join(tmpdir(), 'slipway-relay-')));
    const remove = () => rmSync(folder.path, { recursive: true, force: true });
    onTestFinished(remove);
    return { folder, remove, ticket: join(folder.pathOf('auth'), 'relay.json') };
  }
  const isAlive = (pid) => existsSync(`/proc/${pid}`);

  it('gives way to a successor, and ends when told or when its folder is gone', async () => {
    const { folder, remove, ticket } = newFolder();
    const api = createServer((socket) => socket.destroy());
    await once(api.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void api.close());
    const start = async () => {
      const cluster = { folder, record: { id: 'a', release: {} }, provider: { hostProgram: () => 'kubectl' } };
      const inputs = {
        spec: { provider: 'embedded', networking: { loadBalancer: 'slipway' } },
        traits: { routedFromHost: false },
      };
      await startRelay(cluster, inputs, { server: `https://127.0.0.1:${api.address().port}` });
      await once(api, 'connection');
      return JSON.parse(readFileSync(ticket, 'utf8')).pid;
    };
    const [first, second] = [await start(), await start()];
    await expect.poll(() => [first, second].map(isAlive), patiently).toEqual([false, true]);
    await stopRelay(folder);
    await expect.poll(() => isAlive(second), patiently).toBe(false);
    const third = await start();
    remove();
    await expect.poll(() => isAlive(third), patiently).toBe(false);
  });

  it('leaves alone a stranger that has the recorded id', async () => {
    const { folder, ticket } = newFolder();
    const stranger = spawn('sleep', ['60']);
    onTestFinished(() => void stranger.kill());
    await writeAtomically(ticket, JSON.stringify({ format: 1, pid: stranger.pid }));
    await stopRelay(folder);
    expect(isAlive(stranger.pid)).toBe(true);
  });

  it('is missed only where there was one', async () => {
    const { folder, ticket } = newFolder();
    expect(await relayHasEnded(folder)).toBe(false);
    const child = spawn('sleep', ['60']);
    await writeAtomically(ticket, JSON.stringify({ format: 1, pid: child.pid }));
    expect(await relayHasEnded(folder)).toBe(false);
    child.kill();
    await once(child, 'exit');
    expect(await relayHasEnded(folder)).toBe(true);
  });
});
