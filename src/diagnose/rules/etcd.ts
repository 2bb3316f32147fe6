import type { Cause, Evidence } from '../evidence.ts';
import { lastMatch } from '../lines.ts';
import type { MachineEvidence } from '../machine-evidence.ts';

function firewallRules(machine: MachineEvidence): Cause['evidence'] {
  const rules = ['nftables', 'iptables'].flatMap((tool) => machine.lines(`network/${tool}.txt`));
  return rules.filter(({ text }) => /\b2380\b/.test(text) && /drop|reject/i.test(text)).slice(0, 1);
}

/** A member listens, and yet another cannot connect to it, which no load would cause. */
export function etcdPeersBlocked({ machines }: Evidence): Cause[] {
  const cuts = machines.flatMap((from) =>
    from.probes('etcd-peer').flatMap((probe) => {
      const to = machines.find(({ name }) => name === probe.name);
      const listening = to && lastMatch(to.lines('network/sockets.txt'), /^tcp +LISTEN .*:2380 /);
      return to && listening && probe.outcome === 'closed' ? { from, to, probe, listening } : [];
    }),
  );
  return cuts.flatMap(({ from, to, probe, listening }): Cause[] => {
    const rules = [...firewallRules(to), ...firewallRules(from)];
    // A member that has only just begun to listen was refused a moment before.
    const isYoung = to.runs.some(({ container, startedAgoMs }) => container === 'etcd' && startedAgoMs < 15_000);
    if (rules.length === 0 && isYoung && probe.detail.includes('refused')) return [];
    const count = (side: 'from' | 'to', machine: MachineEvidence): number =>
      cuts.filter((cut) => cut[side] === machine).length;
    const isOutward = firewallRules(to).length === 0 && (rules.length > 0 || count('from', from) > count('to', to));
    const cause = {
      code: 'etcd-peer-blocked',
      machine: (isOutward ? from : to).name,
      cause: `etcd's peer port, 2380, is blocked on the way ${isOutward ? 'from' : 'to'} this machine, so its member is cut off from the others.`,
      evidence: [probe.line, listening, ...rules],
      fix: "Allow TCP port 2380 between all control planes, in their own firewalls and in the network's.",
      hopelessAfterMs: 15_000,
    };
    return [cause];
  });
}
