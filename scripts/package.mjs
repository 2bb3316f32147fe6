// Builds one executable for this system and processor, from dist/ and the Node.js that runs this script.
// It goes to the path given, or to package/slipway.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { chmod, copyFile, mkdir, mkdtemp, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { inject } from 'postject';

const checkout = fileURLToPath(new URL('..', import.meta.url));
const output = process.argv[2] ? resolve(process.argv[2]) : join(checkout, 'package/slipway');
process.chdir(checkout);
await mkdir(dirname(output), { recursive: true });
const work = await mkdtemp(`${output}.`);
try {
  const executable = join(work, 'slipway');
  await copyFile(process.execPath, executable);
  await chmod(executable, 0o755);
  await injectInto(executable, await blobOf(await assets()));
  await rename(executable, output);
} finally {
  await rm(work, { recursive: true });
}
console.log(`${await digestOf([output])}  ${output}`);

/** By its path in the unpacked program, the file that each comes from. */
async function assets() {
  const resources = (await readdir('dist/resources')).sort().map((name) => `dist/resources/${name}`);
  const own = ['package.json', 'LICENSE', 'dist/bundled-licences.txt', 'dist/cli.cjs', 'dist/cli.pack', ...resources];
  const importer = join(work, 'import.cjs');
  await writeFile(importer, "module.exports = (path) => import(require('node:url').pathToFileURL(path));\n");
  const nodeLicence = ['../LICENSE', '../share/doc/nodejs/LICENSE']
    .map((path) => join(dirname(process.execPath), path))
    .find(existsSync);
  return {
    ...Object.fromEntries(own.map((name) => [name, name])),
    'dist/import.cjs': importer,
    ...(nodeLicence && { 'LICENSE-nodejs': nodeLicence }),
  };
}

async function blobOf(assets) {
  const [main, config, blob] = ['main.cjs', 'sea.json', 'sea.blob'].map((name) => join(work, name));
  const carried = { id: (await digestOf(Object.values(assets))).slice(0, 16), files: Object.keys(assets) };
  await build({
    entryPoints: ['src/cli/executable.ts'],
    outfile: main,
    bundle: true,
    platform: 'node',
    define: { carried: JSON.stringify(carried) },
  });
  await writeFile(config, JSON.stringify({ main, output: blob, assets, disableExperimentalSEAWarning: true }));
  execFileSync(process.execPath, ['--experimental-sea-config', config], { stdio: 'pipe' });
  return readFile(blob);
}

async function injectInto(executable, blob) {
  // macOS runs no changed program under its old signature.
  const sign = (...args) => process.platform === 'darwin' && execFileSync('codesign', [...args, executable]);
  sign('--remove-signature');
  const sentinelFuse = 'NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2';
  await inject(executable, 'NODE_SEA_BLOB', blob, { sentinelFuse, machoSegmentName: 'NODE_SEA' });
  sign('--sign', '-');
}

async function digestOf(files) {
  const hash = createHash('sha256');
  for (const file of files) hash.update(await readFile(file));
  return hash.digest('hex');
}
