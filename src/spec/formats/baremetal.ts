import * as z from 'zod';
import { once } from '../../base/once.ts';
import { bmcAddress } from '../bmc-address.ts';
import * as premises from '../premises-rules.ts';
import { nodeName } from '../site-rules.ts';
import { cloudFields } from './cloud.ts';
import * as field from './fields.ts';
import { machineAddress } from './networking.ts';
import { nmstateSchema } from './nmstate.ts';
import { premisesFields } from './premises.ts';

export const bareMetalSchemas = once(() => {
  const { line, file, mac, password, membership, staticNetwork } = premisesFields();
  const hint = line.optional();

  const bmc = z.strictObject({
    address: field.text('invalid-address', bmcAddress).describe('Its scheme says how the host is booted.'),
    username: line.optional().describe('Who logs in. By default the variable BMC_USERNAME.'),
    ...password('BMC_PASSWORD'),
    caFile: file.optional().describe("The authority of a Redfish BMC's certificate, in PEM, besides trustBundle."),
    disableCertificateVerification: z.boolean().default(false).describe('Takes any certificate.'),
  });

  const rootDeviceHints = z.strictObject({
    deviceName: field.text('invalid-path', premises.diskDevice).optional().describe('/dev/sda, or a link to it.'),
    hctl: hint.describe('The SCSI address, as in 0:0:0:0.'),
    model: hint.describe("A part of the disk's model."),
    vendor: hint.describe("A part of the disk's vendor."),
    serialNumber: hint.describe('The whole serial number.'),
    minSizeGigabytes: field.wholeNumber('invalid-value', 0, 1e6).optional().describe('The least size, in GiB.'),
    wwn: hint.describe('The World Wide Name.'),
    wwnWithExtension: hint.describe("The same with the vendor's extension."),
    wwnVendorExtension: hint.describe('The extension alone.'),
    rotational: z.boolean().optional().describe('Whether the disk spins.'),
  });

  const host = z.strictObject({
    name: field.text('invalid-name', nodeName).describe("The node's name."),
    ...membership.shape,
    bmc: bmc.optional().describe('Without one, you start the host, and slipway waits for it.'),
    bootMACAddress: mac.describe('Of the port that the host boots from.'),
    bootMode: z.enum(['UEFI', 'UEFISecureBoot', 'legacy']).default('UEFI').describe('How its firmware boots.'),
    rootDeviceHints: rootDeviceHints.prefault({}).describe('Which disk is erased. It must match all that are given.'),
    network: staticNetwork.optional().describe('Static addresses for the port that it boots from. By default DHCP.'),
    networkConfig: nmstateSchema().optional().describe("In place of network, for more than one port: nmstate's form."),
  });

  const settings = z.strictObject({
    hosts: z.array(host).prefault([]).describe("Those beyond a pool's count are spares, which scale takes in order."),
    osImage: z
      .strictObject({
        url: field.text('invalid-url', premises.imagePlace).describe('An http or https URL, or a path on this host.'),
        sha256: field
          .text('invalid-value', premises.sha256)
          .toLowerCase()
          .optional()
          .describe('Of the file as it is. A URL needs it.'),
      })
      .optional()
      .describe('The disk image of a stock OS with cloud-init, which is written to each host.'),
    bootServer: z
      .strictObject({
        address: machineAddress.optional().describe("This host's, as hosts and BMCs reach it. By default it is found."),
        port: field.wholeNumber('invalid-port', 0, 65535).default(8680).describe('For HTTP. 0 takes any free one.'),
      })
      .prefault({})
      .describe('Where slipway serves the installer, the image and the boot documents.'),
    adminUser: cloudFields().adminUser,
  });
  return { settings, machine: z.strictObject({}) };
});
