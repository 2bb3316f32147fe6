import fc from 'fast-check';
import { expect, test } from 'vitest';
import { mergeEdits } from '../../src/assets/merge.ts';

const text = (lines) => lines.replaceAll(' ', '\n');

test.each([
  ['neighbouring lines', 'a old c', 'A old C', 'a new c', 'A new C'],
  ['lines added on either side', 'a old', 'a x old y', 'a new', 'a x new y'],
  ['a line that the user has rewritten', 'a old c', 'a mine c', 'a new c', 'a mine c'],
  ['a line that the user has deleted', 'a old c d', 'd', 'a new c d', 'd'],
  ['a rewritten line that holds what is gone', 'a old c', 'a old:1 c', 'a new c', undefined],
  ['an edit within what slipway drops', 'a b c d e', 'a b mine d e', 'a e', undefined],
])('%s', (_, base, edited, fresh, merged) => {
  expect(mergeEdits(text(base), text(edited), text(fresh))).toBe(merged && text(merged));
});

test('changes to different lines are all made', () => {
  const fates = fc.array(fc.tuple(fc.constantFrom('neither', 'user', 'slipway'), fc.nat(3)), { minLength: 1 });
  const property = fc.property(fates, (lines) => {
    const by = (...who) =>
      lines
        .flatMap(([owner, count], at) =>
          who.includes(owner) ? Array.from({ length: count }, (_, n) => `${owner}${at}-${n}`) : `line${at}`,
        )
        .concat('')
        .join('\n');
    expect(mergeEdits(by(), by('user'), by('slipway'))).toBe(by('user', 'slipway'));
  });
  fc.assert(property, { seed: 1 });
});
