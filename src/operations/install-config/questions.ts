import type { Json } from '../../base/json.ts';
import { platforms } from '../../spec/providers.ts';

/** Each is asked on a terminal unless its flag answers it. */
export interface Question {
  /** Without the dashes. */
  flag: string;
  prompt: string;
  /** Where the answer goes in the file, with dots between the keys. */
  path: string;
  /** What goes there, if not the answer itself. */
  value?: (answer: string) => Json;
  choices?: readonly string[];
  optional?: true;
  /** The flag names a file that holds the answer. A secret is not shown as it is typed. */
  file?: 'secret' | 'public-key';
}

const region = (platform: string, example: string): Question => ({
  flag: 'region',
  prompt: `Region, such as ${example}`,
  path: `platform.${platform}.region`,
});

const ownNetwork = (platform: string): Question[] => [
  {
    flag: 'machine-network',
    prompt: "The machines' network, such as 192.168.10.0/24",
    path: 'networking.machineNetwork',
    value: (cidr) => [{ cidr }],
  },
  {
    flag: 'api-vip',
    prompt: 'A spare address in it for the API',
    path: `platform.${platform}.apiVIPs`,
    value: (address) => [address],
  },
];

const ofPlatform: Record<string, Question[]> = {
  baremetal: ownNetwork('baremetal'),
  vsphere: [
    { flag: 'vcenter', prompt: "vCenter's host name", path: 'platform.vsphere.vCenter' },
    { flag: 'username', prompt: "vCenter's user", path: 'platform.vsphere.username' },
    { flag: 'password-file', prompt: "vCenter's password", path: 'platform.vsphere.password', file: 'secret' },
    { flag: 'datacenter', prompt: 'Datacenter', path: 'platform.vsphere.datacenter' },
    { flag: 'datastore', prompt: 'Datastore', path: 'platform.vsphere.defaultDatastore' },
    ...ownNetwork('vsphere'),
  ],
  aws: [region('aws', 'eu-west-1')],
  azure: [
    region('azure', 'westeurope'),
    {
      flag: 'dns-resource-group',
      prompt: "The resource group of the base domain's zone",
      path: 'platform.azure.baseDomainResourceGroupName',
    },
  ],
  gcp: [{ flag: 'project', prompt: 'Project ID', path: 'platform.gcp.projectID' }, region('gcp', 'europe-west1')],
};

export const platformQuestion: Question = {
  flag: 'platform',
  prompt: 'Platform',
  path: 'platform',
  value: (name) => ({ [name]: {} }),
  choices: platforms,
};

const common: Question[] = [
  { flag: 'base-domain', prompt: 'Base domain, such as example.com', path: 'baseDomain' },
  { flag: 'name', prompt: 'Cluster name', path: 'metadata.name' },
  { flag: 'ssh-key-file', prompt: 'SSH public key', path: 'sshKey', optional: true, file: 'public-key' },
  { flag: 'pull-secret-file', prompt: 'Pull secret', path: 'pullSecret', optional: true, file: 'secret' },
];

/** Those that follow the platform, in order. */
export function questionsFor(platform: string): Question[] {
  return [...(ofPlatform[platform] ?? []), ...common];
}

/** One for each flag. */
export function allQuestions(): Question[] {
  const all = [platformQuestion, ...common, ...Object.values(ofPlatform).flat()];
  return all.filter((question) => question === all.find(({ flag }) => flag === question.flag));
}

/** The platforms that a flag is for; none if it is for all. */
export function platformsAsking({ flag }: Question): string[] {
  return Object.keys(ofPlatform).filter((name) => ofPlatform[name]?.some((question) => question.flag === flag));
}
