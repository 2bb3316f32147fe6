import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startLab } from '../support/lab.ts';
import { checkout, patiently } from '../support/user.ts';

test('hosts are checked beside those that the cluster has, rebooted and forgotten', async () => {
  const lab = await startLab();
  onTestFinished(lab.stop);
  const [one] = await Promise.all([lab.add('one'), lab.add('two')]);
  const program = ['run-bundled.sh', 'given-hosts.ts'].map((name) => join(checkout, 'test/support', name));
  // A lab's machine only ends when it is told to reboot.
  async function standInForFirmware() {
    await expect.poll(() => one.isRunning(), patiently).toBe(false);
    await one.reboot();
  }
  await Promise.all([lab.operator.run([...program, join(lab.shared, 'provider')]), standInForFirmware()]);
});
