import { onTestFinished } from 'vitest';
import { topologyOf } from '../../../src/assets/topology.ts';
import { quietTask } from '../../../src/base/events.ts';
import { connect } from '../../../src/providers/azure/cloud/connect.ts';
import { azureSecret } from '../../../src/providers/azure/integration/secret.ts';
import { azureSettings } from '../../../src/spec/azure.ts';
import { loadSpec } from '../../../src/spec/load.ts';
import { startAzure } from './api.ts';

/** A simulated cloud for one test, and what the provider would make of a config for it. No machine is made. */
export async function onSimulated(options, { cloud: ofCloud, ...azure } = {}, config = {}) {
  const cloud = await startAzure(options);
  onTestFinished(cloud.stop);
  const { clientId, clientSecret } = cloud.credentials;
  const settings = {
    cloud: { endpoints: { resourceManagerEndpoint: cloud.url }, rootCertificates: cloud.ca, ...ofCloud },
    subscriptionId: cloud.subscriptionId,
    location: cloud.location,
    identity: { clientId, clientSecret },
    ...azure,
  };
  const { spec } = await loadSpec(
    { config: { name: 'demo', provider: { azure: settings }, ...config } },
    { checkHost: false },
  );
  const env = { AZURE_CLIENT_ID: clientId, AZURE_CLIENT_SECRET: clientSecret };
  const open = () => connect(azureSettings(spec), { env, offline: false }, quietTask(), async () => {});
  const secretWith = (variables = {}) =>
    azureSecret({ owner: 'owner-1', spec, env: variables }, async () => ({
      ...(await open()),
      location: cloud.location,
    }));
  const inputsAt = (kubernetes) => ({
    spec,
    topology: topologyOf(spec),
    versions: { kubernetes, etcd: '3.5.16' },
    traits: {},
  });
  return { cloud, spec, open, secretWith, inputsAt };
}
