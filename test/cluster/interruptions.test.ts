import { expect, test } from 'vitest';
import { interruptedLives } from '../support/interruptions/lives.ts';

const lives = interruptedLives({ seed: 7, mostKillsInARow: 1 });

test('commands that are killed at random moments finish when they are run again, and lose nothing', async () => {
  await lives.abandoned();
  await lives.whole([['save'], ['renew']]);
  expect(lives.killer.total()).toBeGreaterThan(0);
});
