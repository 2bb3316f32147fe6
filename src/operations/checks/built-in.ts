import { randomUUID } from 'node:crypto';
import { SlipwayError } from '../../base/errors.ts';
import { textAt } from '../../kube/objects.ts';
import type { Workbench } from './workbench.ts';

export interface Check {
  name: string;
  title: string;
  /** Says what it showed, or throws. */
  run(bench: Workbench): Promise<string>;
}

function expectSame(what: string, found: string, expected: string): void {
  if (found !== expected) throw new SlipwayError('check-failed', `${what} was "${found}", not "${expected}".`);
}

const api: Check = {
  name: 'api',
  title: 'Write to the API and read it back',
  async run(bench): Promise<string> {
    const token = randomUUID();
    await bench.create('configmaps', { metadata: { name: 'written' }, data: { token } });
    expectSame('What was read back', textAt(await bench.get('configmaps/written'), 'data', 'token'), token);
    return 'A ConfigMap was written and read back.';
  },
};

const fetchScript =
  'for try in $(seq 15); do timeout 2 wget -qO- "$1" 2>/data/error && exit; sleep 0.5; done; cat /data/error; echo "no page from $1"; exit 1';

const service: Check = {
  name: 'service',
  title: "Fetch a page by its Service's name from every node",
  async run(bench): Promise<string> {
    const token = randomUUID();
    const node = bench.nodes.at(-1);
    await bench.create('services', {
      metadata: { name: 'web' },
      spec: { selector: { 'slipway/check': 'web' }, ports: [{ port: 80, targetPort: 8080 }] },
    });
    await bench.startPod({
      name: 'web',
      node,
      script: 'echo "$1" >/data/index.html; exec httpd -f -p 8080 -h /data',
      args: [token],
    });
    await Promise.all(
      bench.nodes.map(async (from, index) => {
        const page = await bench.runPod({
          name: `fetch-${index}`,
          node: from,
          script: fetchScript,
          args: [`http://web.${bench.namespace}.svc`],
        });
        expectSame(`The page fetched on ${from}`, page, token);
      }),
    );
    return `A pod on ${bench.nodes.length === 1 ? 'the node' : `each of ${bench.nodes.length} nodes`} fetched a page from ${node} by DNS name.`;
  },
};

const volume: Check = {
  name: 'volume',
  title: 'Keep data in a volume from one pod to the next',
  async run(bench): Promise<string> {
    const token = randomUUID();
    await bench.create('persistentvolumeclaims', {
      metadata: { name: 'kept' },
      spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Mi' } } },
    });
    await bench.runPod({ name: 'write', claim: 'kept', script: 'echo "$1" >/data/token', args: [token] });
    expectSame(
      "The volume's data",
      await bench.runPod({ name: 'read', claim: 'kept', script: 'cat /data/token' }),
      token,
    );
    return 'A second pod read what the first wrote to a volume of the default class.';
  },
};

export const builtInChecks: readonly Check[] = [api, service, volume];
