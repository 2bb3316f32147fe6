import { forTests } from '../cloud/for-tests.ts';
import { startCloud } from './cloud.ts';

export const cloudForTests = async (options) => forTests(await startCloud(options));
