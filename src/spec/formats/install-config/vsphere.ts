import { noEffect } from '../../findings.ts';
import { Absent, type DraftObject, Placed } from '../placed.ts';
import type { Translation } from './cloud-parts.ts';
import type { Fields } from './fields.ts';

/** What is missing has been reported, and this keeps the rest of its failure domain in the checks. */
function required(owner: Fields, key: string): Placed {
  return owner.take(key) ?? new Placed('missing', [...owner.path, key]);
}

export function translateVsphere(platform: Fields): Translation {
  platform.idle('clusterOSImage', 'slipway imports no OVA, and clones the template that you name');
  platform.idle('nodeNetworking', "a node's address is that of its first network card, in networking.machineNetwork");
  const domains = platform.items('failureDomains');
  const [first = {}, ...others] = draftVCenters(platform, domains);
  const trust = { caFile: platform.take('caFile') };
  return {
    provider: {
      ...first,
      ...trust,
      otherVCenters: others.map((other) => ({ ...other, ...trust })),
      template:
        platform.take('template') ?? new Absent([...(domains[0]?.below('topology') ?? platform).path, 'template']),
      diskType: platform.take('diskType'),
      failureDomains: new Placed(
        domains.length > 0 ? domains.map(draftDomain) : [draftFlatDomain(platform)],
        domains.length > 0 ? platform.below('failureDomains').path : platform.path,
      ),
      regionCategory: 'openshift-region',
      zoneCategory: 'openshift-zone',
      hosts: new Placed(platform.items('hosts').flatMap(draftHost), platform.below('hosts').path),
    },
    borrowsNetwork: true,
    machine: draftMachine,
  };
}

function draftVCenters(platform: Fields, domains: Fields[]): DraftObject[] {
  const listed = platform.items('vcenters');
  if (listed.length === 0) {
    const [server, user, password] = ['vCenter', 'username', 'password'].map((key) => platform.take(key));
    return [{ server, user, password, thumbprint: platform.take('thumbprint') }];
  }
  const used = domains.map((domain) => domain.below('topology').text('datacenter'));
  return listed.map((vCenter, index) => {
    for (const [place, name] of vCenter.texts('datacenters').entries()) {
      if (domains.length === 0 || used.includes(name)) continue;
      vCenter.report(noEffect([...vCenter.path, 'datacenters', place], 'no failure domain lies in this datacenter'));
    }
    return {
      server: required(vCenter, 'server'),
      port: vCenter.take('port'),
      user: vCenter.take('user'),
      password: vCenter.take('password'),
      thumbprint: vCenter.take('thumbprint') ?? (index === 0 ? platform.take('thumbprint') : undefined),
    };
  });
}

function draftFlatDomain(platform: Fields): Placed {
  const network = required(platform, 'network');
  const domain = {
    datacenter: required(platform, 'datacenter'),
    computeCluster: required(platform, 'cluster'),
    resourcePool: platform.take('resourcePool'),
    folder: platform.take('folder'),
    datastore: required(platform, 'defaultDatastore'),
    networks: [network],
  };
  return new Placed(domain, platform.path);
}

function draftDomain(domain: Fields): Placed {
  const topology = domain.below('topology');
  topology.refuse('hostGroup', 'it ties no VM to a group of hosts');
  domain.refuse('regionType', 'a region is a datacenter to it', 'Datacenter');
  domain.refuse('zoneType', 'a zone is a compute cluster to it', 'ComputeCluster');
  const draft = {
    name: domain.take('name') ?? `missing ${domain.path.at(-1)}`,
    server: domain.take('server'),
    region: domain.take('region'),
    zone: domain.take('zone'),
    datacenter: required(topology, 'datacenter'),
    computeCluster: required(topology, 'computeCluster'),
    resourcePool: topology.take('resourcePool'),
    folder: topology.take('folder'),
    datastore: required(topology, 'datastore'),
    networks: topology.take('networks') ?? ['missing'],
    template: topology.take('template'),
    tagIds: topology.take('tagIDs'),
  };
  return new Placed(draft, domain.path);
}

function draftHost(host: Fields): Placed[] {
  const role = host.choose('role', { 'control-plane': 'control-plane', compute: 'worker', bootstrap: 'bootstrap' });
  if (role?.value === 'bootstrap') {
    host.dismiss('slipway needs no bootstrap machine');
    return [];
  }
  const device = host.below('networkDevice');
  const network = {
    addresses: device.take('ipAddrs') ?? new Placed([], [...device.path, 'ipAddrs']),
    gateway: device.take('gateway'),
    nameservers: device.take('nameservers'),
  };
  const draft = { role, failureDomain: host.take('failureDomain'), network: new Placed(network, device.path) };
  return [new Placed(draft, host.path)];
}

function draftMachine(fields: Fields): DraftObject {
  const modes = { Thin: 'thin', Thick: 'thick', EagerlyZeroed: 'eagerZeroedThick' };
  const dataDisks = fields.items('dataDisks').map((disk) => {
    const sizeGB = disk.take('sizeGiB') ?? new Absent([...disk.path, 'sizeGiB']);
    return new Placed({ name: disk.take('name'), sizeGB, diskType: disk.choose('provisioningMode', modes) }, disk.path);
  });
  return {
    cpus: fields.take('cpus'),
    coresPerSocket: fields.take('coresPerSocket'),
    memoryMB: fields.take('memoryMB'),
    osDisk: { sizeGB: fields.below('osDisk').take('diskSizeGB') },
    dataDisks,
    zones: fields.take('zones'),
  };
}
