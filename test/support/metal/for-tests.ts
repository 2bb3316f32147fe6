import { forTests } from '../cloud/for-tests.ts';
import { startRackOnSite } from './on-site.ts';

export const rackForTests = async (options) => forTests(await startRackOnSite(options));
