import { createHash } from 'node:crypto';
import { mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { SlipwayError } from '../base/errors.ts';
import type { Task } from '../base/events.ts';
import { exists } from '../base/files.ts';
import { run } from '../base/process.ts';
import { findProgram } from '../base/programs.ts';
import { finishAll } from '../base/wait.ts';
import { withoutLogin } from './apt-login.ts';
import type { PackageRecord } from './cache.ts';
import { suite as nodeSuite } from './node-image.ts';
import { whileRoomLasts } from './room.ts';

const debianSuites = /^(buster|bullseye|bookworm|trixie|forky|sid|stable|oldstable|testing|unstable)(-security)?$/;

interface Request {
  packages: readonly string[];
  root: string;
  scratch: string;
  env: NodeJS.ProcessEnv;
  /** The node image's, unless given. */
  suite?: string;
}

/**
 * Unpacks Debian packages and their dependencies into `root`, running none of their scripts.
 * The host's apt downloads and verifies them, with lists and state of our own, so the host's are untouched.
 */
export async function unpackDebianPackages(request: Request, task: Task): Promise<PackageRecord[]> {
  const { scratch, env } = request;
  const archives = join(scratch, 'archives');
  for (const folder of ['lists/partial', 'archives/partial', 'empty']) {
    await mkdir(join(scratch, folder), { recursive: true });
  }
  await writeFile(join(scratch, 'status'), '');
  await writeFile(join(scratch, 'sources.list'), await sourcesList(env, task, request.suite));
  // The host's hooks would refresh its own catalogues.
  const hooks = ['Pre-Invoke', 'Post-Invoke', 'Post-Invoke-Success'].map((hook) => `#clear APT::Update::${hook};\n`);
  await writeFile(join(scratch, 'apt.conf'), hooks.join(''));
  const { auth } = withoutLogin(env.SLIPWAY_DEBIAN_MIRROR ?? '');
  await writeFile(join(scratch, 'auth.conf'), auth, { mode: 0o600 });
  const login = auth ? ['-o', `Dir::Etc::netrc=${join(scratch, 'auth.conf')}`] : [];

  const apt = (purpose: string, args: string[], onLine: (line: string) => void = () => {}): Promise<string> =>
    whileRoomLasts(scratch, task, (task) =>
      run(['apt-get', '-q', ...privateState(scratch), ...login, ...args], {
        task,
        purpose,
        onLine,
        env: { ...env, LC_ALL: 'C' },
        failure: 'infrastructure',
      }),
    );
  task.progress("reading Debian's package lists");
  await apt("read Debian's package lists", ['update', '--error-on=any']);
  let downloaded = 0;
  const install = ['install', '--yes', '--download-only', '--no-install-recommends', ...request.packages];
  await apt('download Debian packages', install, (line) => {
    if (line.startsWith('Get:')) task.progress(`downloading package ${++downloaded}`);
  });

  const files = (await readdir(archives)).filter((name) => name.endsWith('.deb')).sort();
  const queue = [...files];
  const records: PackageRecord[] = [];
  const unpackNext = async (): Promise<void> => {
    for (let file = queue.pop(); file; file = queue.pop()) {
      task.progress(`unpacking package ${files.length - queue.length} of ${files.length}`);
      records.push(await unpack(archives, file, request.root, task));
    }
  };
  await finishAll(Array.from({ length: Math.min(4, availableParallelism()) }, unpackNext));
  return records.sort((a, b) => a.name.localeCompare(b.name));
}

async function unpack(archives: string, file: string, root: string, task: Task): Promise<PackageRecord> {
  const path = join(archives, file);
  await run(['dpkg-deb', '--extract', path, root], { task, purpose: `unpack ${file}`, failure: 'infrastructure' });
  const [name = '', version = ''] = decodeURIComponent(file).split('_');
  const digest = createHash('sha256').update(await readFile(path));
  return { name, version, sha256: digest.digest('hex') };
}

function privateState(scratch: string): string[] {
  const options = {
    'Dir::Etc::sourcelist': join(scratch, 'sources.list'),
    'Dir::Etc::sourceparts': join(scratch, 'empty'),
    'Dir::Etc::preferences': join(scratch, 'no-preferences'),
    'Dir::Etc::preferencesparts': join(scratch, 'empty'),
    'Dir::State::lists': join(scratch, 'lists'),
    'Dir::State::status': join(scratch, 'status'),
    'Dir::State::extended_states': join(scratch, 'extended_states'),
    'Dir::Cache': scratch,
    'Dir::Cache::archives': join(scratch, 'archives'),
    'APT::Default-Release': '',
    'Acquire::Languages': 'none',
    'Acquire::Retries': '3',
    'Acquire::IndexTargets::deb::DEP-11::DefaultEnabled': 'false',
    // apt's own user cannot reach a cache under a private home.
    'APT::Sandbox::User': 'root',
    'Debug::NoLocking': '1',
  };
  return ['-c', join(scratch, 'apt.conf'), ...Object.entries(options).flatMap((pair) => ['-o', pair.join('=')])];
}

/** A suite, from the mirrors that the host uses for its own. */
export async function sourcesList(env: NodeJS.ProcessEnv, task: Task, suite: string = nodeSuite): Promise<string> {
  const keyring = env.SLIPWAY_DEBIAN_KEYRING || '/usr/share/keyrings/debian-archive-keyring.gpg';
  if (!(await findProgram('apt-get', env))) throw unusable('apt-get is not on PATH', 'Use a Debian or Ubuntu host.');
  if (!(await exists(keyring))) {
    throw unusable(`${keyring} is missing`, 'Install debian-archive-keyring, or set SLIPWAY_DEBIAN_KEYRING.');
  }
  const { main, security } = env.SLIPWAY_DEBIAN_MIRROR
    ? { main: withoutLogin(env.SLIPWAY_DEBIAN_MIRROR).url, security: undefined }
    : await hostMirrors(env, task);
  if (!main || /\s/.test(main)) {
    throw unusable("the host's apt uses no Debian mirror", "Set SLIPWAY_DEBIAN_MIRROR to a Debian mirror's URL.");
  }
  const line = (mirror: string, name: string): string =>
    `deb [signed-by=${encodeURI(keyring)}] ${mirror} ${name} main\n`;
  return line(main, suite) + (security ? line(security, `${suite}-security`) : '');
}

async function hostMirrors(
  env: NodeJS.ProcessEnv,
  task: Task,
): Promise<Record<'main' | 'security', string | undefined>> {
  const format = '$(REPO_URI) $(RELEASE) $(COMPONENT)';
  const targets = await run(['apt-get', 'indextargets', '--no-release-info', '--format', format], { task, env });
  const sources = targets
    .split('\n')
    .map((line) => line.split(' '))
    .filter(([, release = '', component]) => component === 'main' && debianSuites.test(release));
  // Other vendors publish under Debian's suite names too, but not at a path that ends like Debian's.
  const mirrorOf = (isSecurity: boolean): string | undefined => {
    const urls = sources.filter(([, release]) => release?.endsWith('-security') === isSecurity).map(([url]) => url);
    return urls.find((url) => /\/debian(-security)?(\.list)?\/?$/.test(url ?? '')) ?? urls[0];
  };
  return { main: mirrorOf(false), security: mirrorOf(true) };
}

function unusable(reason: string, hint: string): SlipwayError {
  return new SlipwayError('source-unusable', `The node image cannot be built from Debian's packages: ${reason}.`, {
    kind: 'infrastructure',
    hint,
  });
}
