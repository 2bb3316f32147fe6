import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseDuration } from '../../src/cli/options.ts';

test('the parts of a duration add up', () => {
  const property = fc.property(fc.nat(99), fc.nat(99), fc.nat(99), fc.integer({ min: 1, max: 999 }), (h, m, s, ms) => {
    expect(parseDuration(`${h}h${m}m${s}s${ms}ms`)).toBe(((h * 60 + m) * 60 + s) * 1000 + ms);
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

test('fractions count, and a bare number is seconds', () => {
  expect(['1.5h', '90', '0.5'].map(parseDuration)).toEqual([5_400_000, 90_000, 500]);
});

test.each(['', '0', '0m0s', '-5s', '5d', '1m30', '1.2.3', 'm', '5 s', '5s ', '1e3'])('%j is refused', (text) => {
  expect(() => parseDuration(text)).toThrow('Give a duration above zero');
});
