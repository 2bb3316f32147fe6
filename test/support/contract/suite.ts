// What every provider must do, whatever its machines are. Each command is a process of its own, so a kill is a real one.
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { cloudCommands } from './cloud-commands.ts';

const sorted = async (list) => [...(await list)].sort();

/**
 * The `adapter` stands for one provider and its world. Any function of it may be async.
 *
 * - `start()` gives `{ config, env }`: a config without `apiVersion` and `kind`, and all the variables that slipway gets.
 *   `stop()` ends it. What exists after `start` is somebody else's, and must be the same after every delete.
 * - `inventory()`: a line for each thing that exists, such as `subnet demo-a`, without IDs or times. A duplicate is a line twice.
 * - `writes()`: a list that grows with each call that changes something.
 * - `nextWrite()` settles when the next such call has taken effect. Every `killEvery`th (default 1) is followed by a kill.
 * - `drifts`: by title, a function that changes or deletes something by hand and gives the name that a plan must show.
 *
 * Where there is an API:
 * - `throttle(isOn)` and `injected()`, how many requests it has spoilt so far.
 * - `lag(isOn)` has what is made show or finish late.
 * - `shrinkPages(isOn)`, and `laterPages()`, how many pages after a first one have been asked for.
 * - `enforce(policy, without)` puts only the generated policy in force, less the action `without`. It holds for the whole
 *   suite. `refusals()` lists the calls that were refused for it, and each of `essentialActions` is taken away in turn.
 *   `actionsOf(policy)` lists the actions of a policy in a format of its own.
 *
 * A cloud's machines stay records: its commands go as far as the provider's, and log in nowhere. For real machines the
 * adapter has `commands`, and in place of `nextWrite` a list of `killPoints`, each a pattern for standard error.
 */
export function providerContract(title, adapter) {
  describe(`the contract, on ${title}`, { timeout: 1_200_000 }, () => {
    let commands;
    let before;
    let whole;
    let policy;
    let hasFailed = false;

    beforeAll(async () => {
      const site = await adapter.start();
      commands = await (adapter.commands ?? cloudCommands)(site);
      before = await sorted(adapter.inventory());
      if (!adapter.enforce) return;
      policy = await run('policy');
      await adapter.enforce(policy);
    });
    afterAll(async () => {
      await commands?.stop?.();
      await adapter.stop?.();
    });
    // Each goes on from the one before.
    beforeEach(({ skip, onTestFailed }) => {
      if (hasFailed) skip();
      onTestFailed(() => {
        hasFailed = true;
      });
    });

    async function run(verb) {
      const { code, stdout, stderr } = await commands.start(verb).ended;
      if (code !== 0) throw new Error(`${verb} exited ${code}:\n${stderr}`);
      return JSON.parse(stdout);
    }
    const planned = async () => (await run('plan')).changes;
    const expectWhole = async () => expect(await sorted(adapter.inventory())).toEqual(whole);
    const expectGone = async () => expect(await sorted(adapter.inventory())).toEqual(before);

    async function expectNoChange() {
      const writes = [...(await adapter.writes())];
      expect(await planned()).toEqual([]);
      expect((await run('apply')).changes).toEqual([]);
      expect(await adapter.writes()).toEqual(writes);
    }

    /** Runs it again and again until it ends by itself, and gives how often it was killed. */
    async function inPieces(verb) {
      for (let kills = 0; ; kills++) {
        const running = commands.start(verb);
        moment(running, verb, kills).then(() => running.kill());
        const { code, stderr } = await running.ended;
        if (code === 0) return kills;
        if (!running.wasKilled) throw new Error(`After ${kills} kills, ${verb} exited ${code}:\n${stderr}`);
      }
    }

    async function moment({ child, result }, verb, kills) {
      if (adapter.nextWrite) {
        for (let writes = 0; writes < (adapter.killEvery ?? 1); writes++) await adapter.nextWrite();
        return;
      }
      const point = adapter.killPoints[verb][kills];
      await new Promise((resolve) => child.stderr.on('data', () => point?.test(result.stderr) && resolve()));
    }

    async function under(conditions, work) {
      for (const condition of conditions) await adapter[condition]?.(true);
      await work();
      for (const condition of conditions) await adapter[condition]?.(false);
    }

    test('a plan changes nothing, and an apply makes what it lists', async () => {
      const changes = await planned();
      expect(changes.filter(({ action }) => action !== 'create')).toEqual([]);
      expect(changes.map(({ type }) => type)).toContain('machine');
      await expectGone();
      await run('apply');
      whole = await sorted(adapter.inventory());
      expect(whole.length).toBeGreaterThan(before.length);
    });

    test('a second apply changes nothing', expectNoChange);

    test.each(Object.keys(adapter.drifts))('drift is reported and mended: %s', async (which) => {
      const name = await adapter.drifts[which]();
      const drifted = await sorted(adapter.inventory());
      expect((await planned()).map((change) => change.name)).toContain(name);
      expect(await sorted(adapter.inventory())).toEqual(drifted);
      await run('apply');
      expect(await planned()).toEqual([]);
      await expectWhole();
    });

    test.runIf(adapter.shrinkPages)(
      'lists of several pages are read whole, also by a delete from metadata.json alone',
      () =>
        under(['shrinkPages'], async () => {
          const pages = await adapter.laterPages();
          await expectNoChange();
          expect(await adapter.laterPages()).toBeGreaterThan(pages);
          expect(await run('delete-from-metadata')).toEqual({ deleted: true });
          await expectGone();
        }),
    );

    test.skipIf(adapter.shrinkPages)('a delete leaves what there was', async () => {
      await run('delete');
      await expectGone();
    });

    test('an apply that is killed again and again makes nothing twice', () =>
      under(['lag'], async () => {
        expect(await inPieces('apply')).toBeGreaterThan(1);
        await expectWhole();
        await expectNoChange();
      }));

    test('a delete that is killed leaves nothing once it is run again', async () => {
      expect(await inPieces('delete')).toBeGreaterThan(0);
      await expectGone();
    });

    test.runIf(adapter.throttle)('throttling, failures and late consistency are survived', () =>
      under(['throttle', 'lag'], async () => {
        const spoilt = await adapter.injected();
        await run('apply');
        await expectWhole();
        await run('delete');
        await expectGone();
        expect((await adapter.injected()) - spoilt).toBeGreaterThan(5);
      }),
    );

    describe.runIf(adapter.enforce)('the generated policy', () => {
      test('has allowed all of that, with no wildcard action', async () => {
        expect(await adapter.refusals()).toEqual([]);
        const actions =
          adapter.actionsOf?.(policy) ??
          policy.Actions ??
          policy.includedPermissions ??
          policy.Statement.flatMap(({ Action }) => Action);
        expect(actions.filter((action) => action.includes('*'))).toEqual([]);
      });

      test.each(adapter.essentialActions ?? [])('without %s, the failure names it', async (action) => {
        await adapter.enforce(policy, action);
        const { code, stderr } = await commands.start('apply').ended;
        expect({ code, stderr }).toEqual({ code: 4, stderr: expect.stringContaining(action) });
        await adapter.enforce(policy);
        await run('delete');
        await expectGone();
      });
    });
  });
}
