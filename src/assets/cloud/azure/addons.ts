import type { JsonObject } from '../../../base/json.ts';
import { azureSettings } from '../../../spec/azure.ts';
import { usesInstanceMetadata } from '../../../spec/azure-integration.ts';
import type { ClusterSpec } from '../../../spec/spec.ts';
import type { CloudAddons } from '../workloads.ts';
import { cloudController, nodeManager } from './controllers.ts';
import { diskDriver } from './disk-driver.ts';
import { type AzureImages, pinnedImages } from './images.ts';

export function azureAddons(spec: ClusterSpec): CloudAddons {
  const azure = azureSettings(spec);
  const [hasDisks, hasNodeManager] = [azure.addons.diskDriver.enabled, usesInstanceMetadata(azure)];
  const imagesFor = (kubernetes: string): AzureImages => {
    const pinned = pinnedImages(kubernetes);
    return { ...pinned, controller: azure.addons.cloudController.image ?? pinned.controller };
  };
  return {
    hasDisks,
    images(kubernetes): string[] {
      const { controller, nodeManager, ...ofDriver } = imagesFor(kubernetes);
      return [controller, ...(hasNodeManager ? [nodeManager] : []), ...(hasDisks ? Object.values(ofDriver) : [])];
    },
    objects(inputs): JsonObject[] {
      const images = imagesFor(inputs.versions.kubernetes);
      return [
        ...cloudController(inputs, azure, images.controller),
        ...(hasNodeManager ? nodeManager(inputs, images.nodeManager) : []),
        ...(hasDisks ? diskDriver(inputs, images) : []),
      ];
    },
  };
}
