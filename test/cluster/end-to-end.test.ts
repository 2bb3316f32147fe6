import { describe } from 'vitest';
import { sharedTestHost } from '../support/test-host.ts';
import { newUser } from '../support/user.ts';
import { endToEndSuite } from './suites/end-to-end.ts';

const host = await sharedTestHost();

describe('on embedded', () => endToEndSuite(newUser()));
describe('on podman', () => endToEndSuite(newUser({ host, provider: 'podman' })));
