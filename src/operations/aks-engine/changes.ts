// What scale, addpool and "upgrade --force" ask of an apply.
import { SlipwayError } from '../../base/errors.ts';
import type { JsonObject } from '../../base/json.ts';
import { fieldAt } from '../../spec/assignments.ts';
import { inspectConfig, loadSpec } from '../../spec/load.ts';
import type { WaitOptions } from '../api.ts';
import { existing, type Request, scaledRequest } from '../apply/request.ts';
import { whileHeld } from '../change/held.ts';
import { runContextOf } from '../options.ts';
import { emitWarnings } from '../stages/config.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import { editedModel, modelFileOf } from './existing.ts';
import { poolsIn } from './follow.ts';
import { outputEntries } from './layout.ts';
import { ModelDraft } from './model.ts';
import { readModel } from './model-file.ts';
import { asJson, type OutputLedger, outputLedger, writeOutput } from './output.ts';
import { misuse } from './sign-in.ts';

export function scaled(cluster: StoredCluster, named: string | undefined, count: number): Promise<Request> {
  const names = cluster.record.spec.pools.map(({ name }) => name);
  const pool = named || (names.length === 1 ? names[0] : undefined);
  if (pool !== undefined && names.includes(pool)) return scaledRequest(cluster, { pool, count });
  const hint = `It has ${names.join(', ') || 'none'}, and addpool adds one.`;
  throw misuse(
    named ? `${cluster.record.name} has no pool ${named}.` : `--node-pool must name a pool of ${cluster.record.name}.`,
    hint,
  );
}

/** The cluster's own config with one more pool, which is read as a part of its model. */
export async function withPool(cluster: StoredCluster, file: string, options: WaitOptions): Promise<Request> {
  const { record, folder } = cluster;
  const config = record.askedSpec ?? record.spec;
  const profile = await readModel(file);
  const name = String(fieldAt(profile, 'name'));
  const ledger = await ledgerOf(cluster);
  const others = config.pools.filter((pool) => pool.name !== name);
  // The same command carries on after a kill.
  const isResumed = record.owed !== undefined && Object.hasOwn(ledger.pools, name);
  if (others.length < config.pools.length && !isResumed)
    throw misuse(`${record.name} has a pool ${name} already.`, 'scale changes its number of nodes.');

  const draft = new ModelDraft(ledger.model);
  draft.restore(config);
  draft.setProperty(
    ['agentPoolProfiles'],
    [profile, ...poolsIn(ledger.model).filter((pool) => fieldAt(pool, 'name') !== name)],
  );
  const { spec, problems } = await inspectConfig(
    { config: draft.model },
    { overrides: { azure: draft.overrides.azure }, checkHost: false },
  );
  const ofPool = /^properties\.agentPoolProfiles\[0\]\.?/i;
  const own = problems.flatMap((problem) =>
    ofPool.test(problem.path)
      ? { ...problem, path: problem.path.replace(ofPool, ''), file }
      : problem.severity === 'error'
        ? problem
        : [],
  );
  if (!spec)
    throw new SlipwayError('invalid-config', `The pool in ${file} cannot be added`, { kind: 'config', problems: own });
  emitWarnings(own, runContextOf(options).emit);

  const changed = JSON.parse(JSON.stringify({ ...config, pools: [...others, ...spec.pools.slice(0, 1)] }));
  const checked = await loadSpec({ config: changed }, { checkHost: false, findExisting: async () => existing(record) });
  await note(cluster, options, (now) => [{ ...now, pools: { ...now.pools, [name]: profile } }, {}]);
  return { spec: checked.spec, folder, cluster };
}

/** The config that an edited apimodel.json stands for. Once that is applied, `settle` makes the file slipway's again. */
export async function withEdits(
  cluster: StoredCluster,
  options: WaitOptions,
): Promise<{ request: Request; settle(): Promise<void> } | undefined> {
  const { record, folder } = cluster;
  const edited = await editedModel(cluster);
  if (!edited) return undefined;
  const config = record.askedSpec ?? record.spec;
  const draft = new ModelDraft(edited);
  draft.restore(config);
  // The version is the upgrade's affair.
  const overrides = { ...draft.overrides, kubernetes: config.kubernetes };
  const { spec, warnings } = await loadSpec(
    { file: modelFileOf(cluster) },
    { overrides, findExisting: async () => existing(record) },
  );
  emitWarnings(warnings, runContextOf(options).emit);
  const model: JsonObject = draft.written;
  const settle = (): Promise<void> =>
    note(cluster, options, (now) => [{ ...now, model }, { [outputEntries.model]: asJson(model) }]);
  return { request: { spec, folder, cluster }, settle };
}

function note(
  cluster: StoredCluster,
  options: WaitOptions,
  change: (ledger: OutputLedger) => [OutputLedger, Record<string, string>],
): Promise<void> {
  return whileHeld(cluster, ['created'], options, async () => writeOutput(cluster, ...change(await ledgerOf(cluster))));
}

async function ledgerOf(cluster: StoredCluster): Promise<OutputLedger> {
  const ledger = await outputLedger(cluster.folder).read();
  if (ledger) return ledger;
  throw new SlipwayError('not-deployed', `${cluster.record.name} was not made by deploy or generate.`, {
    kind: 'usage',
    hint: 'Change its config, and run "slipway apply".',
  });
}
