import { configMap } from '../../assets/addons/objects.ts';
import type { Assets } from '../../assets/graph.ts';
import { lacksAddon, manifestsToApply } from '../../assets/manifests.ts';
import type { Task } from '../../base/events.ts';
import { unlessHopeless } from '../../diagnose/watchdog.ts';
import { Applier } from '../../kube/apply.ts';
import { type BootstrapStatus, bootstrapConfigMap } from '../../kube/bootstrap.ts';
import type { KubeClient } from '../../kube/client.ts';
import { waitForApi } from '../../kube/waits.ts';
import { publishJoinSettings } from '../../node/install.ts';
import type { Machine } from '../../providers/provider.ts';
import { machineOrigin } from '../../spec/providers.ts';
import { waitUntilServing } from '../serving.ts';
import type { Step, Steps } from '../steps.ts';
import { addDeviceSteps } from './devices-step.ts';
import type { MachineSteps } from './machine-steps.ts';
import { completeNodes } from './register.ts';
import { startAddons } from './start-addons.ts';

interface Ending {
  serveWithinMs?: number | undefined;
  hasAdded: boolean;
  /** Adds the steps for machines that join by themselves, once the given one has made that possible. */
  addPools(joinable: Step<unknown>): Step<unknown>[];
}

/** The second half of create: from running services to a cluster that serves. Gives the steps that end it. */
export function addClusterSteps(
  steps: Steps,
  assets: Assets,
  earlier: MachineSteps,
  { serveWithinMs, hasAdded, addPools }: Ending,
): Step<unknown>[] {
  const { inputs } = assets;
  const { ports, controlPlanes, workers, balancers } = earlier;
  const nodes = [...controlPlanes, ...workers];
  const client = (): KubeClient => ports.value.client;
  const watching = <T>(machines: Step<Machine>[], task: Task, wait: Promise<T>): Promise<T> =>
    unlessHopeless(
      inputs.spec,
      machines.map(({ value }) => value),
      task,
      wait,
    );

  const rendered = steps.add({
    id: 'assets/manifests',
    title: 'Write manifests',
    needs: [ports],
    failure: 'other',
    run: () => manifestsToApply(assets),
  });
  const api = steps.add({
    id: 'api',
    title: 'Wait for the API',
    needs: [ports, ...controlPlanes, ...balancers],
    failure: 'bootstrap',
    run: (task) => watching([...controlPlanes, ...balancers], task, waitForApi(client(), 'ready', task)),
  });
  const registered = steps.add({
    id: 'register',
    title: 'Wait for the nodes to register',
    needs: [ports, ...nodes, ...balancers],
    failure: 'install',
    async run(task): Promise<boolean> {
      await waitForApi(client(), 'answering', task);
      return watching(workers, task, completeNodes(client(), inputs, task));
    },
  });
  const addons = steps.add({
    id: 'addons',
    title: 'Apply add-ons',
    needs: [rendered, ...balancers],
    failure: 'install',
    run: (task) => startAddons(client(), inputs, rendered.value, task),
  });
  const joinable = steps.add({
    id: 'kubeadm',
    title: "Publish kubeadm's settings",
    needs: [api, addons, registered],
    failure: 'install',
    run: async (task) => controlPlanes[0] && publishJoinSettings(controlPlanes[0].value, assets, task),
  });
  const complete = steps.add({
    id: 'bootstrap',
    title: 'Mark the bootstrap complete',
    needs: [api],
    failure: 'bootstrap',
    run(task): Promise<unknown> {
      const data = { status: 'complete' } satisfies BootstrapStatus;
      return new Applier(client()).applyAll([configMap(bootstrapConfigMap, data)], task);
    },
  });
  const serving = steps.add({
    id: 'serve',
    title: 'Wait for the cluster to serve',
    needs: [api, addons, registered],
    failure: 'unstable',
    async run(task): Promise<void> {
      const applyAgent = (): Promise<unknown> => new Applier(client()).applyAll(rendered.value.agent, task);
      // While the planned routes hold, nothing needs the agent yet, and its start would slow the control plane's.
      const isRouted = registered.value && machineOrigin(inputs.spec) === 'local';
      if (!isRouted) await applyAgent();
      const machines = nodes.map(({ value }) => value);
      const withinMs = (await lacksAddon(assets)) ? 0 : serveWithinMs;
      await watching([...nodes, ...balancers], task, waitUntilServing(client(), machines, inputs, task, withinMs));
      if (isRouted) await applyAgent();
      await ports.value.startRelay();
    },
  });
  const served = addDeviceSteps(steps, inputs.spec, {
    ports,
    rendered,
    addons,
    served: [serving, ...addPools(joinable)],
  });
  if (!hasAdded) return [joinable, complete, ...served];
  const manifests = steps.add({
    id: 'manifests',
    title: 'Apply your manifests',
    needs: served,
    failure: 'install',
    run: (task) => new Applier(client()).applyAll(rendered.value.added, task),
  });
  return [joinable, complete, manifests];
}
