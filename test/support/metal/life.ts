// A cluster's life on a simulated rack with real machines, through ./slipway.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFailed, test } from 'vitest';

const wrongPassword = 'not-the-one';
export const virtualAddress = '192.0.2.200';
export const oldDisk = { content: 'old data' };
const lengthy = { timeout: 480_000 };

/**
 * The rack has the hosts `first`, `second` and `spare`, in the config's order, and `foreign`, which is not in it.
 * `configure(entries)` writes the config for these hosts, and gives the flags that name it. `select` names the cluster.
 */
export function lifeOn(rack, user, { configure, select }) {
  const printed = [];
  const [first, second, spare, foreign] = ['first', 'second', 'spare', 'foreign'].map(rack.host);
  const entries = () => rack.entries(['first', 'second', 'spare']);
  let cluster;

  function start(args, somebody = user) {
    const [running, began] = [somebody.start(args), Date.now()];
    printed.push(running.result);
    onTestFailed(() => console.log(`== slipway ${args.join(' ')}\n${running.result.stderr.slice(-6000)}`));
    running.ended.then(({ code }) =>
      console.log(`slipway ${args[0]}: exit ${code} after ${(Date.now() - began) / 1000} s`),
    );
    return running;
  }
  async function succeed({ ended }) {
    const result = await ended;
    expect(result.code).toBe(0);
    return result;
  }
  const slipway = (...args) => succeed(start([...args, ...select]));
  const create = (flags, hosts = entries()) => start(['create', 'cluster', ...configure(hosts), ...flags]);

  async function expectNodes(...hosts) {
    const isReady = ({ conditions }) => conditions.some(({ type, status }) => type === 'Ready' && status === 'True');
    const { items } = await cluster.get('nodes');
    const nodes = items.map(({ metadata, status }) => [metadata.name, isReady(status), status.addresses[0].address]);
    expect(nodes).toEqual(hosts.map(({ name, address }) => [name, true, address]));
    for (const host of hosts) expect(host).toMatchObject({ override: undefined, media: undefined });
  }

  return {
    ...{ start, succeed, create, slipway, expectNodes },

    /** The first host gets a wrong password, and the BMC of `broken` is unplugged. */
    async expectRefusal(broken, flags = []) {
      const hosts = entries();
      hosts[0].bmc.password = wrongPassword;
      broken.bmc.unplug();
      const { code, stderr } = await create(['--yes', ...flags], hosts).ended;
      await broken.bmc.plugIn();
      expect(stderr).toMatch(/The BMC of first .* refused .*password/);
      expect(stderr).toMatch(new RegExp(`The BMC of ${broken.name} .* does not answer`));
      expect([code, rack.writes()]).toEqual([4, []]);
    },

    async expectQuestion() {
      const { code, stderr } = await create([]).ended;
      for (const { name, mac } of [first, second]) expect(stderr).toContain(`${name} (MAC ${mac}, `);
      expect(stderr).not.toContain(spare.mac);
      expect([code, rack.writes()]).toEqual([2, []]);
    },

    /** `meanwhile(running)` is what a person does during the create. */
    createAndScale(meanwhile = () => {}) {
      test('makes a cluster that passes its checks', lengthy, async () => {
        const running = create(['--yes', '--timeout', '5m', '-o', 'json']);
        await meanwhile(running);
        cluster = user.cluster(JSON.parse((await succeed(running)).stdout));
        await expectNodes(first, second);
        expect(await first.machine.addresses()).toContain(virtualAddress);
        expect([first.installs, second.installs, spare.history]).toEqual([1, 1, []]);
        await slipway('check');
      });

      test('scales onto the spare once that is agreed, and releases it again', lengthy, async () => {
        const scale = (count) => ['scale', '--pool', 'worker', '--count', count];
        const { code, stderr } = await start([...scale('2'), ...select]).ended;
        expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining(spare.mac) });
        expect(spare.history).toEqual([]);
        await slipway(...scale('2'), '--yes', '--timeout', '4m');
        await expectNodes(first, second, spare);
        await slipway(...scale('1'), '--yes');
        await expectNodes(first, second);
        expect(spare.isOn).toBe(false);
      });
    },

    /** Call it before the cluster's folder goes. */
    expectNoPasswordShown() {
      const logs = readdirSync(cluster.dir, { recursive: true }).filter((name) => /journal|\.log$|metadata/.test(name));
      const all = [
        ...printed.flatMap(({ stdout, stderr }) => [stdout, stderr]),
        ...logs.map((name) => readFileSync(join(cluster.dir, name), 'utf8')),
        ...[first, second, spare].map(({ bootDocument }) => bootDocument.userData),
      ].join('\n');
      const passwords = [wrongPassword, ...rack.hosts.flatMap(({ bmc }) => bmc?.password ?? [])];
      expect(passwords.filter((password) => all.includes(password))).toEqual([]);
    },

    expectForeignUntouched() {
      expect(foreign).toMatchObject({ isOn: true, installs: 0, disks: [oldDisk] });
      expect(rack.writes().filter((line) => line.startsWith('foreign'))).toEqual([]);
    },
  };
}
