// Clusters whose every command is killed at random moments, and what must hold after each.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { fetched } from '../cache.ts';
import { cgroupsOf, processesOf } from '../host.ts';
import { newUser } from '../user.ts';
import { killerFor, seeded } from './killer.ts';
import { writerFor } from './writer.ts';

const [old, target] = await fetched('1.33', '1.34');
const name = 'killed';
const select = ['--name', name];
const readIfThere = (path) => (existsSync(path) ? readFileSync(path, 'utf8') : '');

/** `pace` stretches the moments of the kills, for a machine that is slower than two idle cores. An apply leaves one of the `controlPlanes`. */
export function interruptedLives({ seed, mostKillsInARow, pace = 1, controlPlanes = 1 }) {
  const user = newUser();
  const random = seeded(seed);
  const killer = killerFor(user, random);
  const dir = join(user.env.SLIPWAY_HOME, 'clusters', name);
  const times = () => 1 + Math.floor(random() * mostKillsInARow);
  const command = (name, seconds, args, isDone) => ({ name, seconds: seconds * pace, args, isDone });
  const run = (...described) => killer.interruptAndFinish(command(...described), times());

  /** What the cluster must be like. */
  let wanted;
  let cluster, writer, token, snapshot;
  let count = 0;

  function configFile() {
    const { version, members, workers, round } = wanted;
    const pools = [{ name: 'worker', count: workers, labels: { round } }];
    const flags = { apiServer: { 'event-ttl': `${round}h` } };
    return user.writeConfig({ name, kubernetes: version, controlPlane: { count: members }, pools, flags });
  }

  function authorities() {
    const folder = join(dir, 'assets/pki');
    const files = existsSync(folder)
      ? readdirSync(folder).filter((file) => /^(.*ca|service-account)\.pem$/.test(file))
      : [];
    return Object.fromEntries(files.map((file) => [file, readFileSync(join(folder, file), 'utf8')]));
  }

  async function expectWhole() {
    expect(await user.json(['status', ...select])).toMatchObject({ healthy: true, warnings: [], behind: [] });
    const nodes = (await cluster.get('nodes')).items;
    expect(nodes.map(({ status }) => status.nodeInfo.kubeletVersion)).toEqual(
      Array(wanted.members + wanted.workers).fill(`v${wanted.version}`),
    );
    expect(nodes.flatMap(({ metadata }) => metadata.labels.round ?? [])).toEqual(
      Array(wanted.workers).fill(wanted.round),
    );
    // Not from its mirror pod, which a kubelet that backs off renews late.
    const flags = await cluster.shell('control-plane', 'cat /proc/$(pgrep -x kube-apiserver)/cmdline');
    expect(flags.split('\0')).toContain(`--event-ttl=${wanted.round}h`);
    const checks = (await cluster.get('namespaces', '-l', 'slipway/checks-change')).items;
    expect(checks.filter(({ status }) => status.phase === 'Active')).toEqual([]);

    await writer.write();
    expect(writer.acknowledged).not.toEqual([]);
    expect(await writer.lost()).toEqual([]);
    expect(authorities()).toEqual(wanted.authorities);
    const review = JSON.stringify({ apiVersion: 'authentication.k8s.io/v1', kind: 'TokenReview', spec: { token } });
    const asUser = [`--kubeconfig=${user.env.KUBECONFIG}`, 'create', '-f', '-', '-o', 'json'];
    expect(JSON.parse(await cluster.kubectl(asUser, { input: review })).status.authenticated).toBe(true);
  }

  /** The cluster is deleted when the test ends. */
  async function showPods(error) {
    console.log(await cluster.kubectl(['get', 'pods,nodes', '-A', '-o', 'wide']).catch(String));
    throw error;
  }

  /** Gives the keys that were there at any of the kills, and whether the create has ended. */
  async function beginCreate() {
    wanted = { version: old, members: controlPlanes, workers: 1, round: '1' };
    const create = command('create', 11, ['create', 'cluster', '-f', configFile()], (end) =>
      end.stderr.includes('[cluster-exists]'),
    );
    const keys = [];
    const hasEnded = await killer.interrupt(create, times(), () => keys.push(authorities()));
    return { create, keys, hasEnded };
  }

  async function create() {
    const { create, keys, hasEnded } = await beginCreate();
    if (!hasEnded) await killer.finish(create);
    wanted.authorities = authorities();
    expect(Object.keys(wanted.authorities)).toHaveLength(4);
    for (const earlier of keys) expect(wanted.authorities).toMatchObject(earlier);
    cluster = user.cluster({ name, dir });
    writer = writerFor(cluster);
    token = (await cluster.kubectl(['create', 'token', 'default', '--duration=3h'])).trim();
    snapshot = undefined;
    await expectWhole();
  }

  async function remove() {
    const { id } = JSON.parse(readIfThere(join(dir, 'cluster.json')) || '{}');
    await run('delete', 0.6, ['delete', 'cluster', ...select]);
    expect((await user.json(['get', 'clusters'])).clusters).toEqual([]);
    expect(existsSync(dir) && readdirSync(dir, { recursive: true })).toBe(false);
    expect(readIfThere(user.env.KUBECONFIG)).not.toContain(name);
    expect(readdirSync(user.folder).filter((file) => /\.(lock|tmp)$/.test(file))).toEqual([]);
    if (id) expect([...processesOf({ id }), ...(await cgroupsOf({ id }))]).toEqual([]);
  }

  const changes = {
    async apply() {
      Object.assign(wanted, { members: 1, workers: 3 - wanted.workers, round: `${Number(wanted.round) + 1}` });
      await writer.during(() => run('apply', 25, ['apply', '-f', configFile(), '--yes']));
    },
    async upgrade() {
      wanted.version = target;
      await writer.during(() => run('upgrade', 60, ['upgrade', ...select, '--to', target]));
    },
    async save() {
      const isWhole = random() < 0.6;
      snapshot = { name: `saved-${count++}`, wanted: { ...wanted }, acknowledged: [...writer.acknowledged] };
      const args = ['snapshot', 'save', snapshot.name, ...select, ...(isWhole ? [] : ['--etcd-only'])];
      // One that was killed after its work finds the name taken, and the restore shows that it is whole.
      await writer.during(() => run('snapshot save', 2, args, (end) => end.stderr.includes('[snapshot-exists]')));
    },
    async restore() {
      await run('snapshot restore', 12, ['snapshot', 'restore', snapshot.name, ...select]);
      writer.acknowledged = [...snapshot.acknowledged];
      wanted = { ...snapshot.wanted };
    },
    renew: () => writer.during(() => run('rotate-certs', 20, ['rotate-certs', ...select])),
    async replaceAuthorities() {
      await writer.during(() => run('rotate-certs --ca', 70, ['rotate-certs', ...select, '--ca']));
      const { 'service-account.pem': _, ...renewed } = authorities();
      for (const [file, text] of Object.entries(renewed)) expect(text).not.toBe(wanted.authorities[file]);
      wanted.authorities = { ...renewed, 'service-account.pem': wanted.authorities['service-account.pem'] };
    },
  };

  return {
    killer,
    /** A create that is killed and given up. */
    async abandoned() {
      await beginCreate();
      await remove();
    },
    /** Each of `episodes` is a list of changes. They come in a random order. */
    async whole(episodes) {
      await create();
      const shuffled = episodes.map((episode) => [random(), episode]).sort(([a], [b]) => a - b);
      for (const change of shuffled.flatMap(([, episode]) => episode)) {
        await changes[change]();
        await expectWhole().catch(showPods);
      }
      await user.run(['check', ...select]);
      await remove();
    },
  };
}
