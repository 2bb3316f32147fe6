import { expect, test } from 'vitest';
import { deprecatedUsesIn } from '../../src/kube/removals.ts';
import { rehearsalOf } from '../../src/operations/upgrade/rehearse.ts';
import { loadSpec } from '../../src/spec/load.ts';
import { useScratch } from './spec-helpers.ts';

const scratch = useScratch();

async function rehearsed(config, { behind = undefined, provider = undefined } = {}) {
  const { spec } = await loadSpec({ config: { name: 'shop', kubernetes: '1.33', ...config } }, { checkHost: false });
  const record = { id: 'shop-1', provider: config.provider, spec, release: { version: '1.33.4' }, behind };
  return rehearsalOf({ record, settings: { env: { SLIPWAY_PROVIDER: 'podman' } } }, provider);
}

test('the copy of a local cluster takes none of its ports, and cannot write to its mounts', async () => {
  const own = { ports: [{ nodePort: 80, hostPort: 8080, address: '0.0.0.0' }] };
  const mounts = [{ hostPath: scratch.path(''), nodePath: '/data' }];
  const { spec, notRehearsed } = await rehearsed({
    provider: 'docker',
    registry: { port: 5000 },
    networking: { apiServer: { port: 6443 }, kubeProxy: 'nftables' },
    flags: { apiServer: { v: '4' } },
    controlPlane: { count: 3 },
    pools: [{ name: 'web', count: 2, mounts, nodes: [own] }],
    manifests: [scratch.path('gone.yaml')],
  });
  expect(spec).toMatchObject({
    name: expect.stringMatching(/^shop-\w{4}-rehearsal$/),
    provider: 'docker',
    kubernetes: '1.33.4',
    registry: { port: 0 },
    networking: { apiServer: { port: 0 }, kubeProxy: 'nftables' },
    flags: { apiServer: { v: '4' } },
    controlPlane: { count: 3 },
    pools: [{ count: 2, mounts: [{ readOnly: true }], nodes: [{ ports: [{ hostPort: 0, address: '127.0.0.1' }] }] }],
    manifests: [],
  });
  expect(notRehearsed.join('\n')).toMatch(/gone\.yaml.*read-only/s);
});

test("the copy of the user's hosts is local, and starts at their oldest version", async () => {
  const config = { provider: 'ssh', controlPlane: { hosts: ['a.test'] }, pools: [{ hosts: ['b.test', 'c.test'] }] };
  const behind = { controlPlanes: {}, kubelets: { 'shop-worker': '1.32.3' } };
  const { spec, notRehearsed } = await rehearsed(config, { behind });
  expect(spec).toMatchObject({ provider: 'podman', kubernetes: '1.32.3', pools: [{ count: 2 }] });
  expect(spec.pools[0].hosts).toBeUndefined();
  expect(notRehearsed.join('\n')).toContain('each host becomes a local node');
  await expect(rehearsed(config, { provider: 'ssh' })).rejects.toMatchObject({ exitCode: 2 });
});

test("an API server's metrics tell a write through a doomed API from a read", () => {
  const api = 'group="flowcontrol.apiserver.k8s.io"';
  const metrics = `
apiserver_request_total{code="201",${api},resource="flowschemas",verb="POST",version="v1beta3"} 1
apiserver_request_total{code="200",${api},resource="prioritylevelconfigurations",verb="LIST",version="v1beta3"} 1
apiserver_request_total{code="200",${api},resource="prioritylevelconfigurations",verb="PUT",version="v1"} 1
apiserver_requested_deprecated_apis{${api},removed_release="1.32",resource="flowschemas",subresource="",version="v1beta3"} 1
apiserver_requested_deprecated_apis{${api},removed_release="1.32",resource="prioritylevelconfigurations",version="v1beta3"} 1
apiserver_requested_deprecated_apis{group="",removed_release="",resource="endpoints",subresource="",version="v1"} 1`;
  const doomed = { apiVersion: 'flowcontrol.apiserver.k8s.io/v1beta3', removedIn: '1.32' };
  expect(deprecatedUsesIn(metrics)).toEqual([
    { ...doomed, resource: 'flowschemas', isWritten: true },
    { ...doomed, resource: 'prioritylevelconfigurations', isWritten: false },
  ]);
});
