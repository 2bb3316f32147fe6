import { createHash } from 'node:crypto';
import { basename } from 'node:path';
import { gzipSync } from 'node:zlib';
import { quietTask } from '../../src/base/events.ts';
import { readBundle } from '../../src/diagnose/bundle.ts';
import { diagnose } from '../../src/operations/diagnose/gather.ts';
import { archiveOf, imagesIn } from '../../src/operations/load/image-archive.ts';
import { OpenFiles } from '../../src/operations/load/open-files.ts';
import { requireIntact } from '../../src/operations/snapshots/database.ts';
import { unpackSnapshot } from '../../src/operations/snapshots/file.ts';
import { objectsIn } from '../../src/operations/snapshots/objects.ts';
import { endOfBundle } from '../../src/release/bundle/format.ts';
import { unpack } from '../../src/release/bundle/unpack.ts';
import { unpackedRelease } from '../../src/release/bundle/unpacked.ts';
import { openBundle } from '../../src/release/bundle/verify.ts';
import { nodeImageName } from '../../src/release/node-image.ts';
import { parsed, whole } from '../../src/release/tar-stream.ts';
import { loadSpec } from '../../src/spec/load.ts';
import { architecture, dockerArchive, foreign, image, ociArchive } from '../cluster/suites/archives.ts';
import { sampleConfigs } from '../support/sample-configs.ts';
import { sampleEvidence } from './evidence.ts';
import { mutateBytes, mutateContent } from './mutate.ts';
import { mutateTar, tarEntry } from './tar.ts';

const sha256 = (bytes) => createHash('sha256').update(bytes).digest();
const json = (path, value) => ({ path, content: JSON.stringify(value) });
const ended = (body) => Buffer.concat([body, Buffer.alloc(1024)]);

/** A bundle's seal is no signature: anyone can make a true one. */
export const sealed = async (body) => Buffer.concat([body, await endOfBundle(sha256(body).toString('hex'))]);

export async function bundleEntries() {
  const origin = { source: 'packages', packages: [{ name: 'a', version: '1', sha256: '0' }] };
  const system = { recipe: await nodeImageName(), ...origin };
  const images = [{ id: `sha256:${'0'.repeat(64)}`, names: ['a'] }];
  return [
    json('bundle.json', { format: 1, architecture, system, kubernetes: [{ version: '1.34.3', ...origin }], images }),
    ...['system', 'system/usr', 'system/usr/bin', '1.34.3'].map((path) => ({ path, type: '5', mode: 0o755 })),
    { path: 'system/usr/bin/busybox', content: 'box' },
    { path: 'system/usr/bin/sh', type: '1', linkTo: 'system/usr/bin/busybox' },
    { path: 'system/bin', type: '2', linkTo: 'usr/bin' },
    { path: '1.34.3/kubectl', content: 'x'.repeat(600) },
  ];
}

async function snapshotEntries() {
  const { spec } = await loadSpec({ config: sampleConfigs.slipway }, { checkHost: false });
  const content = Buffer.concat([Buffer.from('data'), sha256('data')]);
  const createdAt = '2030-01-01T00:00:00Z';
  const cluster = {
    ...{ id: 'a', name: 'demo', provider: 'embedded', state: 'created', createdAt, ownsFolder: true, spec },
    ...{ ports: [], kubeconfigFiles: [], release: { version: '1.34.3', source: 'packages', packages: [] } },
  };
  const etcd = { version: '3.5.16', revision: 5, bytes: content.length, sha256: sha256(content).toString('hex') };
  return [
    json('snapshot.json', {
      format: 1,
      name: 'a',
      kind: 'etcd',
      createdAt,
      kubernetes: '1.34.3',
      etcd,
      cluster,
      ca: '',
    }),
    json('objects.json', { format: 1, objects: { 'pods/default/a': 4 } }),
    { path: 'etcd.db', content },
  ];
}

async function entriesOf(archive) {
  const entries = [];
  for await (const { path, content } of parsed(
    (async function* () {
      yield archive;
    })(),
  ))
    entries.push({ path, content: await whole(content) });
  return entries;
}

/** Damages the content of some entries, or the archive around them. */
function mutated(random, original, outside, mostFiles = 2) {
  if (random.oneIn(2)) return mutateTar(random, original, outside);
  const entries = original.map((entry) => ({ ...entry }));
  random.some(mostFiles, () => {
    const entry = random.pick(entries.filter(({ content }) => content !== undefined));
    entry.content = mutateContent(random, entry.content);
  });
  return Buffer.concat(entries.map(tarEntry));
}

const zipped = (random, bytes) => (random.oneIn(12) ? mutateBytes(random, gzipSync(bytes)) : gzipSync(bytes));

export const readers = {
  'bundle.tar': async (file, folder) => {
    await unpack(await openBundle(file), folder, true, quietTask());
    await unpackedRelease(folder, '1.34');
  },
  // As on a host that keeps the node image as one archive.
  'bundle-as-archive.tar': async (file, folder) => unpack(await openBundle(file), folder, false, quietTask()),
  'snapshot.tar': async (file, folder) => {
    await requireIntact(await unpackSnapshot(file, folder));
    await objectsIn(folder).read();
  },
  'image.tar': async (file, folder) => {
    const files = new OpenFiles({ TMPDIR: folder });
    try {
      await whole(archiveOf(await imagesIn(await files.archiveAt(file, quietTask()), architecture), () => false));
    } finally {
      await files.close();
    }
  },
};

export async function archives({ outside }) {
  const [one, other] = [image('a'), image('b', { platform: foreign })];
  const images = await Promise.all(
    [
      dockerArchive([[one, 'app:1', 'r.test:5000/a/b:2']]),
      dockerArchive([[one], [other, 'other']], { zipLayers: true }),
      ociArchive('r.test/app:1', [one, other]),
    ].map(entriesOf),
  );
  const [bundle, snapshot] = [await bundleEntries(), await snapshotEntries()];
  return {
    async make(random) {
      const name = random.pick([...Object.keys(readers), 'image.tar']);
      if (name.startsWith('bundle')) return [name, await sealed(mutated(random, bundle, outside))];
      const bytes = ended(mutated(random, name === 'image.tar' ? random.pick(images) : snapshot, outside));
      return [name, name === 'image.tar' && random.oneIn(4) ? zipped(random, bytes) : bytes];
    },
    read: (file, folder) => readers[basename(file)](file, folder),
  };
}

/** Through to the rules that explain them. */
export async function logBundles({ outside }) {
  return {
    make(random) {
      const entries = [...sampleEvidence(random)].map(([path, content]) => ({ path: `logs/${path}`, content }));
      return ['logs.tar.gz', zipped(random, ended(mutated(random, entries, outside, 10)))];
    },
    read: async (file) => diagnose(await readBundle(file), file),
  };
}
