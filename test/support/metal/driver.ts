// What either driver of BMCs must do.
import { expect, test } from 'vitest';
import { quietTask } from '../../../src/base/events.ts';
import { settingsFrom } from '../../../src/base/settings.ts';
import { openBmc } from '../../../src/providers/baremetal/bmc/open.ts';
import { Switch } from '../../../src/providers/baremetal/bmc/power.ts';
import { bmcEndpoint } from '../../../src/spec/bmc-address.ts';

const limits = { switchMs: 5000, shutdownMs: 30, pressAgainMs: 1000, pollMs: 10 };

/** `changes` are to the BMC's settings. */
export function driverOf(rack, name, changes = {}, env = rack.env) {
  const bmc = { ...rack.entries([name])[0].bmc, ...changes };
  const around = { settings: settingsFrom(env), trustBundle: undefined };
  return openBmc(name, { ...bmc, endpoint: bmcEndpoint(bmc.address) }, around, quietTask());
}

/** The host must be one that boots by PXE, and `neverBoots`. */
export function driverTests(rack, name) {
  const [host, task] = [rack.host(name), quietTask()];

  test('switches the power, and cuts it when the system ignores the button', async () => {
    const power = new Switch(name, await driverOf(rack, name), limits);
    await power.on(task);
    await power.on(task);
    await power.shutDown(task);
    expect(host.history.filter((event) => /^(power|shut)/.test(event))).toEqual(['power on', 'shut down', 'power off']);
  });

  test('sets one boot from the network, and takes it back once', async () => {
    const bmc = await driverOf(rack, name);
    await bmc.bootOnce({ isoUrl: undefined, isUefi: true }, task);
    expect(host.override).toMatchObject({ target: 'pxe', isOnce: true });
    await bmc.bootNormally(task);
    expect(host.override).toBeUndefined();
    const writes = rack.writes();
    await bmc.bootNormally(task);
    expect(rack.writes()).toEqual(writes);
  });

  test('names a wrong password, and logs no password', async () => {
    const logged = [];
    const check = async (changes) =>
      (await driverOf(rack, name, changes)).check({ ...task, debug: (line) => logged.push(line) });
    await expect(check({ password: 'not-the-one' })).rejects.toMatchObject({
      code: 'bmc-login-refused',
      message: expect.stringMatching(new RegExp(`^The BMC of ${name} .* refused .*password`)),
    });
    await check();
    expect(logged).not.toEqual([]);
    for (const password of ['not-the-one', host.bmc.password]) expect(logged.join('\n')).not.toContain(password);
  });
}
