// What is vSphere's own in the played cloud controller. Like the real one, it starts only where its Deployment is, and
// knows only the vCenters and datacenters that the cluster's Secret tells it of.
import { parse } from 'yaml';
import { decode } from '../cloud/controller.ts';
import { onSite } from './api.ts';

export const controllerFor = (api) => async (call) => {
  await call('GET', '/apis/apps/v1/namespaces/kube-system/deployments/cloud-controller-manager');
  const { data } = await call('GET', '/api/v1/namespaces/kube-system/secrets/cloud-provider');
  const { global, vcenter = {} } = parse(decode(data['cloud.conf']));
  const sections = Object.entries(vcenter).map(([server, own]) => ({ server, ...global, ...own }));
  const section = sections.find(({ server }) => Object.values(onSite).includes(server));
  if (!section) throw new Error('cloud.conf does not name this vCenter.');
  if (section.user !== api.user || section.password !== api.password) throw new Error('cloud.conf has a wrong login.');
  const isInSight = ({ path }) => section.datacenters?.some((name) => path.startsWith(`/${name.replace(/^\//, '')}/`));
  return {
    /** Without a provider ID, a Node must have the host name that VMware Tools reports. */
    machineOf: ({ metadata, spec }, machines) =>
      machines
        .filter(isInSight)
        .find(({ node }) => (spec.providerID ? spec.providerID === node.providerID : node.name === metadata.name)),
  };
};
