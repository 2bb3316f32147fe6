import { planFaults } from '../cloud/faults.ts';

/**
 * A fault may have `method` (a name or a pattern, as in `calls`), `times`, `afterEffect`, `signIn`, and one of: `status`
 * (503, as vCenter's proxy gives when it is too busy), `hangUp`, and `taskFault`, the name of a fault that a task ends with.
 */
export const openFaults = () =>
  planFaults({
    matches: ({ method, taskFault }, call) =>
      (!taskFault || call.method.endsWith('_Task')) &&
      (method instanceof RegExp ? method.test(call.method) : !method || method === call.method),
    complete: (fault) => ({ status: 503, ...fault }),
    weather: [{}, { hangUp: true }, { afterEffect: true }, { hangUp: true, afterEffect: true }],
  });
