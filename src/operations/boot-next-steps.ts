import { bundlePath, bundlePort } from '../assets/boot/plan.ts';
import { apiPort, topologyOf } from '../assets/topology.ts';
import { counted, shellWord } from '../base/words.ts';
import type { ClusterSpec } from '../spec/spec.ts';
import { hostAndPort } from '../spec/subnet.ts';

export interface WrittenDocuments {
  name: string;
  dir: string;
  /** `file` is in `dir`. */
  files: { file: string; role: 'bootstrap' | 'single-node' | 'master' | 'worker'; pool?: string; holdsKeys: boolean }[];
  bundle: { path: string; sha256: string };
  tokenExpiresAt: string;
}

/** What the user has to do with the documents. */
export function nextSteps(written: WrittenDocuments, spec: ClusterSpec, bundleUrl: string | undefined): string {
  const { name, dir, files, bundle, tokenExpiresAt } = written;
  const width = Math.max(...files.map(({ file }) => file.length));
  const listing = [
    `The boot documents of ${name} are in ${dir}:`,
    ...files.map((one) => `  ${one.file.padEnd(width)}  ${purposeOf(one, spec)}`),
    `Their join token expires at ${tokenExpiresAt}. After that, run this command again.`,
  ];
  if (!files.some(({ holdsKeys }) => holdsKeys)) return listing.join('\n');
  const hasBootstrap = files.some(({ role }) => role === 'bootstrap');
  const first = hasBootstrap ? 'the bootstrap machine' : 'the machine';
  const place = bundleUrl ?? bundlePath;
  const isCopied = place.startsWith('/');
  const steps = [
    endpointStep(spec, hasBootstrap),
    ...(isCopied ? [] : [`Publish ${bundle.path} as ${placeOf(place)}`]),
    hasBootstrap ? 'Boot each machine with its document, in any order.' : 'Boot the machine with its document.',
    ...(isCopied ? [`Copy ${bundle.path} to ${place} on ${first}, which waits for it.`] : []),
    ...[...(hasBootstrap ? ['wait-for bootstrap-complete', 'destroy bootstrap'] : []), 'wait-for install-complete'].map(
      (command) => `slipway ${command} --dir ${shellWord(dir)}`,
    ),
  ];
  return [...listing, '', 'Next:', ...steps.map((step, index) => `  ${index + 1}. ${step}`)].join('\n');
}

function purposeOf({ role, pool }: WrittenDocuments['files'][number], { controlPlane, pools }: ClusterSpec): string {
  const workers = pools.find(({ name }) => name === pool)?.count;
  return {
    bootstrap: "for 1 temporary machine. It holds the cluster's keys.",
    'single-node': "for a machine that needs no other. It holds the cluster's keys.",
    master: `for ${counted(controlPlane.count, 'control plane')}`,
    worker: `for ${workers ? counted(workers, 'worker') : 'any workers'} of the pool ${pool}`,
  }[role];
}

function endpointStep(spec: ClusterSpec, hasBootstrap: boolean): string {
  const { api } = topologyOf(spec);
  const { virtualAddress } = spec.networking.apiServer;
  const named = api.name === api.address ? '' : ` Point ${api.name} at it.`;
  if (virtualAddress !== undefined)
    return `Keep ${virtualAddress} free: the machines hold it themselves, by VRRP on their link.${named}`;
  if (!hasBootstrap)
    return `Make ${hostAndPort(api.address, api.port)} lead to port ${apiPort} of the machine.${named}`;
  return [
    `Have your balancer at ${api.address} forward two TCP ports to the bootstrap machine and every control plane.${named}`,
    `${api.port} to ${apiPort}, the API (healthy while HTTPS /readyz answers 200)`,
    `${bundlePort} to ${bundlePort}, the bundle (healthy while HTTP /healthz answers 200)`,
  ].join('\n       ');
}

/** Without a login or a signature. */
function placeOf(url: string): string {
  const { origin, pathname } = new URL(url);
  return origin + pathname;
}
