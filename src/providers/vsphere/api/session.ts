import { SlipwayError } from '../../../base/errors.ts';
import type { Task } from '../../../base/events.ts';
import type { Login } from '../../../spec/premises.ts';
import { type Pause, persist } from '../../cloud/graph/retry.ts';
import { SharedWork } from '../../cloud/graph/shared-work.ts';
import { faultOf, troubleOf } from './faults.ts';

/** For what may be asked twice. A change that got no answer is left to the graph, which reads before it tries again. */
export function patiently<T>(pause: Pause | undefined, task: Task, ask: () => Promise<T>): Promise<T> {
  const passing = (error: unknown): ReturnType<typeof troubleOf> =>
    (['failed', 'throttled'] as const).find((trouble) => trouble === troubleOf(error));
  return persist({ troubleOf: passing, pause }, task, ask);
}

export function wrongLogin(server: string, { user }: Login): SlipwayError {
  return new SlipwayError('sign-in-failed', `The vCenter ${server} refused the user name ${user} or its password.`, {
    kind: 'infrastructure',
    hint: 'Check them: what the config gives comes before VSPHERE_USER and VSPHERE_PASSWORD. A user name has its domain, as in name@vsphere.local. A few wrong tries lock an account for some minutes.',
  });
}

/** A session that is begun when it is first needed, and again when vCenter has ended it. */
export class Session<Key> {
  private key: Key | undefined;
  private refused: unknown;
  private readonly beginning = new SharedWork<Key>();

  constructor(private readonly begin: (task: Task) => Promise<Key>) {}

  async use<T>(task: Task, work: (key: Key) => Promise<T>): Promise<T> {
    for (let tries = 1; ; tries++) {
      const key = this.key ?? (await this.beginning.run('', task, () => this.fresh(task)));
      try {
        return await work(key);
      } catch (error) {
        if (faultOf(error) !== 'NotAuthenticated' || tries === 3) throw error;
        if (this.key === key) this.key = undefined;
      }
    }
  }

  /** The key of the session, if there is one, which the caller is to end. */
  take(): Key | undefined {
    const { key } = this;
    this.key = undefined;
    return key;
  }

  /** A wrong password is tried once, as each try counts towards locking the account. */
  private async fresh(task: Task): Promise<Key> {
    if (this.refused) throw this.refused;
    try {
      this.key = await this.begin(task);
      return this.key;
    } catch (error) {
      if (error instanceof SlipwayError && error.code === 'sign-in-failed') this.refused = error;
      throw error;
    }
  }
}
