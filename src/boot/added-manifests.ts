import { quietTask } from '../base/events.ts';
import type { JsonObject } from '../base/json.ts';
import { someOf } from '../base/words.ts';
import { Applier } from '../kube/apply.ts';
import type { KubeClient } from '../kube/client.ts';
import { nameOf, textAt } from '../kube/objects.ts';

/** The user's own objects. One may need a webhook or a kind that only a workload brings, so none is waited for. */
export class AddedManifests {
  constructor(private rest: JsonObject[]) {}

  /** Offers the API each of them once. Gives a message that names those it has yet to take, or ''. Fails if it refuses one. */
  async offer(client: KubeClient): Promise<string> {
    const applier = new Applier(client);
    for (const object of this.rest) {
      const stop = new AbortController();
      try {
        // The applier reports progress only when it begins to wait.
        await applier.applyAll([object], { ...quietTask(stop.signal), progress: () => stop.abort() });
        this.rest = this.rest.filter((other) => other !== object);
      } catch (error) {
        if (!stop.signal.aborted) throw error;
      }
    }
    const names = this.rest.map((object) => `${textAt(object, 'kind')} ${nameOf(object)}`);
    return names.length > 0 ? `waiting for the API to take ${someOf(names)}` : '';
  }
}
