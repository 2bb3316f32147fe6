// Makes the pack that src/cli/launch.ts runs: the length of an index, the index, then each module and its bytecode.
import { readdir } from 'node:fs/promises';
import { basename } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { Script } from 'node:vm';
import { build, transform } from 'esbuild';

const main = 'cli/main.ts';
/** Of these, the command line gets only what it imports. */
const otherPrograms = /^(agent\/|boot\/|assets\/x509|cli\/(launch|executable))/;

/** `options` are esbuild's for an ES bundle. Gives the pack, and esbuild's account of it. */
export async function packProgram(options) {
  // With every file an entry point, each gets a chunk of its own, and libraries still lose what is unused.
  const files = (await readdir('src', { recursive: true })).filter(
    (file) => /(?<!\.d)\.ts$/.test(file) && !otherPrograms.test(file),
  );
  const entryPoints = files.map((file) => ({
    in: `src/${file}`,
    out: file === main ? 'main' : file.replaceAll('/', '-'),
  }));
  const { metafile, outputFiles } = await build({
    ...options,
    entryPoints,
    write: false,
    splitting: true,
    outdir: 'pack',
    chunkNames: '[hash]',
  });

  const reached = new Set(['pack/main.js']);
  for (const output of reached)
    for (const { path, external } of metafile.outputs[output].imports) if (!external) reached.add(path);
  const nameOf = namer(metafile);
  const texts = new Map(outputFiles.map((file) => [basename(file.path), file.text]));
  const modules = [...reached].map(async (output) => ({
    name: nameOf(basename(output)),
    source: await asFunction(texts.get(basename(output)), nameOf, options.target),
  }));
  return { pack: join(await Promise.all(modules)), metafile };
}

/** Names that say something in a stack trace. */
function namer({ outputs }) {
  return (chunk) => {
    if (chunk === 'main.js') return 'main';
    return Object.keys(outputs[`pack/${chunk}`].inputs).at(-1) ?? chunk;
  };
}

async function asFunction(text, nameOf, target) {
  // An import of nothing only orders the chunks.
  const { code } = await transform(text.replace(/\bimport"\.\/\w+\.js";/g, ''), {
    format: 'cjs',
    target,
    minifyWhitespace: true,
    supported: { 'dynamic-import': false },
    define: { 'import.meta.url': 'launcherUrl' },
  });
  const linked = code.replace(/\brequire\("\.\/([\w.-]+\.js)"\)/g, (_, chunk) => `require("${nameOf(chunk)}")`);
  return `(function(module,require,launcherUrl){"use strict";${linked}})`;
}

function join(modules) {
  const places = {};
  const parts = [];
  let start = 0;
  for (const { name, source } of modules) {
    const [text, compiled] = [Buffer.from(source), compile(source, name)];
    places[name] = [start, text.length, compiled.length];
    parts.push(text, compiled);
    start += text.length + compiled.length;
  }
  const index = Buffer.from(JSON.stringify(places));
  const length = Buffer.alloc(4);
  length.writeUInt32LE(index.length);
  return Buffer.concat([length, index, ...parts]);
}

/** Every function, where V8 would leave each until it is called. Bytecode is only accepted under the flags it records. */
function compile(source, filename) {
  setFlagsFromString('--no-lazy');
  const script = new Script(source, { filename });
  setFlagsFromString('--lazy');
  return script.createCachedData();
}
