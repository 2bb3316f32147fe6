import { randomUUID } from 'node:crypto';
import { waitFor } from '../../base/wait.ts';
import { nameOf, textAt } from '../../kube/objects.ts';
import { claimFor } from './claim.ts';
import { type Program, webService } from './pods.ts';
import { type Check, checkFailed, type Workbench } from './workbench.ts';

/** A check of a cluster that is not being changed has nothing to span, so it only verifies. */
export type TitledCheck = Check & { title: string };

function expectSame(what: string, found: string, expected: string): void {
  if (found !== expected) throw checkFailed(`${what} was "${found}", not "${expected}".`);
}

async function outputOf(bench: Workbench, name: string, program: Program & { node?: string }): Promise<string> {
  const pod = await bench.runPod(name, program, 'succeeded');
  return waitFor(bench.task, () => bench.lastLine(pod));
}

const api: TitledCheck = {
  name: 'api',
  title: 'Write to the API and read it back',
  async verify(bench): Promise<void> {
    const token = randomUUID();
    await bench.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'written' }, data: { token } });
    const read = await bench.get(bench.pathOf('configmaps/written'));
    expectSame('What was read back', textAt(read, 'data', 'token'), token);
    bench.note('A ConfigMap was written and read back.');
  },
};

const fetchScript =
  'end=$(($(date +%s) + $2)); while [ "$(date +%s)" -le $end ]; do timeout 2 wget -qO- "$1" 2>/data/error && exit; sleep 0.5; done; cat /data/error; echo "no page from $1"; exit 1';

const fetchPatienceMs = 30_000;

const service = (backOffMs: number): TitledCheck => ({
  name: 'service',
  title: "Fetch a page by its Service's name from every node",
  async verify(bench): Promise<void> {
    const token = randomUUID();
    const nodes = bench.site.nodes.map(nameOf);
    const node = nodes.at(-1);
    const script = 'echo "$1" >/data/index.html; exec httpd -f -p 8080 -h /data';
    await bench.apply(webService);
    await bench.runPod('web', { node, script, args: [token] }, 'ready');
    const args = [`http://web.${bench.namespace}.svc`, String(Math.ceil((fetchPatienceMs + backOffMs) / 1000))];
    await Promise.all(
      nodes.map(async (from, index) => {
        const fetch = { node: from, script: fetchScript, args };
        expectSame(`The page fetched on ${from}`, await outputOf(bench, `fetch-${index}`, fetch), token);
      }),
    );
    const where = nodes.length === 1 ? 'the node' : `each of ${nodes.length} nodes`;
    bench.note(`A pod on ${where} fetched a page from ${node} by DNS name.`);
  },
});

const volume: TitledCheck = {
  name: 'volume',
  title: 'Keep data in a volume from one pod to the next',
  async verify(bench): Promise<void> {
    const token = randomUUID();
    const { claim, kind } = await claimFor(bench);
    await bench.apply(claim);
    await bench.runPod('write', { claim: 'kept', script: 'echo "$1" >/data/token', args: [token] }, 'succeeded');
    expectSame("The volume's data", await outputOf(bench, 'read', { claim: 'kept', script: 'cat /data/token' }), token);
    bench.note(`A second pod read what the first wrote to a volume of ${kind}.`);
  },
};

/** `backOffMs` is how long kube-proxy and CoreDNS may still take to hear of a new Service. */
export const checksAtRest = (backOffMs: number): TitledCheck[] => [api, service(backOffMs), volume];
