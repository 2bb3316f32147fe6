// Keeps the lab's router as ARM's records say: links, routes, rules and probes.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { checkout, run } from '../../user.ts';
import { toNumber } from '../arm/basics.ts';
import { firewall } from './firewall.ts';
import { forwardingsOf, portsOf } from './layout.ts';

/** Runs `work` once at a time. Callers who come while it runs share the next run. */
export function oneAtATime(work) {
  let running = Promise.resolve();
  let next;
  return () => {
    next ??= running.then(() => {
      next = undefined;
      return work();
    });
    running = next.catch(() => {});
    return next;
  };
}

/** For `ip`, without the verb. Each port has a table of its own, for its subnet's routes. */
function routesOf(port, ports) {
  const { bridge } = port.link;
  const table = `table ${toNumber(port.address)}`;
  const custom = port.routes.map(({ addressPrefix, nextHopType, nextHopIpAddress }) => {
    const hop = ports.find(({ addresses }) => addresses.includes(nextHopIpAddress));
    if (hop) return `${addressPrefix} via ${hop.address} dev ${hop.link.bridge} onlink`;
    return nextHopType === 'VnetLocal' ? `throw ${addressPrefix}` : `${addressPrefix} dev nowhere`;
  });
  const local = port.spaces.filter((space) => !port.routes.some(({ addressPrefix }) => addressPrefix === space));
  return [
    ...port.addresses.map((address) => `route ${address} dev ${bridge}`),
    ...[...local.map((space) => `throw ${space}`), ...custom].map((route) => `route ${route} ${table}`),
    `rule iif ${bridge} priority 100 ${table}`,
  ];
}

export async function openNetwork(state, router, sockets, { operatorInside }) {
  const inRouter = (command, input) => run([...router.inside, ...command], { input });
  await inRouter(['sh', '-s'], readFileSync(join(checkout, 'test/support/azure/vms/router.sh')));
  const bridges = new Set();
  let applied = { routes: [], rules: '' };
  let probes = new Map();
  let isClosed = false;
  const keyOf = ({ protocol, port, requestPath }, address) => [protocol, address, port, requestPath].join();

  async function answers({ protocol, port, requestPath: path }, host) {
    if (protocol === 'Tcp') return Boolean((await sockets.open('connect', host, port)).destroy());
    const tls = protocol === 'Https' && { rejectUnauthorized: false };
    return (await sockets.request({ host, port, path, tls })).status === 200;
  }

  /** A member that is down is probed every second, to spare tests the wait. One that is up, as the probe says. */
  async function watch(key, health, probe, address) {
    while (!isClosed && probes.get(key) === health) {
      const was = health.isUp;
      health.isUp = await answers(probe, address).catch(() => false);
      if (health.isUp !== was) await update().catch(() => {});
      await sleep(1000 * (health.isUp ? (probe.intervalInSeconds ?? 15) : 1), undefined, { ref: false });
    }
  }

  function followProbes(forwardings) {
    const before = probes;
    probes = new Map();
    for (const { probe, members } of forwardings.filter((one) => one.probe)) {
      for (const { address } of members) {
        const key = keyOf(probe, address);
        if (probes.has(key)) continue;
        probes.set(key, before.get(key) ?? { isUp: false });
        if (!before.has(key)) void watch(key, probes.get(key), probe, address);
      }
    }
  }

  const update = oneAtATime(async () => {
    if (isClosed) return;
    const ports = portsOf(state);
    const forwardings = forwardingsOf(state, ports);
    followProbes(forwardings);
    const isUp = (probe, address) => !probe || probes.get(keyOf(probe, address)).isUp;
    const rules = firewall({ ports, forwardings, operatorInside }, isUp);
    const routes = ports.flatMap((port) => routesOf(port, ports));
    const fresh = ports.map(({ link }) => link.bridge).filter((bridge) => !bridges.has(bridge));
    const changes = (from, to, verb) =>
      from.filter((line) => !to.includes(line)).map((line) => line.replace(' ', ` ${verb} `));
    const commands = [
      ...fresh.map((bridge) => `link add name ${bridge} address 12:34:56:78:9a:bc up type bridge`),
      ...fresh.map((bridge) => `ntable change name arp_cache dev ${bridge} proxy_delay 0`),
      ...changes(applied.routes, routes, 'delete'),
      ...changes(routes, applied.routes, 'add'),
    ];
    if (rules !== applied.rules) await inRouter(['nft', '-f', '-'], rules);
    if (commands.length > 0) await inRouter(['ip', '-batch', '-'], commands.join('\n'));
    for (const bridge of fresh) bridges.add(bridge);
    applied = { routes, rules };
  });
  await update();

  return {
    update,
    describe: () => inRouter(['sh', '-c', 'ip rule; ip -4 route show table all; nft list ruleset']),
    close() {
      isClosed = true;
    },
  };
}
