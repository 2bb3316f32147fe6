// The IPMI driver against OpenIPMI's simulator, on loopback.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { quietTask } from '../../src/base/events.ts';
import { driverOf, driverTests } from '../support/metal/driver.ts';
import { programs } from '../support/metal/programs.ts';
import { startRack } from '../support/metal/rack.ts';

const rack = await startRack({ hosts: [{ name: 'ipmi', bmc: 'ipmi', neverBoots: true }] });
afterAll(rack.stop);
const task = quietTask();
/** With the ipmitool of slipway's cache, unless this machine has its own. */
const check = async (changes) => (await driverOf(rack, 'ipmi', changes, {})).check(task);

driverTests(rack, 'ipmi');

test("the password is not among ipmitool's arguments, and cipher suite 17 is given up after one try", async () => {
  const folder = mkdtempSync(join(tmpdir(), 'slipway-ipmitool-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const noting = '#!/bin/sh\necho "$*" >>"$0.calls"\nexec "$REAL" "$@"\n';
  writeFileSync(join(folder, 'ipmitool'), noting, { mode: 0o755 });
  const bmc = await driverOf(rack, 'ipmi', {}, { PATH: `${folder}:/usr/bin`, REAL: join(programs, 'ipmitool') });
  await bmc.power(task);
  await bmc.power(task);
  const calls = readFileSync(join(folder, 'ipmitool.calls'), 'utf8');
  expect(calls.match(/-C \d+/g)).toEqual(['-C 17', '-C 3', '-C 3']);
  expect(calls).not.toContain(rack.host('ipmi').bmc.password);
});

test('a wrong password, an unknown user, a password that is too long, and silence are each named', async () => {
  await check();
  await expect(check({ password: 'not-the-one' })).rejects.toThrow(/refused the password of operator/);
  await expect(check({ username: 'nobody' })).rejects.toThrow(/knows no user nobody/);
  await expect(check({ password: 'x'.repeat(21) })).rejects.toThrow(/at most 20 bytes/);
  rack.host('ipmi').bmc.unplug();
  await expect(check()).rejects.toMatchObject({ code: 'bmc-unreachable' });
});
