import { readFileSync } from 'node:fs';
import { expect, vi } from 'vitest';
import { patiently } from '../../support/user.ts';

const program = readFileSync(new URL('prober.mjs', import.meta.url), 'utf8');

/** Gives a maker of pods that run prober.mjs. Like the agent, they take Node.js from their node. */
export async function proberPods(cluster) {
  const { spec } = (await cluster.get('daemonset/slipway-agent', '-n', 'kube-system')).spec.template;
  const container = (name, ports) => ({
    name: 'main',
    image: spec.containers[0].image,
    command: ['node', '--input-type=module', '-e', program],
    env: [
      { name: 'NAME', value: name },
      { name: 'POD_IPS', valueFrom: { fieldRef: { fieldPath: 'status.podIPs' } } },
    ],
    ports,
    volumeMounts: [{ name: 'usr', mountPath: '/usr', readOnly: true }],
  });
  return (metadata, { ports, ...more } = {}) => ({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata,
    spec: {
      containers: [container(metadata.name, ports)],
      volumes: [{ name: 'usr', hostPath: { path: '/opt/slipway/system/usr' } }],
      automountServiceAccountToken: false,
      tolerations: [{ operator: 'Exists' }],
      ...more,
    },
  });
}

/** A pod is refused until its namespace has a service account. */
export async function makeNamespaces(cluster, labelsByName) {
  const entries = Object.entries(labelsByName);
  await cluster.apply(
    ...entries.map(([name, labels]) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } })),
  );
  const withAccount = async () =>
    (await cluster.get('serviceaccounts', '-A', '--field-selector=metadata.name=default')).items.map(
      ({ metadata }) => metadata.namespace,
    );
  await vi.waitFor(
    async () => expect(await withAccount()).toEqual(expect.arrayContaining(Object.keys(labelsByName))),
    patiently,
  );
}
