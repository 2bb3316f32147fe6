import { contains, internet } from './addresses.ts';
import { addressesOf } from './firewall.ts';

const normal = (name) => name.toLowerCase().replace(/\.$/, '');

/** The addresses that a name has in these zones; nothing if there is no such name. */
function lookUp(zones, wanted, depth = 0) {
  const name = normal(wanted);
  const [zone] = zones
    .filter((one) => !one.name || `.${name}`.endsWith(`.${normal(one.name)}`))
    .sort((a, b) => Boolean(b.network) - Boolean(a.network) || normal(b.name).length - normal(a.name).length);
  const labels = name.split('.');
  const candidates = [name, ...labels.map((_, index) => ['*', ...labels.slice(index + 1)].join('.'))];
  const record = candidates.map((one) => zone?.records.find((record) => normal(record.name) === one)).find(Boolean);
  if (!record?.alias) return record?.addresses;
  return depth < 8 ? (lookUp(zones, record.alias, depth + 1) ?? []) : [];
}

function zonesSeenFrom(address, { zones, ports }, operatorInside) {
  if (operatorInside && contains(internet.range, address)) return zones;
  const asker = ports.find((port) => addressesOf(port).includes(address));
  return zones.filter(({ network }) => !network || network === asker?.network);
}

/** Answers the DNS queries that come to a UDP socket. No name exists but the world's. */
export function serveNames(describe, socket, { operatorInside }) {
  function zonesFor(address) {
    try {
      return zonesSeenFrom(address, describe(), operatorInside);
    } catch {
      // The next update reports what is wrong with the records.
      return [];
    }
  }
  socket.on('message', (query, { address, port }) => {
    const labels = [];
    let end = 12;
    for (; query[end] > 0; end += query[end] + 1) labels.push(query.toString('latin1', end + 1, end + 1 + query[end]));
    const found = lookUp(zonesFor(address), labels.join('.'));
    const isForAddress = query[end + 1] === 0 && query[end + 2] === 1;
    // A pointer to the question's name, type A, class IN, a second to live, and four bytes.
    const recordOf = (one) => [0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 1, 0, 4, ...one.split('.').map(Number)];
    const records = found && isForAddress ? found.map(recordOf) : [];
    const header = [query[0], query[1], 0x81, found ? 0x80 : 0x83, 0, 1, 0, records.length, 0, 0, 0, 0];
    socket.send(Buffer.from([...header, ...query.subarray(12, end + 5), ...records.flat()]), port, address, () => {});
  });
}
