import { pluginsOf } from '../../assets/addons/device-plugins.ts';
import { SlipwayError } from '../../base/errors.ts';
import type { Json, JsonObject } from '../../base/json.ts';
import { Pending } from '../../base/wait.ts';
import { someOf } from '../../base/words.ts';
import { type Component, type Expected, readComponents, type WantedNodes } from '../../kube/components.ts';
import { selfScalingPools } from '../../spec/cloud.ts';
import { nodesOf, type Role } from '../../spec/nodes.ts';
import { machineOrigin, waitMinutesOf } from '../../spec/providers.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import { deviceFaults } from '../devices/offers.ts';
import { bootstrapState, isBootstrapped, unappliedIn } from './bootstrap.ts';
import { durationText } from './patience.ts';
import type { Watcher } from './watcher.ts';

export interface ComponentReport {
  name: string;
  /** `unstable` is available now, but has failed or restarted too lately. */
  state: 'available' | 'unstable' | 'unavailable';
  condition: string;
}

export interface InstallOptions {
  /** For all to be available. A spell of that which has begun may run its course. */
  timeoutMs?: number | undefined;
  stableMs?: number | undefined;
  /** Gets each component's condition when the time is up. */
  onFailure?: ((components: ComponentReport[]) => void) | undefined;
}

export interface Installed {
  /** All that was to be applied. */
  manifests(): Promise<JsonObject[]>;
  hasPodNetwork: boolean;
}

/** Waits until every component is available, and has stayed so. */
export function waitForInstall(
  watcher: Watcher,
  installed: Installed,
  options: InstallOptions,
): Promise<ComponentReport[]> {
  const { cluster } = watcher;
  const { timeoutMs = waitMinutesOf(cluster.record.spec).install * 60_000, stableMs = 30_000 } = options;
  const history = new History(stableMs);
  let read: { manifests: JsonObject[]; isFinal: boolean } | undefined;
  const deadline = Date.now() + timeoutMs;
  return watcher.until<ComponentReport[]>({
    id: 'wait/install',
    what: 'the install to complete',
    failure: 'install',
    limitMs: timeoutMs,
    async probe({ bootstrap, nodes, client, signal }) {
      const available = isBootstrapped(watcher, bootstrap) && !unappliedIn(bootstrap);
      const condition = available ? 'complete' : `waiting for ${bootstrapState(bootstrap)}`;
      // A create beside this wait may write more of them until bootstrap is complete.
      if (read?.isFinal !== available) read = { manifests: await installed.manifests(), isFinal: available };
      const expected = { ...wantedNodes(cluster.record.spec), ...installed, manifests: read.manifests };
      history.see([
        { name: 'api', available: true, condition: 'answers', incarnation: '' },
        { name: 'bootstrap', available, condition, incarnation: '' },
        ...(await readComponents(client, nodes, expected, signal)),
        ...(pluginsOf(cluster.record.spec).length > 0 ? [devicesComponent(nodes)] : []),
      ]);
      if (history.isStable) return history.report();
      const lacking = history.report().filter(({ state }) => state === 'unavailable');
      const [first, ...others] = lacking.map(({ name, condition }, index) => (index ? name : `${name} (${condition})`));
      if (first) return new Pending(others.length > 0 ? `${first}, ${someOf(others)}` : first);
      const again = history.culprit ? `, as ${history.culprit} did not` : '';
      return new Pending(`every component to stay available for ${durationText(stableMs)}${again}`);
    },
    onError: ({ reason }) => history.seeNoApi(reason),
    isEnding: () => history.goodSince !== undefined && history.goodSince <= deadline,
    onTimeout(state) {
      if (history.report().length === 0) history.seeNoApi(`waiting for ${state}`);
      options.onFailure?.(history.report());
      throw failure(history, timeoutMs, cluster.record.name);
    },
  });
}

function devicesComponent(nodes: Json[]): Component {
  const [fault] = deviceFaults(nodes);
  return { name: 'devices', available: !fault, condition: fault ?? 'offered', incarnation: '' };
}

function wantedNodes(spec: ClusterSpec): Pick<Expected, 'controlPlanes' | 'workers'> {
  const of = (role: Role): WantedNodes => {
    const names = nodesOf(spec).flatMap((node) => (node.role === role ? [node.name] : []));
    const areNamed =
      machineOrigin(spec) !== 'self-booting' && (role !== 'worker' || selfScalingPools(spec).length === 0);
    return { count: names.length, names: areNamed ? names : undefined };
  };
  return { controlPlanes: of('control-plane'), workers: of('worker') };
}

/** How the components have fared from one look to the next. */
class History {
  /** Since when all have been available, with no restart. */
  goodSince: number | undefined;
  wasEverGood = false;
  /** Which one last ended such a spell. */
  culprit: string | undefined;
  private latest: Component[] = [];
  /** When each last failed or restarted, having been available. */
  private readonly upsets = new Map<string, number>();

  constructor(readonly stableMs: number) {}

  get isStable(): boolean {
    return this.goodSince !== undefined && Date.now() - this.goodSince >= this.stableMs;
  }

  see(components: Component[]): void {
    const now = Date.now();
    for (const { name, available, incarnation } of components) {
      const before = this.latest.find((other) => other.name === name);
      if (!before?.available || (available && incarnation === before.incarnation)) continue;
      if (this.goodSince !== undefined) this.culprit = name;
      this.upsets.set(name, now);
      this.goodSince = undefined;
    }
    this.latest = components;
    this.goodSince = components.every(({ available }) => available) ? (this.goodSince ?? now) : undefined;
    this.wasEverGood ||= this.goodSince !== undefined;
  }

  /** The others keep the condition in which they were last seen. */
  seeNoApi(reason: string): void {
    this.see([{ name: 'api', available: false, condition: reason, incarnation: '' }, ...this.latest.slice(1)]);
  }

  report(): ComponentReport[] {
    return this.latest.map(({ name, available, condition }) => {
      const isShaky = !this.isStable && this.isRecent(this.upsets.get(name) ?? 0);
      return { name, state: available ? (isShaky ? 'unstable' : 'available') : 'unavailable', condition };
    });
  }

  private isRecent(time: number): boolean {
    return Date.now() - time < this.stableMs;
  }
}

function failure(history: History, timeoutMs: number, cluster: string): SlipwayError {
  const rows = [{ name: 'COMPONENT', state: 'STATE', condition: 'CONDITION' }, ...history.report()];
  const width = Math.max(...rows.map(({ name }) => name.length));
  const table = rows.map(
    ({ name, state, condition }) =>
      `\n  ${name.padEnd(width)}   ${state.padEnd(11)}   ${condition.replace(/\s+/g, ' ')}`,
  );
  const [code, kind, lack] = history.wasEverGood
    ? (['cluster-unstable', 'unstable', `did not all stay available for ${durationText(history.stableMs)}`] as const)
    : (['install-incomplete', 'install', 'were never all available'] as const);
  return new SlipwayError(
    code,
    `Timed out after ${durationText(timeoutMs)}: the components ${lack}.${table.join('')}`,
    {
      kind,
      hint: `"slipway wait-for install-complete --name ${cluster}" waits again; --timeout gives it longer.`,
    },
  );
}
