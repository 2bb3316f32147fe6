import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { decide } from '../../src/assets/decide.ts';
import { Assets, textAsset } from '../../src/assets/graph.ts';
import { removeUnedited } from '../../src/assets/ledger.ts';
import { inputsFor } from './asset-helpers.ts';
import { useScratch } from './spec-helpers.ts';

const scratch = useScratch();
const inputs = await inputsFor({});
let folders = 0;
let serial = 0;

const plain = (path, more = {}) => ({ ...textAsset(path, ({ spec }) => `${path} for ${spec.name}`), ...more });
const manifest = (name) => plain(`manifests/${name}`, { inFolder: true, optional: true });
const ca = { ...textAsset('ca', () => `ca ${++serial}`), lasting: true };
const key = {
  ...textAsset('key', () => `key ${++serial}`),
  madeFrom: async ({ spec }, assets) => [spec.name, await assets.get(ca)],
};

/** A cluster's folder, on which each `run` is a command of its own. */
function newFolder() {
  const path = scratch.path(String(++folders));
  const at = (file) => join(path, file);
  const folder = {
    path,
    at,
    told: [],
    read: (file) => (existsSync(at(file)) ? readFileSync(at(file), 'utf8') : undefined),
    write(file, text) {
      mkdirSync(dirname(at(file)), { recursive: true });
      writeFileSync(at(file), text);
    },
    aside: () => readdirSync(at('assets/replaced')).map((time) => folder.read(`assets/replaced/${time}/key`)),
    run(name, wanted, options = {}) {
      folder.told = [];
      const emit = ({ message }) => folder.told.push(message);
      const named = { ...inputs, spec: { ...inputs.spec, name } };
      const assets = new Assets(at('assets'), named, { clusterFolder: path, emit, ...options });
      return assets.settling(() => Promise.all(wanted.map((asset) => assets.get(asset))));
    },
  };
  return folder;
}

describe('the decision', () => {
  const digest = fc.constantFrom('a', 'b', 'c');
  const facts = fc.record({
    nature: fc.constantFrom('pure', 'random', 'lasting'),
    last: fc.option(fc.record({ from: digest, made: digest }), { nil: undefined }),
    from: digest,
    file: fc.option(digest, { nil: undefined }),
    ...Object.fromEntries(['optional', 'shared', 'expired', 'merged'].map((name) => [name, fc.boolean()])),
  });
  const always = (holds) =>
    fc.assert(
      fc.property(facts, (given) => holds(given, decide(given))),
      { seed: 1, numRuns: 3000 },
    );

  it('writes over no key, and over no text but its own', () =>
    always(
      ({ nature, file, last }, decision) =>
        decision !== 'make' || file === undefined || (nature === 'pure' && file === last.made),
    ));

  it('never makes a lasting asset twice', () =>
    always(
      ({ nature, file, last }, decision) => nature !== 'lasting' || !(file || last) || /keep|lost/.test(decision),
    ));

  it('replaces a key exactly when its inputs changed or it expired', () =>
    always(
      ({ nature, file, last, from, expired }, decision) =>
        (decision === 'replace') === Boolean(nature === 'random' && file && (expired || (last && last.from !== from))),
    ));

  it('keeps text of changed inputs only if it is current, or the user has merged', () =>
    always(
      ({ nature, file, last, from, merged }, decision) =>
        nature !== 'pure' || decision !== 'keep' || !last || last.from === from || file === from || merged,
    ));
});

describe('the store', () => {
  it("follows any run of changes, edits, deletions and merges, and loses no text of the user's", async () => {
    const file = 'manifests/a';
    const action = fc.constantFrom('run x', 'run y', 'run z', 'edit', 'delete', 'merge');
    const property = fc.asyncProperty(fc.array(action, { minLength: 4, maxLength: 9 }), async (actions) => {
      const folder = newFolder();
      await folder.run('x', [manifest('a')]);
      // The user's text, or '' once deleted; the input that it was written against; the input last offered.
      let [mine, base, offered, isMerged] = [undefined, 'x', undefined, false];
      for (const [verb, name] of actions.map((one) => one.split(' '))) {
        if (verb === 'edit') mine = `edit ${++serial}`;
        if (verb === 'edit') folder.write(file, mine);
        if (verb === 'delete') mine = '';
        if (verb === 'delete') rmSync(folder.at(file), { force: true });
        if (verb === 'merge') isMerged = true;
        if (verb === 'merge') rmSync(folder.at(`${file}.new`), { force: true });
        if (verb !== 'run') continue;

        const clashes = mine && name !== base && !(isMerged && offered === name);
        const got = await folder.run(name, [manifest('a')]).catch(({ code }) => [code]);
        expect(got).toEqual([clashes ? 'edit-conflict' : (mine ?? `${file} for ${name}`)]);
        expect(folder.read(file) ?? '').toBe(mine ?? `${file} for ${name}`);
        expect(folder.read(`${file}.new`)).toBe(clashes ? `${file} for ${name}` : undefined);
        [base, offered, isMerged] = clashes ? [base, name, false] : [name, undefined, false];
      }
    });
    await fc.assert(property, { seed: 1, numRuns: 40 });
  });

  it('names every edit that clashes in one error, and takes the new text once it is moved over', async () => {
    const folder = newFolder();
    const all = ['a', 'b', 'c'].map(manifest);
    await folder.run('x', all);
    for (const name of ['a', 'c']) folder.write(`manifests/${name}`, 'mine');
    const { message, kind } = await folder.run('y', all).catch((error) => error);
    expect([kind, message.match(/manifests\/\w/g)]).toEqual(['config', ['manifests/a', 'manifests/c']]);
    for (const name of ['a', 'c']) renameSync(folder.at(`manifests/${name}.new`), folder.at(`manifests/${name}`));
    await folder.run('y', all);
    expect(await folder.run('z', all)).toEqual(['a', 'b', 'c'].map((name) => `manifests/${name} for z`));
  });

  it('keeps a key until its inputs or its issuer change, and then keeps it aside', async () => {
    const folder = newFolder();
    const [first] = await folder.run('x', [key]);
    expect([await folder.run('x', [key]), folder.told]).toEqual([[first], []]);
    const [second] = await folder.run('y', [key]);
    expect([folder.aside(), folder.told]).toEqual([[first], [expect.stringMatching(/^Replaced.*assets\/key/)]]);
    folder.write('assets/ca', 'my ca');
    const [third] = await folder.run('y', [key]);
    expect([new Set([first, second, third]).size, folder.aside()]).toEqual([3, [first, second]]);
  });

  it('refuses to make an authority again', async () => {
    const folder = newFolder();
    await folder.run('x', [ca]);
    rmSync(folder.at('assets/ca'));
    await expect(folder.run('x', [key])).rejects.toMatchObject({ code: 'key-lost' });
  });

  it('renews what has expired, and what depends on it, and says so', async () => {
    const token = { ...textAsset('token', () => `${Date.now() + 60_000}`), madeFrom: () => null, expiresAt: Number };
    const document = textAsset('document', async (_, assets) => `with ${await assets.get(token)}`);
    const folder = newFolder();
    const before = await folder.run('x', [document]);
    expect(await folder.run('y', [document])).toEqual(before);
    vi.setSystemTime(Date.now() + 61_000);
    try {
      expect(await folder.run('y', [document], { frozen: true })).toEqual(before);
      expect(await folder.run('y', [document])).toEqual([`with ${Date.now() + 60_000}`]);
    } finally {
      vi.useRealTimers();
    }
    expect(folder.told.join('\n')).toMatch(/^Renewed what had expired: assets\/token.*\nMade again.*assets\/document/);
  });

  it('holds a created cluster to its files, but for those that new machines need', async () => {
    const folder = newFolder();
    const all = [plain('old'), plain('new', { forNewMachines: true })];
    await folder.run('x', all);
    expect(await folder.run('y', all, { frozen: true })).toEqual(['old for x', 'new for y']);
  });

  it('takes the files of a folder with no ledger as they stand', async () => {
    const folder = newFolder();
    for (const name of ['ca', 'key', 'text']) folder.write(`assets/${name}`, `old ${name}`);
    for (const _ of ['first', 'second'])
      expect(await folder.run('x', [ca, key, plain('text')])).toEqual(['old ca', 'old key', 'old text']);
  });

  it('starts afresh once the whole folder of manifests is removed', async () => {
    const folder = newFolder();
    await folder.run('x', [manifest('a')]);
    rmSync(folder.at('manifests'), { recursive: true });
    expect(await folder.run('x', [manifest('a')])).toEqual(['manifests/a for x']);
  });

  it("neither writes over a stranger's file of the same name nor removes it", async () => {
    const folder = newFolder();
    folder.write('metadata.json', 'theirs');
    const all = [plain('metadata.json', { inFolder: true }), manifest('a')];
    await expect(folder.run('x', all)).rejects.toMatchObject({ code: 'edit-conflict' });
    await removeUnedited(folder.at('assets'), folder.path);
    expect([readdirSync(folder.path), folder.read('metadata.json')]).toEqual([['assets', 'metadata.json'], 'theirs']);
  });

  it('refuses a ledger with a path that leads out of the folder', async () => {
    const folder = newFolder();
    const assets = { '../other': { from: '', made: '', config: 'x' } };
    folder.write('assets/made.json', JSON.stringify({ format: 1, assets, offers: {} }));
    await expect(folder.run('x', [ca])).rejects.toMatchObject({ code: 'damaged-file' });
  });
});
