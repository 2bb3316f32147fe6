// `npm run test:interruptions`. KILLS is the least number of kills, and SEED decides their moments.
import { expect, test } from 'vitest';
import { interruptedLives } from '../support/interruptions/lives.ts';

const { KILLS = 20, SEED = 1, PACE = 1, CONTROL_PLANES = 1 } = process.env;
const lives = interruptedLives({
  seed: Number(SEED),
  mostKillsInARow: 8,
  pace: Number(PACE),
  controlPlanes: Number(CONTROL_PLANES),
});
const episodes = [['apply'], ['upgrade'], ['save', 'restore'], ['renew'], ['replaceAuthorities']];

test(`${KILLS} kills lose nothing, with seed ${SEED}`, { timeout: Number(KILLS) * 120_000 }, async () => {
  const wantsMore = () => lives.killer.total() < Number(KILLS);
  while (wantsMore()) {
    await lives.whole(episodes);
    for (let left = 4; left > 0 && wantsMore(); left--) await lives.abandoned();
  }
  console.log(lives.killer.kills);
  expect(Object.keys(lives.killer.kills)).toEqual(expect.arrayContaining(['create', 'apply', 'upgrade']));
});
