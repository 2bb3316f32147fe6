import { isIPv6 } from 'node:net';
import { type Json, type JsonObject, listAt } from '../../../base/json.ts';
import { readResource } from '../../../base/resources.ts';
import { Pending, waitFor } from '../../../base/wait.ts';
import { textAt, uidOf } from '../../../kube/objects.ts';
import { watchObjects } from '../../../kube/watch.ts';
import { hostAndPort } from '../../../spec/subnet.ts';
import { checkLabel, deployment, webService } from '../pods.ts';
import { type Check, checkFailed, placeOf, type Workbench } from '../workbench.ts';
import { lacksDns, lacksProxy } from './lacks.ts';
import { parseTally, summaryOf, Tallies } from './tally.ts';

interface Traffic {
  name: string;
  /** What is sent, in the plural. */
  what: string;
  /** From each probing pod. */
  perSecond: number;
  whyNot(bench: Workbench): Promise<string | undefined>;
  /** Gives the command that sends one. */
  command(bench: Workbench): Promise<string[]>;
  /** What answers, if the check brings that too: the pods named `web`. */
  servers?(bench: Workbench, replicas: number): JsonObject[];
}

/** Pods on two nodes send requests, so that one sees what happens while the other is moved. */
class TrafficCheck implements Check {
  readonly name: string;
  readonly whyNot: Traffic['whyNot'];
  private readonly tallies = new Tallies();
  private args: string[] = [];
  private replicas = 0;
  /** How many had failed before this control-plane phase. */
  private forgiven: number | undefined;

  constructor(private readonly traffic: Traffic) {
    this.name = traffic.name;
    this.whyNot = traffic.whyNot;
  }

  async setUp(bench: Workbench): Promise<void> {
    this.args = [String(1 / this.traffic.perSecond), ...(await this.traffic.command(bench))];
    await this.probe(bench);
    this.tallies.startCounting();
  }

  watch(bench: Workbench): Promise<void> {
    const keep = (pod: Json): void => this.tallies.addLastWords(pod);
    return watchObjects(() => bench.site.client, bench.pathOf('pods'), keep, bench.signal);
  }

  async enter({ phase }: Workbench): Promise<void> {
    this.forgiven = phase === 'control-plane' ? this.tallies.total.failed : undefined;
  }

  /** Waits until each probing pod has had a success since the call, so that nothing older is still under way. */
  async probe(bench: Workbench): Promise<void> {
    const firstSeen = new Map<string, number>();
    await waitFor(bench.task, async () => {
      if (this.forgiven === undefined) await this.fit(bench);
      const pods = await bench.readyPods(this.name, this.replicas);
      if (pods instanceof Pending) return pods;
      const awaited = await Promise.all(pods.map((pod) => this.hear(bench, pod, firstSeen)));
      this.judge(bench);
      return awaited.find(Boolean) ?? (this.traffic.servers && bench.readyPods('web', this.replicas));
    });
  }

  /** The change may add or remove nodes, and a budget that no node can meet would block the next drain. */
  private async fit(bench: Workbench): Promise<void> {
    const replicas = (await bench.hosts()).length > 1 ? 2 : 1;
    if (replicas === this.replicas) return;
    const template = bench.site.placement.template(this.name, {
      script: await readResource('prober.sh'),
      args: this.args,
    });
    await bench.apply(...(this.traffic.servers?.(bench, replicas) ?? []), deployment(this.name, replicas, template));
    this.replicas = replicas;
  }

  private async hear(bench: Workbench, pod: Json, firstSeen: Map<string, number>): Promise<Pending | undefined> {
    const line = await bench.lastLine(pod);
    if (line instanceof Pending) return line;
    const tally = parseTally(line);
    if (!tally) return new Pending(`the pod ${placeOf(pod)}, which says "${line}"`);
    const container = textAt(listAt(pod, 'status', 'containerStatuses')[0], 'containerID') || uidOf(pod);
    this.tallies.add(container, tally);
    if (!firstSeen.has(container)) firstSeen.set(container, tally.requests);
    if (!tally.isFailing && tally.requests !== firstSeen.get(container)) return undefined;
    const trouble = tally.isFailing ? ` (${tally.lastError})` : '';
    return new Pending(`${this.traffic.what} from ${placeOf(pod)} to succeed${trouble}`);
  }

  private judge(bench: Workbench): void {
    const { total, lastError } = this.tallies;
    const { what } = this.traffic;
    bench.note(summaryOf(what, total), total);
    const failed = total.failed - (this.forgiven ?? total.failed);
    if (failed > 0)
      throw checkFailed(`${failed} of the ${what} failed while the control plane was being changed: ${lastError}`);
  }
}

/** It serves on while kube-proxy learns that it is going. */
const webScript = `trap 'sleep 0.7; exit' TERM; echo served >/data/index.html; httpd -f -p 8080 -h /data & wait`;

export function serviceCheck(): Check {
  return new TrafficCheck({
    name: 'service',
    what: 'requests',
    perSecond: 5,
    whyNot: lacksProxy,
    // By address, so that this check and the one of DNS each fail for their own reasons.
    async command(bench): Promise<string[]> {
      const [service] = await bench.apply(webService);
      return [
        'wget',
        '-q',
        '-T',
        '5',
        '-O',
        '/dev/null',
        `http://${hostAndPort(textAt(service, 'spec', 'clusterIP'), 80)}`,
      ];
    },
    servers: ({ site }, replicas) => [
      deployment('web', replicas, site.placement.template('web', { script: webScript })),
      {
        apiVersion: 'policy/v1',
        kind: 'PodDisruptionBudget',
        metadata: { name: 'web' },
        spec: {
          maxUnavailable: 1,
          unhealthyPodEvictionPolicy: 'AlwaysAllow',
          selector: { matchLabels: { [checkLabel]: 'web' } },
        },
      },
    ],
  });
}

export function dnsCheck(): Check {
  return new TrafficCheck({
    name: 'dns',
    what: 'lookups',
    perSecond: 3,
    whyNot: lacksDns,
    async command(bench): Promise<string[]> {
      const address = textAt(await bench.get('/api/v1/namespaces/default/services/kubernetes'), 'spec', 'clusterIP');
      const { dnsDomain } = bench.site.cluster.record.spec.networking;
      return ['nslookup', `-type=${isIPv6(address) ? 'aaaa' : 'a'}`, `kubernetes.default.svc.${dnsDomain}.`];
    },
  });
}
