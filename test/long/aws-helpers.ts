// What the tests of the AWS provider ask of the simulated account.
import { ElasticLoadBalancing } from '@aws-sdk/client-elastic-load-balancing';
import { sampleNetwork, tagged } from '../support/aws/samples.ts';

export async function addPublicZone(aws, Name) {
  const { HostedZone } = await aws.other.route53.createHostedZone({ Name, CallerReference: Name });
  return HostedZone.Id.replace(/.*\//, '');
}

/** A line for each thing in the account, without what differs from one create to the next. */
export const inventoryOf = (aws) =>
  aws
    .resources()
    .map(({ type, name, tags, targets }) => [type, tags.Name ?? name, targets?.length].join(' ').trim())
    .sort();

export const refusalsOf = (aws) =>
  aws.calls
    .filter(({ error }) => /^(UnauthorizedOperation|AccessDenied)/.test(error?.code))
    .map(({ error }) => error.message);

export const actionsIn = (policy) => policy.Statement.flatMap(({ Action }) => Action);

/** The policy with only those of its actions that `keeps` picks. */
export function cutTo(policy, keeps) {
  const statements = policy.Statement.map((one) => ({ ...one, Action: one.Action.filter(keeps) }));
  return { ...policy, Statement: statements.filter(({ Action }) => Action.length > 0) };
}

export const without = (policy, action) => cutTo(policy, (one) => one !== action);

/** What the cloud controller makes for a Service of each sort, and the disk driver for a volume. */
export async function addControllerResources(aws, clusterId) {
  const { ec2, elb } = aws.other;
  const mark = { [`kubernetes.io/cluster/${clusterId}`]: 'owned' };
  const Tags = Object.entries(mark).map(([Key, Value]) => ({ Key, Value }));
  const nodes = aws.resources('security-group').find(({ name }) => name === `${clusterId}-nodes`);
  const { id: subnet, zone } = aws.resources('subnet').find(({ vpcId }) => vpcId === nodes.vpcId);
  const VpcId = nodes.vpcId;

  const group = { VpcId, GroupName: 'k8s-elb-a1', Description: 'A Service', ...tagged('security-group', mark) };
  const { GroupId } = await ec2.createSecurityGroup(group);
  const IpPermissions = [{ IpProtocol: '-1', UserIdGroupPairs: [{ GroupId }] }];
  await ec2.authorizeSecurityGroupIngress({ GroupId: nodes.id, IpPermissions });
  await addClassicBalancer(aws, { LoadBalancerName: 'a1', Subnets: [subnet], SecurityGroups: [GroupId], Tags });

  const balancer = { Name: 'a2', Type: 'network', Scheme: 'internal', Subnets: [subnet], Tags };
  const [{ LoadBalancerArn }] = (await elb.createLoadBalancer(balancer)).LoadBalancers;
  const targets = { Name: 'k8s-a2', Protocol: 'TCP', Port: 30080, VpcId, Tags };
  const [{ TargetGroupArn }] = (await elb.createTargetGroup(targets)).TargetGroups;
  const DefaultActions = [{ Type: 'forward', TargetGroupArn }];
  await elb.createListener({ LoadBalancerArn, Protocol: 'TCP', Port: 80, DefaultActions });

  await ec2.createVolume({ AvailabilityZone: zone, Size: 1, ...tagged('volume', mark) });
}

async function addClassicBalancer(aws, input) {
  const credentials = await aws.other.elb.config.credentials();
  const classic = new ElasticLoadBalancing({ ...aws.clientOptions, credentials });
  const Listeners = [{ Protocol: 'TCP', LoadBalancerPort: 80, InstancePort: 30080 }];
  await classic.createLoadBalancer({ Listeners, Scheme: 'internal', ...input });
}

/** A network, and things that look like a cluster's but are another's, or are only shared with it. */
export async function addForeignResources(aws, clusterId, options) {
  const network = await sampleNetwork(aws, options);
  const others = { 'kubernetes.io/cluster/demo-11111111': 'owned', 'slipway/cluster': 'demo-11111111' };
  const shared = { [`kubernetes.io/cluster/${clusterId}`]: 'shared' };
  for (const tags of [others, shared]) {
    await aws.other.ec2.createVolume({ AvailabilityZone: aws.zones[0], Size: 1, ...tagged('volume', tags) });
  }
  const Tags = Object.entries(others).map(([Key, Value]) => ({ Key, Value }));
  await addClassicBalancer(aws, { LoadBalancerName: 'theirs', Subnets: [network.privateSubnets[0].SubnetId], Tags });
  return network;
}
