import { cniConfig } from '../agent/cni.ts';
import { familiesOf } from '../spec/addresses.ts';
import { textAsset } from './graph.ts';

export const cniTemplatePath = '/etc/containerd/cni.template';

/** For local nodes, where containerd fills in the pod ranges as soon as the kubelet learns them. */
export const cniTemplate = textAsset('cni.template', ({ spec }) =>
  cniConfig(
    familiesOf(spec.networking).map((family, index) => ({ family, subnet: `{{index .PodCIDRRanges ${index}}}` })),
  ),
);
