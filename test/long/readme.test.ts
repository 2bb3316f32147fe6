import { expect, test } from 'vitest';
import { runAsWritten, tour, verbOf } from '../cluster/suites/readme.ts';
import { newUser } from '../support/user.ts';

const user = newUser();

// An image to load takes an engine.
test.each(tour.filter((words) => verbOf(words) !== 'load').map((words) => [words.join(' '), words]))(
  'the README has %s',
  async (_, words) => void (await runAsWritten(user, words)),
  600_000,
);

test('and it leaves no cluster', async () => {
  expect(tour.map(verbOf)).toEqual(expect.arrayContaining(['create', 'delete']));
  expect((await user.json(['get', 'clusters'])).clusters).toEqual([]);
});
