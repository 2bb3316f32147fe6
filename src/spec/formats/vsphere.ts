import * as z from 'zod';
import { once } from '../../base/once.ts';
import * as premises from '../premises-rules.ts';
import { labelValue } from '../rules.ts';
import { cloudFields } from './cloud.ts';
import * as field from './fields.ts';
import { premisesFields } from './premises.ts';

export const vsphereSchemas = once(() => {
  const { addons, adminUser } = cloudFields();
  const { line, file, password, membership, staticNetwork } = premisesFields();
  const whole = (least: number, most: number): z.ZodNumber => field.wholeNumber('invalid-value', least, most);
  const server = field.text('invalid-name', premises.server).toLowerCase();
  // openshift-install writes a resource pool as /DATACENTER/host/CLUSTER//Resources.
  const place = field
    .text('invalid-path', premises.inventoryPath)
    .transform((path) => path.replace(/\/+/g, '/').replace(/\/$/, ''));
  const label = field.text('invalid-label', labelValue).optional();
  const provisioning = z.enum(['thin', 'thick', 'eagerZeroedThick']).optional();

  const failureDomain = z.strictObject({
    name: line.default('default').describe("What a group's zones and a host's failureDomain call it."),
    server: server.optional().describe('One of otherVCenters. By default the first vCenter.'),
    region: label.describe('The tag, in regionCategory, that its datacenter has.'),
    zone: label.describe('The tag, in zoneCategory, that its compute cluster has.'),
    datacenter: place.describe("The datacenter's name or path."),
    computeCluster: place.describe('A name, or a path such as /DATACENTER/host/CLUSTER.'),
    resourcePool: place.optional().describe("A name or a path. By default the compute cluster's own."),
    folder: place.optional().describe('One that exists. By default slipway makes one for the cluster.'),
    datastore: place.describe('A name or a path.'),
    networks: z.array(place).describe("Port groups, each for a network card. The first carries the node's address."),
    template: place.optional().describe("In place of the cluster's."),
    tagIds: z.array(field.text('invalid-tag', premises.tagId)).prefault([]).describe('More tags for each VM.'),
  });

  const host = z.strictObject({
    ...membership.shape,
    failureDomain: line.optional().describe("Where its VM is made. By default the next of its group's zones."),
    network: staticNetwork.describe('For its first network card.'),
  });

  const access = {
    port: field.wholeNumber('invalid-port', 1, 65535).default(443).describe('Its HTTPS port.'),
    user: line.optional().describe('Who logs in. By default the variable VSPHERE_USER.'),
    ...password('VSPHERE_PASSWORD'),
    caFile: file.optional().describe("The authority of vCenter's certificate, in PEM, besides trustBundle."),
    thumbprint: field
      .text('invalid-certificate', premises.thumbprint)
      .toUpperCase()
      .optional()
      .describe('In place of an authority: the SHA-256 or SHA-1 of the one certificate to take.'),
  };

  const settings = z.strictObject({
    server: server.optional().describe("vCenter's name. It must be given."),
    ...access,
    otherVCenters: z
      .array(z.strictObject({ server: server.describe('Its name.'), ...access }))
      .prefault([])
      .describe('More vCenters, for failure domains that name them.'),
    template: place.optional().describe('The VM or template to clone: a stock OS with cloud-init and VMware Tools.'),
    diskType: provisioning.describe("For the clones' disks. By default the template's."),
    failureDomains: z.array(failureDomain).prefault([]).describe('The places to which machines are cloned.'),
    regionCategory: line.default('k8s-region').describe("The category of the regions' tags."),
    zoneCategory: line.default('k8s-zone').describe("The category of the zones' tags."),
    hosts: z.array(host).prefault([]).describe("Static addresses, for a group's nodes in order. By default DHCP."),
    adminUser,
    addons: addons.prefault({}).describe('What ties Kubernetes to vSphere.'),
  });

  const machine = z.strictObject({
    cpus: whole(1, 768).default(4).describe('Virtual processors in all.'),
    coresPerSocket: whole(1, 768).optional().describe('It must divide cpus. By default they are all in one socket.'),
    memoryMB: whole(1024, 24 * 2 ** 20)
      .default(8192)
      .describe('In MiB, a multiple of 4.'),
    osDisk: z
      .strictObject({
        sizeGB: whole(1, 62 * 1024)
          .default(64)
          .describe("In GiB. It cannot be less than the template's."),
      })
      .prefault({})
      .describe('The disk that the machine boots from.'),
    dataDisks: z
      .array(
        z.strictObject({
          name: line.describe('Tells it from the others.'),
          sizeGB: whole(1, 62 * 1024).describe('In GiB.'),
          diskType: provisioning.describe("By default the cluster's."),
        }),
      )
      .prefault([])
      .describe('More disks, which are attached empty and deleted with the machine.'),
    zones: z.array(line).prefault([]).describe('The failure domains to spread the machines over. By default all.'),
  });
  return { settings, machine };
});
