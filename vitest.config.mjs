import { defineConfig } from 'vitest/config';

// Node.js 20 has no `await using`.
const language = { oxc: { target: 'node20' } };
// Clusters take all of a small machine, so their files run one at a time, after the unit tests.
const withClusters = {
  fileParallelism: false,
  testTimeout: 300_000,
  hookTimeout: 360_000,
  sequence: { groupOrder: 1 },
};

export default defineConfig({
  test: {
    projects: [
      {
        ...language,
        test: { name: 'unit', include: ['test/unit/*.test.ts'], testTimeout: 60_000, maxWorkers: '100%' },
      },
      { ...language, test: { name: 'cluster', include: ['test/cluster/*.test.ts'], ...withClusters } },
      { ...language, test: { name: 'long', include: ['test/long/*.test.ts'], ...withClusters } },
    ],
  },
});
