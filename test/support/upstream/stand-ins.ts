import { copyFile, link, mkdir, readdir, readFile, rename, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { quietTask } from '../../../src/base/events.ts';
import { settingsFrom } from '../../../src/base/settings.ts';
import { sourcesList, unpackDebianPackages } from '../../../src/release/apt.ts';
import { Cache } from '../../../src/release/cache.ts';
import { nodePackages, suite } from '../../../src/release/node-image.ts';
import { componentVersions } from '../../../src/release/release.ts';
import { kubernetesPrograms } from '../../../src/release/source.ts';
import { hostTarget } from '../../../src/release/target.ts';
import { run } from '../user.ts';
import { cachedNodeImage, pushImage, sha256, startRegistry, tarball } from './registry.ts';

const { architecture } = hostTarget();
/** Less than Debian's base image has. Like that, it trusts no certificate authority. */
const basePackages = 'apt dpkg base-files base-passwd dash coreutils findutils grep sed tar gzip'.split(' ');

/**
 * Stand-ins for upstream's servers, made once of the real programs that `packages` put in the cache.
 * `root` holds `files/` for a web server and `registry/` for a registry's storage.
 */
export async function standIns(version) {
  const { cache, env } = settingsFrom();
  const kubernetes = await new Cache(cache).find(`kubernetes-${version}`);
  const name = `upstream-${version}-${sha256([nodePackages, basePackages].join()).slice(0, 10)}`;
  const entry = await new Cache(join(cache, 'test-stand-ins')).ensure(name, quietTask(), async ({ root, scratch }) => {
    await publishKubernetes(join(root, 'files/kubernetes/release'), version, join(kubernetes.root, 'bin'));
    // Without the security suite, which a mirror of the main one lacks.
    const mirror = (await sourcesList(env, quietTask())).split(' ')[2];
    const download = async (packages, folder) => {
      const request = { packages, root: join(folder, 'root'), scratch: folder };
      await mkdir(request.root, { recursive: true });
      return unpackDebianPackages({ ...request, env: { ...env, SLIPWAY_DEBIAN_MIRROR: mirror } }, quietTask());
    };
    const packages = await download(nodePackages, join(scratch, 'node'));
    await publishDebian(join(root, 'files/debian'), join(scratch, 'node'), packages);
    await download(basePackages, join(scratch, 'base'));

    const programs = (paths) => readAll(paths).then(tarball);
    const etcd = (program) => [`usr/local/bin/${program}`, join(scratch, 'node/root/usr/bin', program)];
    const layers = {
      'library/debian:trixie-slim': await baseLayer(join(scratch, 'base')),
      [`etcd:${componentVersions(packages).etcd}-0`]: await programs([etcd('etcd'), etcd('etcdctl'), etcd('etcdutl')]),
      'coredns/coredns:stand-in': await programs([['coredns', join(kubernetes.root, 'bin/coredns')]]),
    };
    const registry = await startRegistry(await cachedNodeImage(), join(root, 'registry'), join(scratch, 'config.yaml'));
    try {
      for (const [image, layer] of Object.entries(layers))
        await pushImage(registry.url, image, { [architecture]: [layer] });
    } finally {
      await registry.stop();
    }
    return { source: 'packages', packages };
  });
  const images = {
    SLIPWAY_ETCD_IMAGE: `etcd:${componentVersions(entry.packages).etcd}-0`,
    SLIPWAY_COREDNS_IMAGE: 'coredns/coredns:stand-in',
  };
  return { root: entry.root, images };
}

const readAll = async (paths) =>
  Object.fromEntries(await Promise.all(paths.map(async ([name, path]) => [name, await readFile(path)])));

async function place(path, put) {
  await mkdir(dirname(path), { recursive: true });
  await put(path);
}

async function publishKubernetes(folder, version, bin) {
  for (const program of kubernetesPrograms) {
    const path = join(folder, `v${version}/bin/linux/${architecture}`, program);
    await place(path, () => link(join(bin, program), path));
    await writeFile(`${path}.sha256`, sha256(await readFile(path)));
  }
  for (const marker of ['stable', `stable-${version.replace(/\.\d+$/, '')}`]) {
    await writeFile(join(folder, `${marker}.txt`), `v${version}`);
  }
}

/** Debian's own signed lists, and of its pool what was downloaded. */
async function publishDebian(folder, state, packages) {
  const lists = await readdir(join(state, 'lists'));
  const listNamed = (part) =>
    join(
      state,
      'lists',
      lists.find((name) => name.includes(part)),
    );
  const published = join(folder, `dists/${suite}/main/binary-${architecture}/Packages`);
  const decompress = ['sh', '-c', '/usr/lib/apt/apt-helper cat-file "$0" >"$1"', listNamed('_Packages'), published];
  await place(published, () => run(decompress));
  const index = await readFile(published, 'latin1');
  await rename(listNamed('_InRelease'), join(folder, `dists/${suite}/InRelease`));
  const debs = await readdir(join(state, 'archives'));
  for (const { name, sha256 } of packages) {
    const [, path] = /^(.*)/.exec(index.slice(index.lastIndexOf('\nFilename: ', index.indexOf(sha256)) + 11));
    const deb = debs.find((file) => file.startsWith(`${name}_`));
    await place(join(folder, path), (target) => rename(join(state, 'archives', deb), target));
  }
}

async function baseLayer(folder) {
  const root = join(folder, 'root');
  for (const name of ['passwd', 'group'])
    await copyFile(join(root, `usr/share/base-passwd/${name}.master`), join(root, 'etc', name));
  await run(['tar', '-czf', join(folder, 'layer'), '-C', root, '.']);
  return readFile(join(folder, 'layer'));
}
