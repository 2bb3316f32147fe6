import { type AwsSettings, awsMachine, awsSettings, takesIops } from '../aws.ts';
import { errorAt, type Finding, type Path, partAt } from '../findings.ts';
import { cloudOf } from '../providers.ts';
import * as cloud from './cloud.ts';
import { type PlacedGroup, type Subject, wholeGroups } from './subject.ts';

const settingsPath: Path = ['provider', 'aws'];
const at = (...path: Path): Path => [...settingsPath, ...path];

const services = ['ec2', 'elasticloadbalancing', 'iam', 'kms', 'route53', 'servicequotas', 'sts'];

/** Of the 50 that a resource takes. */
const maxTags = 40;

/** What depends on several of AWS's settings. What an account offers is for the provider to check. */
export function* checkAws(subject: Subject): Generator<Finding> {
  const { spec, format, trusts } = subject;
  if (cloudOf(spec) !== 'aws') return;
  const aws = awsSettings(spec);
  const { region, zones, subnets, hostedZone } = aws;
  yield* cloud.checkRequired(settingsPath, { region }, subject);
  yield* cloud.checkPublishing(settingsPath, aws, subject);
  yield* cloud.checkZones(at('zones'), zones, region);
  yield* cloud.checkServices(settingsPath, aws.serviceEndpoints, services);
  yield* cloud.checkTagCount(at('tags'), [aws.tags], maxTags);
  if (makesVpc(aws, subject)) yield* cloud.checkNetworkSize([16, 24], subject);
  else if (zones.length > 0) yield cloud.idle(at('zones'), 'beside subnets, whose zones count');
  for (const [index, subnet] of subnets.entries()) {
    if (subnets.indexOf(subnet) === index) continue;
    yield errorAt(at('subnets', index), 'invalid-id', `${subnet} is listed twice. Keep one of the two.`);
  }
  if (hostedZone && makesVpc(aws, subject) && format !== 'install-config') {
    const message = 'A private zone of your own serves a VPC of your own. List its subnets, or remove this.';
    yield errorAt(at('hostedZone'), 'invalid-value', message);
  } else if (hostedZone && (!aws.names || aws.dns === 'user') && trusts(at('baseDomain'))) {
    yield cloud.idle(at('hostedZone'), 'unless slipway makes records under a baseDomain');
  }
  for (const placed of wholeGroups(subject)) yield* checkMachine(placed, aws, subject);
}

function makesVpc({ subnets }: AwsSettings, { trusts }: Subject): boolean {
  return subnets.length === 0 && trusts(at('subnets', 0));
}

function* checkMachine({ path, group }: PlacedGroup, aws: AwsSettings, subject: Subject): Generator<Finding> {
  const { trusts } = subject;
  const { zones, rootVolume, securityGroups, tags } = awsMachine(group);
  const at = (...inner: Path): Path => [...path, 'machine', ...inner];
  yield* cloud.checkZones(at('zones'), zones, aws.region);
  if (Object.keys(tags).length > 0) yield* cloud.checkTagCount(at('tags'), [aws.tags, tags], maxTags);
  const isNewVpc = makesVpc(aws, subject);
  for (const [index, zone] of isNewVpc && aws.zones.length > 0 ? zones.entries() : []) {
    if (aws.zones.includes(zone) || !zone.startsWith(aws.region)) continue;
    yield errorAt(
      at('zones', index),
      'invalid-zone',
      `The VPC gets no subnet in ${zone}. Add it to provider.aws.zones.`,
    );
  }
  if (isNewVpc && securityGroups.length > 0) {
    const message =
      'A security group belongs to one VPC, and slipway makes a new one. List your subnets, or remove this.';
    yield errorAt(at('securityGroups'), 'invalid-value', message);
  }
  const { type } = rootVolume;
  if (!trusts(at('rootVolume', 'type'))) return;
  for (const [field, isTaken] of Object.entries({ iops: takesIops(type), throughput: type === 'gp3' })) {
    const isGiven = partAt(group.machine, ['rootVolume', field]) !== undefined;
    if (isGiven && !isTaken) yield cloud.idle(at('rootVolume', field), `on a volume of type ${type}`);
  }
  if (type.startsWith('io') && rootVolume.iops === undefined && trusts(at('rootVolume', 'iops'))) {
    yield errorAt(at('rootVolume', 'iops'), 'missing-field', `iops is missing. A volume of type ${type} needs it.`);
  }
}
