import { hostAndPort } from '../../spec/subnet.ts';
import type { Cause, Evidence } from '../evidence.ts';
import { lastMatch, lastWords } from '../lines.ts';

const code = 'balancer-down';

export function balancerDown(evidence: Evidence): Cause[] {
  const stopped = stoppedHaproxy(evidence);
  return stopped.length > 0 ? stopped : deadEndpoint(evidence);
}

function stoppedHaproxy({ machines }: Evidence): Cause[] {
  return machines.flatMap((machine): Cause[] => {
    const unit = machine.facts.role === 'balancer' ? machine.unit('haproxy') : undefined;
    if (!unit || (unit.state === 'active' && machine.probes('endpoint')[0]?.outcome !== 'closed')) return [];
    const journal = machine.journal('haproxy');
    const isStopped = unit.state === 'inactive';
    const cause = {
      code,
      machine: machine.name,
      cause: `haproxy, the API's balancer, ${isStopped ? 'is not running' : 'does not listen'}, so nothing reaches the API.`,
      evidence: [unit.line, isStopped ? lastMatch(journal, /^Stopped /) : lastWords(journal)],
      fix: `${isStopped ? 'Run' : 'Mend /etc/haproxy/haproxy.cfg or the firewall, and run'} "systemctl restart haproxy" on the machine.`,
      hopelessAfterMs: 10_000,
    };
    return [cause];
  });
}

/** An API server is ready, and no machine gets an answer through the endpoint. */
function deadEndpoint({ machines, facts }: Evidence): Cause[] {
  const { servedBy, host, port } = facts.cluster.endpoint;
  // A new server answers 403 until it has made its roles, and no balancer takes that for ready.
  const ready = machines.find(({ apiProbe }) => apiProbe?.isUp && apiProbe.detail !== '403')?.apiProbe;
  const probes = machines.flatMap((machine) => machine.probes('endpoint'));
  const [failed] = probes;
  if (servedBy === 'node' || !ready || !failed || probes.some(({ outcome }) => outcome === 'answers')) return [];
  const evidence = [failed.line, ready.line];
  const where = hostAndPort(host, port);
  // A balancer takes a while to see that a server is up, and a slow one may only seem not to answer.
  const isClosed = probes.every(({ outcome }) => outcome === 'closed');
  const holder = machines.find((machine) =>
    machine.lines('network/addresses.txt').some(({ text }) => text.includes(` ${host}/`)),
  );
  if (servedBy === 'virtual-address' && !holder) {
    const units = machines.flatMap((machine) => machine.unit('slipway-keepalived') ?? []);
    const cause = `No control plane holds the virtual address ${host}, though an API server is ready.`;
    const fix =
      'Run "systemctl restart slipway-keepalived" on the control planes. Its journal says why it has stopped.';
    const stopped = units.find(({ state }) => state !== 'active');
    return [
      { code, cause, fix, evidence: [...evidence, stopped?.line], hopelessAfterMs: isClosed ? 25_000 : undefined },
    ];
  }
  const cause = {
    code,
    machine: holder?.name,
    cause: `${servedBy === 'user' ? 'Your balancer' : "The API's endpoint"} at ${where} ${isClosed ? 'takes no connection' : 'passes nothing on'}, though an API server is ready.`,
    evidence,
    fix: `Have it pass TCP, with TLS untouched, to port 6443 of each control plane, and let the nodes reach ${where}.`,
    hopelessAfterMs: isClosed ? 25_000 : undefined,
  };
  return [cause];
}
