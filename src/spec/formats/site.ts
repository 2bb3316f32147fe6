import * as z from 'zod';
import { type CloudName, type PremisesName, providerNames } from '../providers.ts';
import { hostPath } from '../rules.ts';
import * as rules from '../site-rules.ts';
import type { Host } from '../spec.ts';
import * as field from './fields.ts';

const path = field.text('invalid-path', hostPath).optional();

const ssh = z.strictObject({
  user: field.text('invalid-host', rules.sshUser).optional().describe('For hosts that name none.'),
  identityFile: path.describe('The private key to log in with.'),
  configFile: path.describe('In place of your SSH config.'),
  knownHostsFile: path.describe('In place of your known hosts.'),
  jump: field.text('invalid-host', rules.sshJump).optional().describe('Jump hosts, joined by commas.'),
});

const noSettings = z.strictObject({}).nullish().describe('Has no settings.');

const anySettings = field.kubernetesObject.nullish();

/** `settingsOf` is for the platforms on which slipway makes machines. */
export const providerWith = <Settings extends z.ZodType>(settingsOf: (name: CloudName | PremisesName) => Settings) =>
  z.union([
    z.enum(['auto', ...providerNames]),
    z.strictObject({
      embedded: noSettings,
      docker: noSettings,
      podman: noSettings,
      ssh: ssh.nullish().describe('Installs on the hosts that each group lists.'),
      none: anySettings.describe('You boot the machines. It has no settings of its own.'),
      baremetal: settingsOf('baremetal').describe(
        'Installs an OS on the hosts that it lists. With none, you boot them.',
      ),
      vsphere: settingsOf('vsphere').describe('Clones VMs to its failureDomains. With none, you boot the machines.'),
      aws: settingsOf('aws').describe('Makes the machines on AWS.'),
      azure: settingsOf('azure').describe('Makes the machines on Azure or Azure Stack Hub.'),
      gcp: settingsOf('gcp').describe('Makes the machines on Google Cloud.'),
    }),
  ]);

/** A platform's settings are checked later, so that no command builds the schemas of the others. */
export const provider = providerWith(() => anySettings);

const sshTarget = field.text('invalid-host', rules.sshTarget).describe('[user@]host[:port], or an SSH alias.');

export const host = z.union([
  sshTarget.transform((target): Host => ({ ssh: target })),
  z.strictObject({
    ssh: sshTarget,
    name: field.text('invalid-name', rules.nodeName).optional().describe("The node's name."),
    address: field
      .text('invalid-address', rules.nodeAddresses)
      .transform((text) => text.split(',').map(field.inOneSpelling).join(','))
      .optional()
      .describe("The node's IPv4 address and, after a comma, its IPv6 one. By default what the host has."),
  }),
]);

const proxyUrl = field.text('invalid-proxy', rules.proxyUrl).optional();

const proxy = z.strictObject({
  http: proxyUrl.describe('The URL of the proxy for HTTP, with no path.'),
  https: proxyUrl.describe('The URL of the proxy for HTTPS, with no path.'),
  noProxy: z
    .array(field.text('invalid-proxy', rules.noProxyEntry))
    .prefault([])
    .describe("Domains, addresses and ranges to reach directly, besides the cluster's own."),
});

const repository = field.text('invalid-mirror', rules.repository);

const mirror = z.strictObject({
  source: field
    .text('invalid-mirror', (source) => rules.repository(source.replace(/^\*\./, '')))
    .describe('A registry, with or without a path.'),
  mirrors: z.array(repository).describe('Where to look for its images first.'),
});

/** The top-level fields that fit a cluster to the site that it runs at. */
export const site = {
  proxy: proxy.optional().describe("The nodes' way out, in place of this host's variables."),
  trustBundle: field
    .text('invalid-certificate', rules.trustBundle)
    .optional()
    .describe('More certificate authorities for nodes to trust, in PEM.'),
  certificateAuthority: z
    .strictObject({
      certificate: field
        .text('invalid-certificate', rules.trustBundle)
        .describe("The authority's certificate, in PEM."),
      privateKey: z.string().describe('Its RSA or P-256 key, in PEM.'),
    })
    .optional()
    .describe('The authority that the cluster starts with. By default a new one.'),
  pullSecret: field
    .text('invalid-pull-secret', rules.pullSecret)
    .optional()
    .describe("Logins for registries, as the JSON text of Docker's config.json."),
  mirrors: z.array(mirror).optional().describe('Mirrors of registries.'),
  sshKeys: z
    .array(field.text('invalid-ssh-key', (line) => rules.sshKey(line.trim())).transform((line) => line.trim()))
    .optional()
    .describe(
      'Public keys that may log in as core to machines that boot by themselves, or as adminUser to those that slipway makes.',
    ),
  bundleUrl: field
    .text('invalid-url', rules.bundleUrl)
    .optional()
    .describe(
      'Where the first machine that boots by itself finds the bundle: an http or https URL, or an absolute path on it.',
    ),
};
