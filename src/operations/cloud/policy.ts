import { SlipwayError } from '../../base/errors.ts';
import { settingsFrom } from '../../base/settings.ts';
import { machineOrigin, providerNameOf } from '../../spec/providers.ts';
import type { PermissionsPolicy, PolicyOptions } from '../api.ts';
import { runContextOf } from '../options.ts';
import { findWanted, type StageOptions } from '../stages/config.ts';
import { openProvider } from '../stored-cluster.ts';

/** It writes nothing, and asks nobody. */
export async function permissionsPolicy(options: PolicyOptions & StageOptions = {}): Promise<PermissionsPolicy> {
  const settings = settingsFrom(options.env);
  const { spec, folder } = await findWanted(options, settings, runContextOf(options).emit);
  const provider = providerNameOf(spec.provider);
  if (provider !== 'auto' && machineOrigin(spec) === 'cloud') {
    // A policy is wanted before the cluster has an id, so it cannot depend on one.
    const { cloud } = openProvider({ id: `${spec.name}-00000000`, name: spec.name, provider }, spec, folder, settings);
    const policy = await cloud?.policy();
    if (policy) return { provider, policy };
    throw new SlipwayError(
      'no-policy',
      `The platform ${provider} has no permissions to grant, so there is no policy.`,
      {
        kind: 'config',
        hint: 'slipway needs only a login to each BMC that may switch power, set the next boot and attach virtual media.',
      },
    );
  }
  throw new SlipwayError(
    'not-in-cloud',
    `For the cluster ${spec.name} slipway makes nothing in a cloud, so it needs no permissions.`,
    {
      kind: 'config',
      hint: 'Name a config for aws, gcp, azure or vsphere (with a place to clone to) with -f, or its folder with --dir.',
    },
  );
}
