import { cloudImages } from '../../../src/assets/cloud/addons.ts';
import { testedMinors } from '../../../src/spec/versions.ts';
import { code, generated, page, table } from './markdown.ts';

function imagesOf(provider: unknown): string[] {
  const spec = { name: 'a', provider, networking: { apiServer: {}, nodeSubnet: '', ipFamily: 'ipv4' } };
  const [controller = '', ...others] = cloudImages(spec, testedMinors[0]);
  const tags = [...testedMinors, '1.35'].map((minor) => cloudImages(spec, minor)[0].split(':')[1]);
  return [
    `The controller is ${code(controller.split(':')[0])}:`,
    table(['Kubernetes', ...testedMinors, '1.35 and later'], [['Tag', ...tags]]),
    'The driver is the same for every version:',
    others.map((image) => `- ${code(image)}`).join('\n'),
  ];
}

export const addonsReference = (): string =>
  page(
    '# The add-ons on AWS, Google Cloud and vSphere',
    `A cluster on [AWS](aws.md), [Google Cloud](gcp.md) or [vSphere](vsphere.md) gets that platform's controller and disk driver; [Azure's](azure-disks.md#the-add-ons) have a page of their own.
They are in \`manifests/slipway-cloud.yaml\` in the cluster's folder, [which you can edit](stages.md). **None of these
programs has been run**: they exist only as published images. Real API servers of Kubernetes ${testedMinors[0]} to ${testedMinors.at(-1)} accept the
manifests (vSphere's were given to the oldest and the newest only), and the flags and image names were compared with the projects' sources and with manifests that others publish.`,
    generated,
    table(
      ['Workload in `kube-system`', 'Runs on', 'Does'],
      [
        [
          '`cloud-controller-manager`',
          'two control planes',
          "Sets Nodes up, and on a cloud makes Services' balancers.",
        ],
        [
          '`ebs-csi-controller`, `pd-csi-controller` or `vsphere-csi-controller`',
          'two control planes',
          'Makes, attaches, grows and deletes disks. There are no snapshots.',
        ],
        ['`ebs-csi-node`, `pd-csi-node` or `vsphere-csi-node`', 'every node', 'Formats and mounts them.'],
      ],
    ),
    `In all of slipway's manifests, \`internal-api.slipway.invalid\` and \`public-api.slipway.invalid\` stand for the API's
addresses, which may not be known until its balancers are made. slipway fills them in as it applies a manifest.`,
    `On a cloud, the two on control planes call it as their machine, so the cluster holds no credential. Their config is in the Secret
\`kube-system/cloud-provider\`, with the cluster's id and the \`proxy\`. No account of theirs may read a Secret.`,
    `slipway's \`standard\` storage class keeps data on a node, and is the default if the driver is turned off. The config's \`mirrors\`
hold for all the images below, and \`create bundle\` adds them.`,
    '## AWS',
    "The default storage class is `gp3`. Its volumes are encrypted, and get the config's `tags`.",
    ...imagesOf('aws'),
    '## Google Cloud',
    `The storage classes are \`pd-balanced\`, \`pd-ssd\` and \`hyperdisk-balanced\`. The first is the default, or the last if the control
planes' type takes no other. Disks get the config's \`labels\`. Whether each image has an arm64 build was not checked.`,
    ...imagesOf('gcp'),
    '## vSphere',
    `Here the Secret holds each vCenter's login, which only the pods on control planes mount. Nothing serves Services of type LoadBalancer.
The default storage class is \`vsphere\`. It names no datastore or policy, so the driver takes a datastore that all nodes share, or
with [zones](vsphere-settings.md#failure-domains) one in the pod's. The driver defines its own custom resources, and serves metrics on
the control planes' ports 2112 and 2113.`,
    ...imagesOf({
      vsphere: { failureDomains: [{ datacenter: 'a', computeCluster: 'a', datastore: 'a', networks: [] }] },
    }),
  );
