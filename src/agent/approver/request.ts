import { addressAt } from '../../spec/subnet.ts';

/** What a certificate request asks to be called. */
export interface RequestedNames {
  commonName: string;
  organization: string;
  dnsNames: string[];
  addresses: string[];
}

interface Element {
  tag: number;
  content: Buffer;
}

const oids = { commonName: '550403', organization: '55040a', extensions: '2a864886f70d01090e', altNames: '551d11' };
const tags = { dnsName: 0x82, address: 0x87 };

/**
 * Reads a PKCS #10 request of the one shape that kubelets send, and throws for any other, so that the signer can find
 * nothing in it that was not judged. The API server has checked its signature. A library for this would be several
 * times the size of the agent.
 */
export function readRequest(pem: string): RequestedNames {
  const [, base64] =
    /^-----BEGIN CERTIFICATE REQUEST-----\n([\w+/=\n]+)-----END CERTIFICATE REQUEST-----\n?$/.exec(pem) ?? [];
  if (!base64) throw new Error('it is not one request in PEM');
  const [info] = partsOf(only({ tag: 0, content: Buffer.from(base64, 'base64') }));
  const [, subject, , attributes] = partsOf(info);

  const fields = partsOf(subject).map((field) => partsOf(only(field)));
  const field = (oid: string): string => {
    const value = fields.find(([type]) => type?.content.toString('hex') === oid)?.[1];
    if (!value || fields.length !== 2) throw new Error('its subject is not one name and one organization');
    return value.content.toString('latin1');
  };
  const extension = only(only(valueNamed(oids.extensions, only(attributes))));
  const names = partsOf(only(valueNamed(oids.altNames, extension)));
  if (names.some(({ tag }) => !Object.values(tags).includes(tag))) throw new Error('it has a name of another kind');
  const ofKind = (kind: number): Buffer[] => names.filter(({ tag }) => tag === kind).map(({ content }) => content);
  return {
    commonName: field(oids.commonName),
    organization: field(oids.organization),
    dnsNames: ofKind(tags.dnsName).map((name) => name.toString('latin1')),
    addresses: ofKind(tags.address).map(addressIn),
  };
}

function addressIn(bytes: Buffer): string {
  if (bytes.length === 4) return bytes.join('.');
  if (bytes.length !== 16) throw new Error('it has a malformed address');
  return addressAt({ family: 'ipv6', first: BigInt(`0x${bytes.toString('hex')}`), prefix: 128 }, 0);
}

function valueNamed(oid: string, pair: Element): Element | undefined {
  const [type, value, ...more] = partsOf(pair);
  if (type?.content.toString('hex') !== oid || more.length > 0) throw new Error('it asks for more than names');
  return value;
}

function only(element: Element | undefined): Element {
  const [first, ...more] = partsOf(element);
  if (!first || more.length > 0) throw new Error("it is not of the shape of a kubelet's");
  return first;
}

/** The DER elements that lie in another. */
function partsOf(element: Element | undefined): Element[] {
  const parts: Element[] = [];
  for (let rest = element?.content ?? Buffer.alloc(0); rest.length > 0; ) {
    const [tag = 0, size = 0] = rest;
    const start = 2 + (size < 0x80 ? 0 : size - 0x80);
    if (size === 0x80 || size > 0x82 || start > rest.length) throw new Error('it is malformed');
    const end = start + (size < 0x80 ? size : rest.readUIntBE(2, start - 2));
    if (end > rest.length) throw new Error('it is cut short');
    parts.push({ tag, content: rest.subarray(start, end) });
    rest = rest.subarray(end);
  }
  return parts;
}
