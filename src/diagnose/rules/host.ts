import type { Cause, Evidence } from '../evidence.ts';

const toleratedSkewMs = 60_000;

export function clockSkew({ machines }: Evidence): Cause[] {
  return machines.flatMap((machine) => {
    const { askedAt, answeredAt = Number.POSITIVE_INFINITY } = machine.facts;
    // It read its clock at some time between the two.
    const [ahead, behind] = [machine.nowMs - answeredAt, askedAt - machine.nowMs];
    const skewMs = Math.max(ahead, behind);
    if (!(skewMs > toleratedSkewMs)) return [];
    const amount = skewMs < 7_200_000 ? `${Math.round(skewMs / 60_000)} min` : `${Math.round(skewMs / 3_600_000)} h`;
    return {
      code: 'clock-skew',
      machine: machine.name,
      cause: `The clock is ${amount} ${ahead > 0 ? 'ahead of' : 'behind'} that of the host where slipway ran. Certificates, tokens and leases depend on it.`,
      evidence: machine.lines('clock.txt').slice(0, 1),
      fix: 'Set whichever clock is wrong, as with "timedatectl set-ntp true".',
    };
  });
}

export function fullDisks({ machines }: Evidence): Cause[] {
  return machines.flatMap((machine) => {
    const mounts = new Set<string>();
    return machine.lines('disks.txt').flatMap((line): Cause[] => {
      const [, ...columns] = /^\S+ +(\d+) +(-?\d+) +(\S+) +(\S+) (.+)$/.exec(line.text) ?? [];
      const [sizeKiB = 0, freeKiB = 0, inodes = 0, freeInodes = 0] = columns.map(Number);
      const mount = columns[4] ?? '';
      const noRoom = sizeKiB > 0 && freeKiB <= Math.min(32 * 1024, sizeKiB / 50);
      const noInodes = inodes > 0 && freeInodes <= Math.min(64, inodes / 50);
      if (!(noRoom || noInodes) || mounts.has(mount)) return [];
      mounts.add(mount);
      const cause = {
        code: 'disk-full',
        machine: machine.name,
        cause: `The file system at ${mount} ${noRoom ? 'is full' : 'has run out of inodes'}.`,
        evidence: [...machine.lines('disks.txt').slice(0, 1), line],
        fix: `Remove what is not needed there ("du -xh ${noRoom ? '' : '--inodes '}${mount} | sort -h" shows it), or make it larger.`,
        hopelessAfterMs: 10_000,
      };
      return [cause];
    });
  });
}

/** As kubeadm names them. A copy that somebody has put beside one is of no concern. */
const inUse =
  /\/(ca|front-proxy-(ca|client)|apiserver(-(etcd|kubelet)-client)?|etcd\/(peer|server)|kubelet)\.crt$|-current\.pem$|\/(admin|kubelet|scheduler|controller-manager)\.conf$/;

export function expiredCertificates(evidence: Evidence): Cause[] {
  const gatheredAt = Date.parse(evidence.facts.gatheredAt);
  return evidence.machines.flatMap((machine) =>
    machine.lines('certificates.txt').flatMap((line): Cause[] => {
      const [, path = '', until = ''] = /^(\S+) from \S+ until (\S+)/.exec(line.text) ?? [];
      // If only one of the clocks says so, the clock is at fault.
      if (!inUse.test(path) || !(Date.parse(until) < Math.min(machine.nowMs, gatheredAt))) return [];
      const cause = `The certificate ${path} expired at ${until}.`;
      const code = 'certificate-expired';
      return [
        {
          code,
          machine: machine.name,
          cause,
          evidence: [line],
          fix: renewal(path, evidence.facts.cluster.name),
          hopelessAfterMs: 0,
        },
      ];
    }),
  );
}

function renewal(path: string, cluster: string): string {
  const isAuthority = /[/-]ca\.crt$/.test(path);
  const command = `"slipway rotate-certs${isAuthority ? ' --ca' : ''} --name ${cluster}"`;
  return `${command} ${isAuthority ? 'replaces' : 'renews'} it, and needs no working API.`;
}
