import { describe } from 'vitest';
import { endToEndSuite } from '../cluster/suites/end-to-end.ts';
import { sharedTestHost } from '../support/test-host.ts';
import { newUser } from '../support/user.ts';

const host = await sharedTestHost();

describe('on docker', () => endToEndSuite(newUser({ host, provider: 'docker' })));
