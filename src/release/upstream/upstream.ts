import { chmod, mkdir, rename } from 'node:fs/promises';
import { join } from 'node:path';
import { SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { finishAll } from '../../base/wait.ts';
import { minorOf, oldestMinor } from '../../spec/versions.ts';
import type { Builder, PackageRecord } from '../cache.ts';
import { kubernetesPrograms, type Source } from '../source.ts';
import { hostTarget, type Target } from '../target.ts';
import { companionsOf, debianImage, mirrorOf } from './catalogue.ts';
import { type Download, Downloads } from './downloads.ts';
import { extractFiles } from './extract.ts';
import { buildInWorkshop, workshopOf } from './node-image.ts';
import { type ImageName, pullImage } from './registry.ts';
import { Site } from './site.ts';
import { Web } from './web.ts';

/** The projects' own release downloads and published images. */
export class Upstream implements Source {
  readonly name = 'upstream';

  constructor(
    private readonly env: NodeJS.ProcessEnv,
    private readonly target: Target,
  ) {}

  /** The newest patch of each minor; nothing lists the earlier ones. */
  versions(task: Task): Promise<string[]> {
    return this.online(task, async (web) => {
      const site = this.releases(web);
      const newest = await versionIn(site, 'stable');
      if (!newest) throw site.failure('release/stable.txt', 'there is no such file');
      const [first = 0, last = 0] = [oldestMinor, newest].map((version) => Number(version.split('.')[1]));
      const found = [newest];
      for (let minor = last - 1; minor >= first; minor--) {
        const version = await versionIn(site, `stable-1.${minor}`);
        if (version) found.push(version);
      }
      return found;
    });
  }

  resolve(wanted: string, task: Task): Promise<string> {
    return this.online(task, async (web) => {
      const site = this.releases(web);
      const probe = `release/v${wanted}/bin/linux/${this.target.architecture}/kubeadm.sha256`;
      const ofMinor = (): Promise<string | undefined> => versionIn(site, `stable-${minorOf(wanted)}`);
      const version = wanted === minorOf(wanted) ? await ofMinor() : (await site.read(probe)) && wanted;
      if (version) return version;
      const nearest = (await ofMinor()) ?? (await versionIn(site, 'stable'));
      throw new SlipwayError('version-unavailable', `${site.urlOf('release').href} has no Kubernetes ${wanted}.`, {
        kind: 'config',
        hint: nearest ? `It has ${nearest}.` : 'Check SLIPWAY_KUBERNETES_MIRROR: it must hold release/stable.txt.',
      });
    });
  }

  kubernetes(version: string, task: Task): Builder {
    return this.builder(task, async (web, downloads, { root }) => {
      const { architecture } = this.target;
      const { etcd, coredns, containerd } = companionsOf(version, this.env);
      const registry = { web, downloads, mirror: mirrorOf('SLIPWAY_REGISTRY_MIRROR', this.env) };
      const bin = await makeBin(root);
      const records: PackageRecord[] = [];
      const programs = new Map<string, Download>();
      const into = (folder: string, names: string[]): Record<string, string> =>
        Object.fromEntries(names.map((name) => [join(bin, name), `${folder}/${name}`]));

      const program = async (name: string): Promise<void> => {
        programs.set(name, await this.program(web, downloads, version, `linux/${architecture}/${name}`));
      };
      const image = async (name: string, wanted: ImageName, files: Record<string, string>): Promise<void> => {
        const { layers, sha256 } = await pullImage(registry, wanted, architecture);
        await extractFiles(`the image ${wanted.repository}:${wanted.tag}`, layers, files);
        records.push({ name, version: wanted.tag.replace(/^v/, ''), sha256 });
      };
      const runtime = async (wanted: string): Promise<void> => {
        const site = new Site(web, mirrorOf('SLIPWAY_CONTAINERD_MIRROR', this.env));
        const path = `v${wanted}/containerd-${wanted}-linux-${architecture}.tar.gz`;
        const { file, sha256 } = await downloads.withChecksum(site, path, '.sha256sum');
        await extractFiles(
          `containerd ${wanted}`,
          [file],
          into('bin', ['containerd', 'containerd-shim-runc-v2', 'ctr']),
        );
        records.push({ name: 'containerd-release', version: wanted, sha256 });
      };
      await finishAll([
        ...kubernetesPrograms.map(program),
        image('etcd', etcd, into('usr/local/bin', ['etcd', 'etcdctl', 'etcdutl'])),
        image('coredns', coredns, into('', ['coredns'])),
        ...(containerd ? [runtime(containerd)] : []),
      ]);
      for (const [name, download] of programs) records.push(await install(download, bin, name, version));
      return records.sort((a, b) => a.name.localeCompare(b.name));
    });
  }

  /** A kubectl for this host, where the machines' does not run on it. */
  kubectl(version: string, task: Task): Builder {
    return this.builder(task, async (web, downloads, { root }) => {
      const path = `${process.platform}/${hostTarget().architecture}/kubectl`;
      return [
        await install(await this.program(web, downloads, version, path), await makeBin(root), 'kubectl', version),
      ];
    });
  }

  nodeImage(task: Task): Builder {
    return this.builder(task, async (web, downloads, folders) => {
      const workshop = workshopOf(this.target, folders.scratch);
      const image = debianImage(this.env);
      const mirror = mirrorOf('SLIPWAY_DOCKER_HUB_MIRROR', this.env);
      task.progress("downloading Debian's base image");
      const { layers, sha256 } = await pullImage({ web, downloads, mirror }, image, this.target.architecture);
      const asTree = !this.target.workshop;
      const records = await buildInWorkshop({ ...folders, workshop, layers, asTree, env: this.env }, task);
      return [...records, { name: 'debian-base-image', version: image.tag, sha256 }];
    });
  }

  private program(web: Web, downloads: Downloads, version: string, path: string): Promise<Download> {
    return downloads.withChecksum(this.releases(web), `release/v${version}/bin/${path}`, '.sha256');
  }

  private releases(web: Web): Site {
    return new Site(web, mirrorOf('SLIPWAY_KUBERNETES_MIRROR', this.env));
  }

  private builder(
    task: Task,
    fill: (web: Web, downloads: Downloads, folders: Parameters<Builder>[0]) => Promise<PackageRecord[]>,
  ): Builder {
    return async (folders) => ({
      source: this.name,
      packages: await this.online(task, (web) => fill(web, new Downloads(folders.downloads, task), folders)),
    });
  }

  private async online<T>(task: Task, work: (web: Web) => Promise<T>): Promise<T> {
    const web = new Web(this.env, task);
    return work(web).finally(() => web.close());
  }
}

async function versionIn(site: Site, marker: string): Promise<string | undefined> {
  const path = `release/${marker}.txt`;
  const text = await site.read(path);
  const version = /^v(1\.\d{1,3}\.\d+)$/.exec(String(text).trim())?.[1];
  if (text && !version) throw site.failure(path, 'it holds no version');
  return version;
}

async function makeBin(root: string): Promise<string> {
  const bin = join(root, 'bin');
  await mkdir(bin);
  for (const folder of [root, bin]) await chmod(folder, 0o755);
  return bin;
}

async function install({ file, sha256 }: Download, bin: string, name: string, version: string): Promise<PackageRecord> {
  await chmod(file, 0o755);
  await rename(file, join(bin, name));
  return { name, version, sha256 };
}
