import { afterAll, beforeEach, onTestFailed } from 'vitest';
import { startCloud } from './cloud.ts';

/** A cloud for one file's tests, each of which goes on from the last. The first that fails prints the evidence. */
export async function cloudForTests(options) {
  const cloud = await startCloud(options);
  let hasFailed = false;
  afterAll(cloud.stop);
  beforeEach(({ skip }) => {
    skip(hasFailed, 'an earlier test failed');
    onTestFailed(async () => {
      hasFailed = true;
      console.log(await cloud.evidence());
    });
  });
  return cloud;
}
