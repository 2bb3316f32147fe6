import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { checkout, patiently, pod } from '../../support/user.ts';
import { architecture, dockerArchive, foreign, image, ociArchive } from './archives.ts';

/** The tests of `slipway load`, on a running cluster of any size. Those of `load image` need a test host's root. */
export function loadSuite(getCluster, user) {
  describe('load', () => {
    let nodes;
    let busybox;
    const run = randomBytes(4).toString('hex');
    const noted = (note, options) => image(`${note} ${run}`, { busybox, ...options });
    const select = () => ['--name', getCluster().name];
    const load = async (args, options) => (await user.json(['load', ...args, ...select()], options)).images;
    const everywhere = (outcome) => Object.fromEntries(nodes.map((node) => [node, outcome]));
    const write = (name, content) => {
      writeFileSync(join(user.folder, name), content);
      return name;
    };

    /** What pods find in the images of these names, on the last node. */
    async function notesIn(...images) {
      const name = `load-${randomBytes(4).toString('hex')}`;
      const containers = images.map((image, index) => ({
        name: `c${index}`,
        image,
        imagePullPolicy: 'Never',
        command: ['sh', '-c', 'cat /note >/dev/termination-log'],
      }));
      await getCluster().apply(pod(name, '', { containers, nodeName: nodes.at(-1), restartPolicy: 'Never' }));
      const status = async () => (await getCluster().get('pod', name)).status;
      await expect.poll(status, patiently).toMatchObject({ phase: 'Succeeded' });
      const { containerStatuses } = await status();
      await getCluster().kubectl(['delete', 'pod', name, '--wait=false']);
      return containerStatuses.map(({ state }) => state.terminated.message.replace(` ${run}`, ''));
    }

    beforeAll(async () => {
      nodes = (await user.json(['get', 'nodes', ...select()])).nodes.map(({ name }) => name);
      busybox = Buffer.from(await getCluster().shell(nodes[0], 'base64 /usr/bin/busybox'), 'base64');
    });

    test('archives of each format reach every node, and pods run what they hold', async () => {
      const [one, two, zipped, nameless, native] = ['one', 'two', 'zipped', 'nameless', 'native'].map((n) => noted(n));
      const other = noted('other', { platform: foreign });
      const three = dockerArchive([
        [one, 'app:a', 'app:b'],
        [two, 'example.com:5000/app:c'],
      ]);
      const args = [
        write('three tags.tar', three),
        write('zipped.tar.gz', gzipSync(dockerArchive([[zipped, 'team/zipped:1'], [nameless]], { zipLayers: true }))),
        '-',
      ];
      const input = ociArchive('docker.io/library/multi:1', [other, native], { absent: [other] });
      const { code, stdout, stderr } = await user.attempt(['load', 'archive', ...args, ...select(), '-o', 'json'], {
        input,
      });
      expect(code, stderr).toBe(0);
      expect(stderr).toContain(`An image has no name. Pods can call it ${nameless.id}`);
      const expected = [
        ['docker.io/library/app:a', one],
        ['docker.io/library/app:b', one],
        ['example.com:5000/app:c', two],
        ['docker.io/team/zipped:1', zipped],
        ['docker.io/library/multi:1', native],
        [nameless.id, nameless],
      ];
      expect(JSON.parse(stdout).images).toEqual(
        expected.map(([name, { id }]) => ({ name, id, nodes: everywhere('loaded') })),
      );
      expect(
        await notesIn('app:a', 'app:b', 'example.com:5000/app:c', 'team/zipped:1', 'multi:1', nameless.id),
      ).toEqual(['one', 'one', 'two', 'zipped', 'native', 'nameless']);
    });

    test('a node is sent only what it lacks, and a tag that has moved follows', async () => {
      const [old, fresh] = [noted('old'), noted('fresh')];
      const outcomes = async (entry, ...flags) =>
        (await load(['archive', '-', ...flags], { input: dockerArchive([entry]) })).map((loaded) => loaded.nodes);
      const last = nodes.at(-1);
      const short = last.slice(getCluster().name.length + 1);
      expect(await outcomes([old, 'moving:1'], '--nodes', short)).toEqual([{ [last]: 'loaded' }]);
      expect(await outcomes([old, 'moving:1'])).toEqual([{ ...everywhere('loaded'), [last]: 'present' }]);
      expect(await outcomes([fresh, 'moving:1'])).toEqual([everywhere('loaded')]);
      expect(await outcomes([fresh, 'moving:1', 'moving:2'])).toEqual([everywhere('present'), everywhere('tagged')]);
      expect(await outcomes([old, 'moving:2'])).toEqual([everywhere('tagged')]);
      expect(await notesIn('moving:1', 'moving:2')).toEqual(['fresh', 'old']);
    });

    test('a large layer arrives as a file, which is checked and leaves nothing behind', async () => {
      const large = noted('large', { busybox: Buffer.concat([busybox, randomBytes(17 << 20)]) });
      const archive = dockerArchive([[large, 'large:1']]);
      const damaged = Buffer.from(archive);
      damaged[damaged.length >> 1] ^= 1;
      const refused = await user.attempt(['load', 'archive', write('damaged.tar', damaged), ...select()]);
      expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('does not match its digest') });
      expect(await load(['archive', write('large.tar', archive)])).toMatchObject([{ nodes: everywhere('loaded') }]);
      expect(await notesIn('large:1')).toEqual(['large']);
      expect(await getCluster().shell(nodes.at(-1), 'ls /var/tmp')).not.toContain('slipway-load');
    });

    test('the library loads too', async () => {
      const { id, ...rest } = noted('library');
      const path = join(user.folder, write('library.tar', dockerArchive([[{ id, ...rest }, 'library:1']])));
      const program = `const { openCluster } = await import(process.argv[1]);
        const cluster = await openCluster({ name: process.argv[2] });
        console.log(JSON.stringify(await cluster.loadArchive(process.argv[3])));`;
      const args = [join(checkout, 'dist/index.js'), getCluster().name, path];
      expect(JSON.parse(await user.onHost(['node', '--input-type=module', '-e', program, ...args]))).toEqual({
        images: [{ name: 'docker.io/library/library:1', id, nodes: everywhere('loaded') }],
      });
    });

    test('what cannot be loaded is refused with its cause', async () => {
      const alien = dockerArchive([[noted('alien', { platform: foreign }), 'alien:1']]);
      const refusals = [
        [[write('alien.tar', alien)], `is for linux/${foreign}, but the nodes are linux/${architecture}.`],
        [['missing.tar'], '[file-not-found]: There is no file missing.tar.'],
        [[write('text.tar', 'text\n'.repeat(200))], 'text.tar is not a usable image archive: it is no tar file.'],
        [['alien.tar', '--nodes', 'ghost'], 'has no node ghost.'],
      ];
      for (const [args, complaint] of refusals) {
        const { code, stdout, stderr } = await user.attempt(['load', 'archive', ...args, ...select()]);
        expect({ failed: code > 0, stdout, stderr }).toEqual({
          failed: true,
          stdout: '',
          stderr: expect.stringContaining(complaint),
        });
      }
    });

    describe.runIf(user.host)('from an engine', () => {
      async function give(engine, one, ...tags) {
        await user.onHost([engine, 'load'], { input: dockerArchive([[one]]) });
        onTestFinished(() => user.onHost([engine, 'rmi', '--force', one.id]));
        for (const tag of tags) await user.onHost([engine, 'tag', one.id, tag]);
      }

      test('three tags at once each stay right, and an image that only podman has goes by the name typed', async () => {
        const [first, second, third] = ['first', 'second', 'podman'].map((note) => noted(note));
        await give('docker', first, 'built:a', 'built:b', 'built:unasked');
        await give('docker', second, 'built:c');
        await give('podman', third, 'only-podman');
        const typed = ['built:a', 'built:c', 'built:b', 'only-podman'];
        const expected = (outcome) =>
          [
            ['docker.io/library/built:a', first],
            ['docker.io/library/built:c', second],
            ['docker.io/library/built:b', first],
            ['docker.io/library/only-podman:latest', third],
            ['localhost/only-podman:latest', third],
          ].map(([name, { id }]) => ({ name, id, nodes: everywhere(outcome) }));
        expect(await load(['image', ...typed])).toEqual(expected('loaded'));
        expect(await notesIn(...typed, 'localhost/only-podman')).toEqual([
          'first',
          'second',
          'first',
          'podman',
          'podman',
        ]);

        const again = await user.attempt(['load', 'image', ...typed, ...select(), '-o', 'json', '--verbose']);
        expect(JSON.parse(again.stdout).images).toEqual(expected('present'));
        expect(again.stderr).toMatch(/run docker image inspect/);
        expect(again.stderr).not.toMatch(/run (docker|podman) save/);
      });

      test('an image that no engine has is named', async () => {
        expect(await user.attempt(['load', 'image', 'nowhere:1', ...select()])).toMatchObject({
          code: 1,
          stderr: expect.stringContaining('[image-not-found]: The image "nowhere:1" is not present locally'),
        });
      });
    });
  });
}
