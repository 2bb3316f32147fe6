import { SlipwayError } from '../../base/errors.ts';
import type { ClusterOnHost, Provider } from '../provider.ts';

export function sshProvider(_cluster: ClusterOnHost): Provider {
  throw new SlipwayError('provider-missing', 'This provider is not built yet.');
}
