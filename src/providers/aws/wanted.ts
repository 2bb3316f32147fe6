import { apiPort, apiReadiness } from '../../spec/addresses.ts';
import { type AwsSettings, awsMachine, awsSettings } from '../../spec/aws.ts';
import { type NodeSpec, nodesOf, type Role } from '../../spec/nodes.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import { cidrOf, parseSubnet } from '../../spec/subnet.ts';
import { type Ref, type Wanted, want } from '../cloud/graph/kind.ts';
import type { FirstBoot } from '../cloud/platform.ts';
import { subnetOf } from './addresses.ts';
import type { Aws } from './api/calls.ts';
import { controllerPolicy } from './controller-policy.ts';
import { balancer } from './kinds/balancers.ts';
import { hostedZone, recordName } from './kinds/dns.ts';
import { address, internetGateway, natGateway, routeTable } from './kinds/gateways.ts';
import { type Kinds, namesInRoute53 } from './kinds/kinds.ts';
import { instanceProfile, role } from './kinds/roles.ts';
import { type Opening, securityGroup } from './kinds/security-groups.ts';
import { nameTag } from './kinds/tagged.ts';
import { listener, listenerName, targetGroup, targetName } from './kinds/targets.ts';
import { borrowed, subnet, vpc } from './kinds/vpc.ts';
import { balancerName, roleName, type Side, securityGroupName, sshGroupName, sshPorts } from './names.ts';
import { type Network, subnetsFor } from './network.ts';
import { kubernetesTag, machineTag, ownerTag, type Tags, zonesTag } from './tags.ts';

export interface Layout {
  id: string;
  spec: ClusterSpec;
  kinds: Kinds;
  network: Network;
  /** The ID of the user's zone around the API's public name. */
  publicZone: string;
}

type Resources = Wanted<Aws>[];

const sidesOf = ({ publish }: AwsSettings): Side[] => (publish === 'external' ? ['int', 'ext'] : ['int']);

/** Every resource of a cluster. */
export function wantedFor(layout: Layout, boot: FirstBoot): Resources {
  const cluster = new Cluster(layout);
  return [
    ...(layout.network.borrowed ? cluster.borrowedNetwork(layout.network.borrowed.vpcId) : cluster.ownNetwork()),
    ...cluster.securityGroups(),
    ...cluster.roles(),
    ...cluster.balancers(),
    ...cluster.records(),
    ...nodesOf(layout.spec).flatMap((node) => [cluster.machine(node, boot), ...cluster.waysTo(node)]),
  ];
}

const ref = (kind: Ref['kind'], name: string): Ref => ({ kind, name });

class Cluster {
  private readonly id: string;
  private readonly settings: AwsSettings;
  private readonly vpc: Ref;
  private readonly nodesGroup: string;

  constructor(private readonly layout: Layout) {
    this.id = layout.id;
    this.settings = awsSettings(layout.spec);
    this.vpc = ref(vpc, this.id);
    this.nodesGroup = securityGroupName(this.id, 'nodes');
  }

  borrowedNetwork(vpcId: string): Resources {
    const subnets = this.layout.network.subnets.map(({ name }) => want(borrowed(subnet), name, { id: name }));
    return [want(borrowed(vpc), this.id, { id: vpcId }), ...subnets];
  }

  ownNetwork(): Resources {
    const { id, layout } = this;
    const { zones, subnets } = layout.network;
    const gateway = want(internetGateway, id, { tags: this.tags(id) }, { needs: [this.vpc] });
    const table = (name: string, via: Ref, members: string[]): Wanted<Aws> => {
      const needs = [this.vpc, via, ...members.map((member) => ref(subnet, member))];
      const body = { via: ref({ name: via.kind.name }, via.name), subnets: members, tags: this.tags(name) };
      return want(routeTable, name, body, { needs });
    };
    const outer = subnetsFor(layout.network, 'public');
    const waysOut = outer.flatMap(({ name: place, zone }) => {
      const name = `${id}-nat-${zone}`;
      const needs = [gateway, ref(subnet, place), ref(address, name)];
      const nat = want(natGateway, name, { subnet: place, tags: this.tags(name) }, { needs });
      const inner = subnets.filter((one) => one.zone === zone && !one.isPublic).map((one) => one.name);
      return [want(address, name, { tags: this.tags(name) }), nat, table(`${id}-private-${zone}`, nat, inner)];
    });
    const range = cidrOf(parseSubnet(this.settings.vpcRange));
    return [
      want(vpc, id, { range, tags: this.tags(id, { [zonesTag]: zones.join(' ') }) }),
      ...subnets.map(({ name, zone, range, isPublic }) => {
        const tags = this.tags(name, { [`kubernetes.io/role/${isPublic ? 'elb' : 'internal-elb'}`]: '1' });
        return want(subnet, name, { zone, range, tags }, { needs: [this.vpc] });
      }),
      gateway,
      table(
        `${id}-public`,
        gateway,
        outer.map(({ name }) => name),
      ),
      ...waysOut,
    ];
  }

  securityGroups(): Resources {
    const { id, settings } = this;
    const { api, ssh } = settings.allowedRanges;
    const from = (ranges: string[], first: number, last = first): Opening[] =>
      ranges.map((range) => ({ ports: [first, last], range: cidrOf(parseSubnet(range)) }));
    const via = (side: Side, port: number): Opening => ({ ports: [port, port], group: balancerName(id, side) });
    const group = (name: string, description: string, openings: Opening[], isShared = false): Wanted<Aws> => {
      const others = openings.flatMap((one) =>
        'group' in one && one.group !== name ? ref(securityGroup, one.group) : [],
      );
      // The cloud controller gives up on an instance that has two groups with its tag.
      const { [kubernetesTag(id)]: _, ...unmarked } = this.tags(name);
      const body = { description, openings, isShared, tags: isShared ? this.tags(name) : unmarked };
      return want(securityGroup, name, body, { needs: [this.vpc, ...others] });
    };
    const isPublished = settings.publish === 'external';
    const inside = from([...this.layout.network.ranges, ...(isPublished ? [] : api)], apiPort);
    const outside = [...from(api, apiPort), ...from(ssh, sshPorts.first, sshPorts.last)];
    return [
      group(this.nodesGroup, 'Every node', [{ group: this.nodesGroup }, ...(isPublished ? [] : from(ssh, 22))], true),
      group(balancerName(id, 'int'), 'The internal balancer of the API', inside),
      ...(isPublished ? [group(balancerName(id, 'ext'), 'The external balancer of the API', outside)] : []),
      group(securityGroupName(id, 'control-plane'), 'The control planes', [
        ...sidesOf(settings).flatMap((side) => [via(side, apiPort), via(side, apiReadiness.port)]),
        ...(isPublished ? [via('ext', 22)] : []),
      ]),
    ];
  }

  /** The workers' allows nothing, and is there for the user to add to. */
  roles(): Resources {
    const { spec } = this.layout;
    const groups = { 'control-plane': [spec.controlPlane], worker: spec.pools };
    return (['control-plane', 'worker'] as const).flatMap((of: Role) => {
      if (groups[of].every((group) => awsMachine(group).instanceProfile)) return [];
      const name = roleName(this.id, of);
      const tags = this.tags(name);
      const own = want(role, name, {
        tags,
        ...(of === 'control-plane' && { policy: controllerPolicy(this.id, spec) }),
      });
      return [own, want(instanceProfile, name, { tags }, { needs: [own] })];
    });
  }

  balancers(): Resources {
    const { network, spec } = this.layout;
    return sidesOf(this.settings).flatMap((side) => {
      const name = balancerName(this.id, side);
      const tags = this.tags(name);
      const subnets = subnetsFor(network, side === 'int' ? 'private' : 'public');
      const needs = [
        ref(securityGroup, name),
        ...subnets.map((one) => ref(subnet, one.name)),
        ...(side === 'ext' && !network.borrowed ? [ref(routeTable, `${this.id}-public`)] : []),
      ];
      const reserved = Object.values(spec.addresses?.nodes ?? {});
      return [
        want(balancer, name, { isInternal: side === 'int', subnets, reserved, tags }, { needs }),
        want(targetGroup, name, { port: apiPort, probe: apiReadiness, tags }, { needs: [this.vpc] }),
        this.listener(name, apiPort, name),
      ];
    });
  }

  records(): Resources {
    const { settings, layout } = this;
    const [names, kind] = [namesInRoute53(settings), layout.kinds.record];
    if (!names || !kind) return [];
    const record = (name: string, zone: Wanted<Aws>, side: Side): Wanted<Aws> => {
      const body = { zone: zone.name, name, balancer: balancerName(this.id, side) };
      const needs = [zone, ref(balancer, body.balancer)];
      return want(kind, recordName(name, side === 'ext' ? 'public' : 'private'), body, { needs });
    };
    const theirs = settings.hostedZone && want(borrowed(hostedZone), 'private', { id: settings.hostedZone });
    // A private zone hides all the public names below it from the VPC, so each is no wider than its one record.
    const inner = [names.api, names.internalApi].flatMap((name) => {
      const zone = theirs || want(hostedZone, name, { tags: this.tags(name) }, { needs: [this.vpc] });
      return [zone, record(name, zone, 'int')];
    });
    const outer = want(borrowed(hostedZone), 'public', { id: layout.publicZone });
    return [...new Set(inner), ...(settings.publish === 'external' ? [outer, record(names.api, outer, 'ext')] : [])];
  }

  machine(node: NodeSpec, boot: FirstBoot): Wanted<Aws> {
    const { spec, network, kinds } = this.layout;
    const { name } = node;
    const machine = awsMachine(node.group);
    const address = spec.addresses?.nodes[name];
    const place = subnetOf(node, address, network);
    const groups = [this.nodesGroup, ...(node.role === 'control-plane' ? [securityGroupName(this.id, node.role)] : [])];
    const profile = machine.instanceProfile ?? roleName(this.id, node.role);
    const needs = [
      ...groups.map((group) => ref(securityGroup, group)),
      ...(place ? [ref(subnet, place.name)] : []),
      ...(machine.instanceProfile ? [] : [ref(instanceProfile, profile)]),
    ];
    const body = {
      ...{ machine, address, subnet: place?.name, groups, profile },
      architecture: spec.architecture ?? 'amd64',
      userData: boot.machines.get(name) ?? '',
      tags: this.tags(name, { ...machine.tags, [machineTag]: name }),
    };
    return want(kinds.machine, name, body, { needs, machine: name });
  }

  /** A control plane is behind each balancer, and has a port of the external one for its sshd. */
  waysTo({ name: machine, role, index }: NodeSpec): Resources {
    if (role !== 'control-plane') return [];
    const { id, layout } = this;
    const address = layout.spec.addresses?.nodes[machine];
    const target = (group: string): Wanted<Aws> =>
      want(
        layout.kinds.target,
        targetName(group, machine),
        { group, address },
        { needs: [ref(targetGroup, group)], machine },
      );
    const api = sidesOf(this.settings).map((side) => target(balancerName(id, side)));
    if (this.settings.publish === 'internal') return api;
    const ssh = sshGroupName(id, index);
    const tags = this.tags(ssh, { [machineTag]: machine });
    return [
      ...api,
      want(targetGroup, ssh, { port: 22, tags }, { needs: [this.vpc], machine }),
      this.listener(balancerName(id, 'ext'), sshPorts.first + index, ssh, machine),
      target(ssh),
    ];
  }

  private listener(on: string, port: number, group: string, machine?: string): Wanted<Aws> {
    const name = listenerName(on, port);
    const body = { balancer: on, port, group, tags: this.tags(name, machine ? { [machineTag]: machine } : {}) };
    return want(listener, name, body, { needs: [ref(balancer, on), ref(targetGroup, group)], machine });
  }

  private tags(name: string, more: Tags = {}): Tags {
    const { id, settings } = this;
    return { ...settings.tags, ...more, Name: name, [nameTag]: name, [ownerTag]: id, [kubernetesTag(id)]: 'owned' };
  }
}
