// A client that keeps writing to a cluster, and remembers what the API has acknowledged.
import { readFileSync } from 'node:fs';
import { request } from 'node:https';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse } from 'yaml';

const configMaps = '/api/v1/namespaces/default/configmaps';

/** The kubeconfig is read for each call, as a rotation changes it. */
function call(dir, method, path, body) {
  const { clusters, users } = parse(readFileSync(join(dir, 'auth/kubeconfig'), 'utf8'));
  const [{ cluster }, { user }] = [clusters[0], users[0]];
  const options = {
    method,
    agent: false,
    signal: AbortSignal.timeout(5000),
    headers: { 'content-type': 'application/json' },
    ca: atob(cluster['certificate-authority-data']),
    cert: atob(user['client-certificate-data']),
    key: atob(user['client-key-data']),
  };
  return new Promise((resolve, reject) => {
    request(new URL(path, cluster.server), options, (answer) => resolve(answer.resume().statusCode))
      .on('error', reject)
      .end(JSON.stringify(body));
  });
}

export function writerFor(cluster) {
  let next = 0;
  const writer = {
    acknowledged: [],
    async write() {
      const name = `write-${next++}`;
      const status = await call(cluster.dir, 'POST', configMaps, { metadata: { name } }).catch(() => 0);
      if (status === 201) writer.acknowledged.push(name);
    },
    async during(work) {
      let isOver = false;
      const writing = (async () => {
        while (!isOver) await Promise.all([writer.write(), sleep(500)]);
      })();
      try {
        await work();
      } finally {
        isOver = true;
        await writing;
      }
    },
    async lost() {
      const names = new Set((await cluster.get('configmaps')).items.map(({ metadata }) => metadata.name));
      return writer.acknowledged.filter((name) => !names.has(name));
    },
  };
  return writer;
}
