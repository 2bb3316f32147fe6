import { gzipSync } from 'node:zlib';
import type { _InstanceType, Filter, Instance, InstanceMetadataOptionsRequest } from '@aws-sdk/client-ec2';
import { SlipwayError } from '../../../base/errors.ts';
import { Pending } from '../../../base/wait.ts';
import type { AwsMachine } from '../../../spec/aws.ts';
import type { MachineKind } from '../../cloud/graph/description.ts';
import type { Found, Step } from '../../cloud/graph/kind.ts';
import { type Aws, type AwsCall, all, given, type Input, send, unlessMissing, until } from '../api/calls.ts';
import { type Architecture, imageOf } from '../images.ts';
import { kubernetesTag } from '../tags.ts';
import { failed } from './gateways.ts';
import { securityGroup } from './security-groups.ts';
import { foundInEc2, type Kind, keepingTags, nameTag, ours, type Tagged, tagging, where } from './tagged.ts';
import { subnet } from './vpc.ts';

interface Body extends Tagged {
  machine: AwsMachine;
  architecture: Architecture;
  /** Neither is known before the cloud has been asked about borrowed subnets. */
  subnet: string | undefined;
  address: string | undefined;
  /** The cluster's own, by name. */
  groups: string[];
  profile: string;
  userData: string;
}

interface State extends Tagged {
  power: string | undefined;
  zone: string | undefined;
  address: string | undefined;
  metadata: InstanceMetadataOptionsRequest;
}

const userDataLimit = 16 * 1024;
/** A reboot is only asked for, and AWS does not tell when it has begun. */
const shutdownMs = 20_000;

/** What `machines` ask for decides which actions it needs. */
export function instanceKind(machines: readonly AwsMachine[]): MachineKind<Aws, Body, State> {
  const keyActions = [
    'CreateGrant',
    'Decrypt',
    'DescribeKey',
    'GenerateDataKeyWithoutPlaintext',
    'ReEncryptFrom',
    'ReEncryptTo',
  ];
  const kind = keepingTags<Body, State>('ec2', {
    name: 'machine',
    actions: {
      read: ['ec2:DescribeInstances'],
      create: [
        'ec2:RunInstances',
        'ec2:DescribeImages',
        'iam:PassRole',
        ...(machines.some(({ spot }) => spot) ? ['iam:CreateServiceLinkedRole'] : []),
        ...(machines.some(({ rootVolume }) => rootVolume.kmsKey) ? keyActions.map((action) => `kms:${action}`) : []),
      ],
      update: ['ec2:StartInstances', 'ec2:RebootInstances', 'ec2:ModifyInstanceMetadataOptions'],
      delete: ['ec2:TerminateInstances'],
    },
    deletedAfter: ['target'],
    hasParts: true,
    list: (call) => instancesWhere(ours(call), call),
    find: async ({ name }, step) =>
      (await instancesWhere([...ours(step), ...where({ [`tag:${nameTag}`]: name })], step))[0],
    async create({ name, body }, step) {
      const request = { ...(await requestFor(name, body, step)), ClientToken: step.token };
      const { Instances = [] } = await send(step, 'ec2:RunInstances', request);
      await launched(name, given(Instances[0]?.InstanceId, 'InstanceId'), step);
      return undefined;
    },
    differences: ({ state }, { body }) => [
      ...(state.power === 'stopped' ? ['it is stopped'] : []),
      ...(hasMetadataOf(body, state) ? [] : ['its metadata service is set otherwise']),
    ],
    async update({ id, state }, { name, body }, step) {
      if (!hasMetadataOf(body, state))
        await send(step, 'ec2:ModifyInstanceMetadataOptions', { InstanceId: id, ...metadataOf(body) });
      if (state.power !== 'stopped') return;
      step.task.progress(`starting ${name}`);
      await send(step, 'ec2:StartInstances', { InstanceIds: [id] });
    },
    delete: async ({ id }, call) => void (await send(call, 'ec2:TerminateInstances', { InstanceIds: [id] })),
  });
  return {
    ...kind,
    isRunning: ({ state }) => state.power === 'running',
    providerId: ({ id, state }) => `aws:///${given(state.zone, 'AvailabilityZone')}/${id}`,
    async restart({ id, state }, call): Promise<void> {
      if (state.power === 'stopped') return void (await send(call, 'ec2:StartInstances', { InstanceIds: [id] }));
      await send(call, 'ec2:RebootInstances', { InstanceIds: [id] });
      await call.api.pause(shutdownMs, call.task.signal);
    },
  };
}

export function describeInstances(Filters: Filter[], call: AwsCall): Promise<Instance[]> {
  return all(call, 'ec2:DescribeInstances', { Filters, MaxResults: 1000 }, ({ Reservations = [] }) =>
    Reservations.flatMap(({ Instances = [] }) => Instances),
  );
}

/** Those that are terminated are listed for another hour. */
export async function instancesWhere(filters: Filter[], call: AwsCall): Promise<Found<State>[]> {
  const instances = (await describeInstances(filters, call)).filter(({ State }) => State?.Name !== 'terminated');
  return instances.map((one) => {
    const power = one.State?.Name;
    const zone = one.Placement?.AvailabilityZone;
    const state = { power, zone, address: one.PrivateIpAddress, metadata: one.MetadataOptions ?? {} };
    const busy = power === 'running' || power === 'stopped' ? undefined : power;
    return { ...foundInEc2(call, one.InstanceId, one.Tags, state), busy };
  });
}

/** One whose disk cannot be made, as with a key that may not be used, is accepted and then terminated. */
function launched(name: string, id: string, call: AwsCall): Promise<void> {
  return until(call, async () => {
    const answer = await unlessMissing(send(call, 'ec2:DescribeInstances', { InstanceIds: [id] }));
    const instance = answer?.Reservations?.[0]?.Instances?.[0];
    const power = instance?.State?.Name ?? 'pending';
    if (power === 'pending') return new Pending(`the machine ${name}, which is pending`);
    if (power !== 'shutting-down' && power !== 'terminated') return;
    throw failed(`The instance ${id} for ${name}`, instance?.StateReason?.Message);
  });
}

function metadataOf({ machine: { metadataService } }: Body): InstanceMetadataOptionsRequest {
  const { tokens, hopLimit } = metadataService;
  // An account may serve tags there by default, and then no tag's name may have a slash.
  return {
    InstanceMetadataTags: 'disabled',
    HttpEndpoint: 'enabled',
    HttpTokens: tokens,
    HttpPutResponseHopLimit: hopLimit,
  };
}

function hasMetadataOf(body: Body, { metadata }: State): boolean {
  const { HttpTokens, HttpPutResponseHopLimit } = metadataOf(body);
  return metadata.HttpTokens === HttpTokens && metadata.HttpPutResponseHopLimit === HttpPutResponseHopLimit;
}

async function requestFor(name: string, body: Body, step: Step<Aws>): Promise<Input<'ec2:RunInstances'>> {
  const { machine, tags } = body;
  const { rootVolume: disk, spot } = machine;
  if (!body.subnet) {
    throw new SlipwayError(
      'no-subnet',
      `The address of ${name}, ${body.address}, is in none of the cluster's subnets.`,
      {
        kind: 'infrastructure',
        hint: 'Give the cluster its subnets back, or take the machine out of the config and add it again.',
      },
    );
  }
  const image = await imageOf(machine, body.architecture, step);
  return {
    MinCount: 1,
    MaxCount: 1,
    ImageId: image.id,
    InstanceType: machine.type as _InstanceType,
    IamInstanceProfile: { Name: body.profile },
    MetadataOptions: metadataOf(body),
    UserData: packedUserData(body.userData, name).toString('base64'),
    NetworkInterfaces: [
      {
        DeviceIndex: 0,
        SubnetId: step.made.get(subnet, body.subnet).id,
        PrivateIpAddress: body.address,
        AssociatePublicIpAddress: false,
        DeleteOnTermination: true,
        Groups: [...body.groups.map((group) => step.made.get(securityGroup, group).id), ...machine.securityGroups],
      },
    ],
    BlockDeviceMappings: [
      {
        DeviceName: image.rootDevice,
        Ebs: {
          VolumeSize: disk.sizeGB,
          VolumeType: disk.type,
          Iops: disk.iops,
          Throughput: disk.throughput,
          Encrypted: true,
          KmsKeyId: disk.kmsKey,
          DeleteOnTermination: true,
        },
      },
    ],
    // A request that outlived its instance would make another, of which the cluster knows nothing.
    InstanceMarketOptions: spot && {
      MarketType: 'spot',
      SpotOptions: { SpotInstanceType: 'one-time', MaxPrice: spot.maxPrice?.toString() },
    },
    TagSpecifications: [
      ...tagging(tags, 'instance', 'volume', 'network-interface'),
      ...(spot ? tagging(tags, 'spot-instances-request') : []),
    ],
  };
}

/** Compressed only where it must be, which cloud-init undoes. `room` is for what is yet to be added. */
export function packedUserData(text: string, machine: string, room = 0): Buffer {
  const plain = Buffer.from(text);
  const packed = plain.length + room <= userDataLimit ? plain : gzipSync(plain, { level: 9 });
  if (packed.length + room <= userDataLimit) return packed;
  const message = `The user data of ${machine} comes to ${packed.length + room} bytes when compressed, and AWS takes ${userDataLimit}.`;
  throw new SlipwayError('user-data-too-large', message, {
    kind: 'config',
    hint: 'Leave in the trust bundle only the authorities that the machines need, or put them into the image.',
  });
}

/** A machine's own goes with it. The others are the disk driver's. */
export const volume: Kind<never, Tagged> = {
  name: 'volume',
  holdsVolumes: true,
  actions: { read: ['ec2:DescribeVolumes'], delete: ['ec2:DeleteVolume'] },
  deletedAfter: ['machine'],
  async list(call) {
    const input = { Filters: where({ [`tag:${kubernetesTag(call.api.clusterId)}`]: 'owned' }), MaxResults: 500 };
    const volumes = await all(call, 'ec2:DescribeVolumes', input, (page) => page.Volumes);
    return volumes
      .filter(({ State }) => State !== 'deleting' && State !== 'deleted')
      .map(({ VolumeId, Tags }) => foundInEc2(call, VolumeId, Tags, {}));
  },
  delete: async ({ id }, call) => void (await send(call, 'ec2:DeleteVolume', { VolumeId: id })),
};
