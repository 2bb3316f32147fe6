import { SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { cloudSecretKeys } from '../../spec/cloud-integration.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import { type VCenterAccess, vsphereSecretFiles } from '../../spec/vsphere-integration.ts';
import type { ClusterOnHost } from '../provider.ts';
import { closeVCenters, openVCenters, type VCenter } from './api/vcenter.ts';

/** The add-ons get only a login that has worked here, and trust vCenter on the grounds on which this host does. */
export async function secretFiles(
  { id, settings }: ClusterOnHost,
  spec: ClusterSpec,
  current: Record<string, string>,
  task: Task,
): Promise<Record<string, string>> {
  const vCenters = openVCenters(spec, settings);
  const accessTo = async (vCenter: VCenter): Promise<VCenterAccess> => {
    const login = await vCenter.provenLogin(task);
    return { server: vCenter.server, login, ...vCenter.endpoint.grounds };
  };
  try {
    return vsphereSecretFiles(spec, id, await Promise.all([...vCenters.values()].map(accessTo)));
  } catch (error) {
    const hasNoLogin = error instanceof SlipwayError && error.code === 'no-credentials';
    if (hasNoLogin && current[cloudSecretKeys.config]) return current;
    throw error;
  } finally {
    await closeVCenters(vCenters);
  }
}
