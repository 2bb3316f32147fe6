// Reads a VM's boot data as cloud-init's VMware data source does.
import { gunzipSync } from 'node:zlib';
import { parse } from 'yaml';

function decode(value, encoding) {
  if (!value || value === '---') return '';
  if (['gzip+base64', 'gz+b64'].includes(encoding)) return gunzipSync(Buffer.from(value, 'base64')).toString();
  return ['base64', 'b64'].includes(encoding) ? Buffer.from(value, 'base64').toString() : value;
}

/** A VM with vApp options has none: an image's OVF data source comes first. */
export function bootDataOf({ extraConfig, hasVApp }) {
  const read = (key) =>
    hasVApp ? '' : decode(extraConfig[`guestinfo.${key}`], extraConfig[`guestinfo.${key}.encoding`]);
  const { network, 'network.encoding': encoding, ...metadata } = parse(read('metadata')) ?? {};
  const config = typeof network === 'string' ? parse(decode(network, encoding)) : network;
  return { userData: read('userdata'), metadata, network: config?.network ?? config };
}
