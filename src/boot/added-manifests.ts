import { quietTask } from '../base/events.ts';
import type { JsonObject } from '../base/json.ts';
import { someOf } from '../base/wait.ts';
import { Applier } from '../kube/apply.ts';
import type { KubeClient } from '../kube/client.ts';
import { nameOf, textAt } from '../kube/objects.ts';

/** The user's own objects. One may need a webhook or a kind that only a workload brings, so none is waited for. */
export class AddedManifests {
  constructor(private rest: JsonObject[]) {}

  /** Those that the API has yet to take, in words. */
  get waiting(): string | undefined {
    return someOf(this.rest.map((object) => `${textAt(object, 'kind')} ${nameOf(object)}`)) || undefined;
  }

  /** Offers the API each of them once. Fails if it refuses one for good. */
  async offer(client: KubeClient): Promise<void> {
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
  }
}
