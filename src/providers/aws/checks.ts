import { SlipwayError } from '../../base/errors.ts';
import { type AwsMachine, awsMachine, awsSettings } from '../../spec/aws.ts';
import { type NodeSpec, nodesOf } from '../../spec/nodes.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import { overlap, parseSubnet, parseSubnets } from '../../spec/subnet.ts';
import { userData } from '../cloud/user-data.ts';
import { subnetOf } from './addresses.ts';
import { type AwsCall, all, send, unlessMissing } from './api/calls.ts';
import { quotaHint } from './api/errors.ts';
import { architectureNames, imageOf } from './images.ts';
import { bareName, publicZonesFor, recordIn } from './kinds/dns.ts';
import { packedUserData } from './kinds/instances.ts';
import { namesInRoute53 } from './kinds/kinds.ts';
import { profileNamed } from './kinds/roles.ts';
import { where } from './kinds/tagged.ts';
import { hasHostNames } from './kinds/vpc.ts';
import { type Network, subnetsFor, zonesOfRegion } from './network.ts';
import { instanceTypes, quotaShortfalls } from './quota.ts';

/** For a machine's first host key, slipway's own key and the login. */
const keysRoom = 1500;

/** What the checks need besides the actions of the kinds. */
export function checkActions(spec: ClusterSpec): string[] {
  const settings = awsSettings(spec);
  const hasRecords = namesInRoute53(settings) !== undefined;
  const ofBorrowed = ['ec2:DescribeSubnets', 'ec2:DescribeRouteTables', 'ec2:DescribeVpcs'];
  return [
    ...['ec2:DescribeInstanceTypes', 'ec2:DescribeInstanceTypeOfferings', 'servicequotas:GetServiceQuota'],
    ...(settings.subnets.length > 0 ? ofBorrowed : ['ec2:DescribeAvailabilityZones']),
    ...(hasRecords ? ['ec2:DescribeVpcAttribute'] : []),
    ...(hasRecords && settings.hostedZone ? ['route53:GetHostedZone'] : []),
  ];
}

/** Fails with all that would keep AWS from running the cluster. `toStart` are the nodes whose machines do not run. */
export async function requirePossible(
  spec: ClusterSpec,
  network: Network,
  toStart: NodeSpec[],
  call: AwsCall,
): Promise<void> {
  packedUserData(userData(spec, { authorities: '', commands: [] }, {}), 'a machine', keysRoom);
  const pools = [...new Set(toStart.map(({ pool }) => pool))];
  const [shortfalls, ...others] = await Promise.all([
    quotaShortfalls(
      toStart.map(({ group }) => awsMachine(group)),
      network,
      call,
    ),
    networkFaults(spec, network, call),
    dnsFaults(spec, network, call),
    ...pools.map((pool) =>
      groupFaults(
        spec,
        network,
        toStart.filter((node) => node.pool === pool),
        call,
      ),
    ),
  ]);
  const faults = [...new Set(others.flat())];
  if (faults.length + shortfalls.length === 0) return;
  const message = ['AWS cannot make the cluster.', ...faults, ...shortfalls].join('\n');
  throw new SlipwayError(faults.length > 0 ? 'cloud-lacks' : 'quota-exceeded', message, {
    kind: 'infrastructure',
    hint: faults.length > 0 ? 'Change the config or the account. Nothing has been changed.' : quotaHint,
  });
}

async function networkFaults(spec: ClusterSpec, network: Network, call: AwsCall): Promise<string[]> {
  if (!network.borrowed) {
    const known = await zonesOfRegion(call);
    const unknown = network.zones.filter((zone) => !known.includes(zone));
    return unknown.map((zone) => `${call.api.region} has no zone ${zone}. It has ${known.join(', ')}.`);
  }
  const overlaps = (['podSubnet', 'serviceSubnet'] as const).flatMap((field) =>
    network.ranges
      .filter((range) => parseSubnets(spec.networking[field]).some((own) => overlap(own, parseSubnet(range))))
      .map((range) => `The VPC's range ${range} overlaps networking.${field}, ${spec.networking[field]}.`),
  );
  if (awsSettings(spec).publish === 'internal') return overlaps;
  // A balancer reaches only the zones that it is in.
  const reached = subnetsFor(network, 'public').map(({ zone }) => zone);
  const unreached = nodesOf(spec).flatMap((node) => {
    const zone = subnetOf(node, spec.addresses?.nodes[node.name], network)?.zone;
    return node.role === 'control-plane' && zone && !reached.includes(zone) ? zone : [];
  });
  return [
    ...overlaps,
    ...unreached.map((zone) => `A control plane is in ${zone}, where none of the subnets is public.`),
  ];
}

async function groupFaults(spec: ClusterSpec, network: Network, nodes: NodeSpec[], call: AwsCall): Promise<string[]> {
  const [first] = nodes;
  if (!first) return [];
  const machine = awsMachine(first.group);
  const zones = nodes.flatMap((node) => subnetOf(node, spec.addresses?.nodes[node.name], network)?.zone ?? []);
  const strange = machine.zones.filter((zone) => !network.zones.includes(zone));
  const found = await Promise.all([
    typeFaults(spec, machine, zones, call),
    imageFaults(spec, machine, call),
    borrowedFaults(machine, network, call),
  ]);
  return [
    ...strange.map((zone) => `The cluster has no private subnet in ${zone}, only in ${network.zones.join(', ')}.`),
    ...found.flat(),
  ].map((fault) => `${first.pool}: ${fault}`);
}

async function typeFaults(
  spec: ClusterSpec,
  { type, spot }: AwsMachine,
  zones: string[],
  call: AwsCall,
): Promise<string[]> {
  const info = (await instanceTypes([type], call)).get(type);
  if (!info) return [`${call.api.region} has no instance type ${type}.`];
  const input = { LocationType: 'availability-zone' as const, Filters: where({ 'instance-type': type }) };
  const offers = await all(call, 'ec2:DescribeInstanceTypeOfferings', input, (page) => page.InstanceTypeOfferings);
  const offered = offers.flatMap(({ Location }) => Location ?? []).sort();
  const architecture = spec.architecture ?? 'amd64';
  const fits = info.ProcessorInfo?.SupportedArchitectures?.includes(architectureNames[architecture]);
  return [
    ...(fits ? [] : [`${type} is not ${architecture}, which is the cluster's architecture.`]),
    ...(spot && !info.SupportedUsageClasses?.includes('spot') ? [`There are no Spot Instances of ${type}.`] : []),
    ...zones
      .filter((zone) => !offered.includes(zone))
      .map((zone) => `${type} is not offered in ${zone}, only in ${offered.join(', ') || 'other regions'}.`),
  ];
}

async function imageFaults(
  { architecture = 'amd64' }: ClusterSpec,
  machine: AwsMachine,
  call: AwsCall,
): Promise<string[]> {
  try {
    const image = await imageOf(machine, architecture, call);
    const isSmall = machine.rootVolume.sizeGB < image.sizeGB;
    return [
      ...(image.architecture === architectureNames[architecture]
        ? []
        : [`The image ${image.id} is not for ${architecture}.`]),
      ...(isSmall ? [`The image ${image.id} needs a root volume of ${image.sizeGB} GB.`] : []),
    ];
  } catch (error) {
    if (error instanceof SlipwayError && error.code === 'image-missing') return [`${error.message} ${error.hint}`];
    throw error;
  }
}

async function borrowedFaults(
  { instanceProfile, securityGroups }: AwsMachine,
  network: Network,
  call: AwsCall,
): Promise<string[]> {
  const lacksProfile = instanceProfile && !(await profileNamed(instanceProfile, call));
  const input = { Filters: where({ 'group-id': securityGroups }) };
  const groups =
    securityGroups.length > 0
      ? await all(call, 'ec2:DescribeSecurityGroups', input, (page) => page.SecurityGroups)
      : [];
  return [
    ...(lacksProfile ? [`There is no instance profile ${instanceProfile}.`] : []),
    ...securityGroups
      .filter((id) => !groups.some(({ GroupId, VpcId }) => GroupId === id && VpcId === network.borrowed?.vpcId))
      .map((id) => `The cluster's VPC has no security group ${id}.`),
  ];
}

async function dnsFaults(spec: ClusterSpec, { borrowed }: Network, call: AwsCall): Promise<string[]> {
  const settings = awsSettings(spec);
  const names = namesInRoute53(settings);
  if (!names) return [];
  const faults: string[] = [];
  const requireFree = async (zone: string, name: string): Promise<void> => {
    if ((await recordIn(zone, name, call))?.whose === 'foreign')
      faults.push(`The hosted zone ${zone} has a record ${name} already, which is not this cluster's.`);
  };
  if (settings.publish === 'external') {
    const [zone, ...more] = await publicZonesFor(names.api, call);
    if (!zone) faults.push(`No public hosted zone holds ${settings.baseDomain}. Make one, or set dns to user.`);
    else if (more.length > 0)
      faults.push(`Several public hosted zones hold ${settings.baseDomain}: ${[zone, ...more].join(', ')}.`);
    else await requireFree(zone, names.api);
  }
  if (borrowed && !(await hasHostNames(borrowed.vpcId, call)))
    faults.push(`The VPC ${borrowed.vpcId} has DNS host names off, so it would not see a private hosted zone.`);
  const Id = settings.hostedZone;
  if (!Id) return faults;
  const zone = await unlessMissing(send(call, 'route53:GetHostedZone', { Id }));
  if (!zone) return [...faults, `There is no hosted zone ${Id}.`];
  const domain = bareName(zone.HostedZone?.Name);
  if (!names.api.endsWith(`.${domain}`))
    return [...faults, `The hosted zone ${Id} is ${domain}, which does not hold ${names.api}.`];
  if (!zone.VPCs?.some(({ VPCId }) => VPCId === borrowed?.vpcId))
    faults.push(`The hosted zone ${Id} is not associated with the cluster's VPC.`);
  for (const name of [names.api, names.internalApi]) await requireFree(Id, name);
  return faults;
}
