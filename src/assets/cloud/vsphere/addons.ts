import type { JsonObject } from '../../../base/json.ts';
import { cloudSecretFolder } from '../../../spec/cloud-integration.ts';
import type { ClusterSpec } from '../../../spec/spec.ts';
import { vsphereOf } from '../../../spec/vsphere.ts';
import { vsphereSecretKeys } from '../../../spec/vsphere-integration.ts';
import { controllerManager } from '../controller.ts';
import { accessWith, controllerFlags, pinnedFor } from '../upstream.ts';
import type { CloudAddons } from '../workloads.ts';
import { diskDriverOfVsphere, driverImages } from './disk-driver.ts';

function controllerImage(kubernetes: string): string {
  const version = pinnedFor(kubernetes, [
    ['1.29', '1.29.0'],
    ['1.30', '1.30.2'],
    ['1.31', '1.31.1'],
    ['1.32', '1.32.2'],
    ['1.33', '1.33.0'],
    ['1.34', '1.34.0'],
    ['1.35', '1.35.1'],
  ]);
  return `registry.k8s.io/cloud-pv-vsphere/cloud-provider-vsphere:v${version}`;
}

export function vsphereAddons(spec: ClusterSpec): CloudAddons {
  const { cloudController, diskDriver } = vsphereOf(spec).addons;
  const imageFor = (kubernetes: string): string => cloudController.image ?? controllerImage(kubernetes);
  // Their own setting for an authority would displace the node's, and with them the config's trustBundle.
  const trust = { name: 'SSL_CERT_FILE', value: `${cloudSecretFolder}/${vsphereSecretKeys.authorities}` };
  const forTwoFamilies =
    spec.networking.ipFamily === 'dual' ? [{ name: 'ENABLE_ALPHA_DUAL_STACK', value: 'true' }] : [];
  const controller = {
    flags: { ...controllerFlags('vsphere', spec), ...cloudController.flags },
    access: accessWith(trust, ...forTwoFamilies),
  };
  return {
    hasDisks: diskDriver.enabled,
    images: (kubernetes) => [imageFor(kubernetes), ...(diskDriver.enabled ? Object.values(driverImages) : [])],
    objects: (inputs): JsonObject[] => [
      ...controllerManager(inputs, { ...controller, image: imageFor(inputs.versions.kubernetes) }),
      ...(diskDriver.enabled ? diskDriverOfVsphere(inputs, accessWith(trust)) : []),
    ],
  };
}
