import { isJsonObject } from '../../base/json.ts';
import { errorAt, type Finding, type Path, warningAt } from '../findings.ts';
import { hardwareOf } from '../hardware/hardware.ts';
import { clouds, lackingToMake, machineOrigin, providerNameOf } from '../providers.ts';
import { withoutSecrets } from '../redact.ts';
import type { ClusterSpec, NodeGroup } from '../spec.ts';
import { groupsOf, type Subject } from './subject.ts';

/** An install-config's endpoint is made from these. */
const endpointSettings = ['baseDomain', 'publish', 'apiVIP', 'apiVIPs', 'ingressVIP', 'ingressVIPs', 'loadBalancer'];

/** The paths of those `fields` that are set. */
function setAmong(path: Path, fields: Record<string, unknown>): Path[] {
  return Object.keys(fields).flatMap((key) => (fields[key] ? [[...path, key]] : []));
}

function whyBooted(spec: ClusterSpec): string {
  if (clouds.some((cloud) => cloud === providerNameOf(spec.provider))) return 'with an API endpoint of your own';
  const lacking = lackingToMake(spec);
  return lacking ? `without ${lacking}` : 'here';
}

/** Reports the settings that mean nothing on the kind of machine that the cluster has. */
export function* checkOrigin({ spec, trusts }: Subject): Generator<Finding> {
  if (!trusts(['provider'])) return;
  const origin = machineOrigin(spec);
  const { apiServer, loadBalancer, machineSubnets, ingress } = spec.networking;
  const { endpoint, endpointAddress, virtualAddress, address, port } = apiServer;
  const inGroups = (fields: (group: NodeGroup) => Record<string, unknown>): Path[] =>
    groupsOf(spec).flatMap(({ path, group }) => setAmong(path, fields(group)));
  const idle = (paths: Path[], when: string): Finding[] =>
    paths.map((path) => ({ ...warningAt(path, 'no-effect', `This has no effect ${when}.`), onKey: true }));

  if (origin === 'local' || origin === 'given') {
    const { sshKeys, bundleUrl } = spec;
    yield* idle(setAmong([], { sshKeys: sshKeys?.length, bundleUrl }), 'unless machines boot by themselves');
  } else if (origin === 'self-booting' && isJsonObject(spec.provider)) {
    const platform = providerNameOf(spec.provider);
    const settings = Object.keys(Object.values(spec.provider)[0] ?? {}).filter(
      (key) => !endpointSettings.includes(key),
    );
    yield* idle(
      settings.map((key) => ['provider', platform, key]),
      `${whyBooted(spec)}: slipway makes nothing on ${platform}, and you boot the machines`,
    );
  }
  if (origin === 'cloud') yield* idle(setAmong([], { bundleUrl: spec.bundleUrl }), 'where slipway makes the machines');
  else {
    const namesDevices = (machine: NodeGroup['machine']): boolean =>
      Object.keys(hardwareOf(spec.provider, machine)?.has ?? {}).length > 0;
    yield* idle(
      inGroups(({ machine }) => ({ machine: !namesDevices(machine) && machine })),
      'here: slipway asks no platform for these machines',
    );
    yield* idle(
      inGroups(({ machine }) => ({ machine: namesDevices(machine) })),
      "here but to name the nodes' devices: slipway asks no platform for these machines",
    );
  }
  if (origin === 'local') {
    const api = setAmong(['networking', 'apiServer'], { endpoint, endpointAddress, virtualAddress });
    yield* idle([...api, ...setAmong(['networking'], { machineSubnets, ingress })], 'on local machines');
    return;
  }
  yield* idle(
    [
      ...inGroups(({ ports, resources }) => ({ ports: ports.length, resources: Object.keys(resources).length })),
      ...setAmong([], { kernelAccess: spec.kernelAccess }),
      ...setAmong(['networking'], { loadBalancer: loadBalancer !== 'none' }),
      ...setAmong(['networking', 'apiServer'], { address: address !== '127.0.0.1', port }),
    ],
    'on machines that are not local, only in a rehearsal',
  );
  // Workloads would count on these two, so a cluster without them is not the one that was asked for.
  for (const path of inGroups(({ mounts }) => ({ mounts: mounts.length }))) {
    const message = "Only local machines can see this host's files. Put them on the machines, and remove mounts.";
    yield { ...errorAt(path, 'local-only', message), onKey: true };
  }
  if (spec.registry) {
    const message = "Only local machines can reach a registry on this host's loopback. Remove it, and use your own.";
    yield errorAt(['registry'], 'local-only', message);
  }
}

/** Makes the warnings true: later stages never see what only local machines can have, nor a login that nothing uses. */
export function withoutLocalSettings(spec: ClusterSpec): ClusterSpec {
  if (machineOrigin(spec) === 'local') return spec;
  const plain = <G extends NodeGroup>(group: G): G => ({
    ...group,
    ports: [],
    resources: {},
    ...(group.nodes && { nodes: group.nodes.map((node) => ({ ...node, ports: [] })) }),
  });
  const apiServer = { ...spec.networking.apiServer, address: '127.0.0.1', port: 0 };
  return {
    ...spec,
    ...(machineOrigin(spec) === 'self-booting' && { provider: withoutSecrets(spec).spec.provider }),
    kernelAccess: false,
    controlPlane: plain(spec.controlPlane),
    pools: spec.pools.map(plain),
    networking: { ...spec.networking, apiServer, loadBalancer: 'none' },
  };
}
