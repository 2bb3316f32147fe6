import { stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { SlipwayError } from '../../base/errors.ts';
import { listIfPresent, readIfPresent } from '../../base/files.ts';
import { tryLock } from '../../base/lock.ts';
import { rememberSecretsIn } from '../../base/redactor.ts';
import { settingsFrom } from '../../base/settings.ts';
import { authorizedKeyOf, makeRsaKey } from '../../base/ssh-key.ts';
import { shellWord } from '../../base/words.ts';
import { fieldAt } from '../../spec/assignments.ts';
import { azureSettings } from '../../spec/azure.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import type { WaitOptions } from '../api.ts';
import { stageTemplate } from '../cloud/template.ts';
import { create } from '../create/create.ts';
import { ClusterFolder } from '../folder.ts';
import { runContextOf } from '../options.ts';
import type { ClusterRecord } from '../record.ts';
import { findWanted } from '../stages/config.ts';
import { defaultModel } from './default-model.ts';
import { follow } from './follow.ts';
import { outputEntries, sshKeyOf } from './layout.ts';
import { ModelDraft, type ModelFlags } from './model.ts';
import { readModel } from './model-file.ts';
import { asJson, keyPairsOf, kubeconfigOf, outputLedger, standingOf, writeOutput } from './output.ts';
import { misuse, principalIn, signInEnv, usualSubscription } from './sign-in.ts';

interface Prepared {
  spec: ClusterSpec;
  dir: string;
  draft: ModelDraft;
  /** What the folder holds already. */
  earlier: ClusterRecord | undefined;
  /** A key that was made for the admin, by its file's name. */
  sshKey: Record<string, string>;
}

export async function generate(
  flags: ModelFlags,
  options: WaitOptions,
): Promise<{ dir: string; resourceGroup: string }> {
  const prepared = await prepare({ ...flags, forceOverwrite: true }, options);
  await stage(prepared, flags, options);
  const { location, resourceGroup } = azureSettings(prepared.spec);
  if (!location) {
    const message =
      "There is no location, so the resource group's is taken, and only the install can write kubeconfig/.";
    runContextOf(options).emit({ type: 'notice', message });
  }
  return { dir: prepared.dir, resourceGroup };
}

/** Like aks-engine, it leaves kubectl's own config alone. */
export async function deploy(
  flags: ModelFlags,
  options: WaitOptions,
): Promise<Record<'name' | 'dir' | 'server' | 'kubeconfig', string>> {
  const env = signInEnv(flags, process.env);
  const prepared = await prepare(flags, options, await usualSubscription(process.env));
  const { spec, dir, earlier } = prepared;
  const { location, subscriptionId } = azureSettings(spec);
  if (!location) throw misuse('deploy needs --location, as the API model has none.');
  if (!subscriptionId) throw misuse('deploy needs --subscription-id.');
  if (!earlier || earlier.state === 'staged') await stage(prepared, {}, options);
  const { cluster } = await create({ ...options, env, spec, dir, kubeconfig: false, keepOnFailure: true });
  const { name, server = '' } = cluster.record;
  const kubeconfig = await kubeconfigOf(cluster);
  return { name, dir, server, kubeconfig: kubeconfig ? join(dir, kubeconfig) : cluster.folder.kubeconfig };
}

/** Does all that can refuse, and writes nothing. */
async function prepare(flags: ModelFlags, options: WaitOptions, usualSubscriptionId?: string): Promise<Prepared> {
  const { apiModel, authMethod } = flags;
  const settings = settingsFrom();
  const written = apiModel === undefined ? defaultModel : await readModel(apiModel);
  if (fieldAt(written, 'apiVersion') !== 'vlabs') {
    const message = `${apiModel} is no API model, as its apiVersion is not "vlabs".`;
    throw new SlipwayError('not-api-model', message, {
      kind: 'config',
      hint: '"slipway create cluster -f" takes other configs.',
    });
  }
  const draft = new ModelDraft(written);
  draft.applySet(flags.set ?? []);
  rememberSecretsIn(fieldAt(draft.model, 'properties', 'servicePrincipalProfile'));
  const dir = await chooseName(draft, flags);
  const folder = ClusterFolder.at({ dir }, settings);
  const earlier = await folder.record.read();
  const isOwnModel = apiModel !== undefined && resolve(apiModel) === join(folder.path, outputEntries.model);
  await folder.refuseForeign();
  await requireWritable(folder, earlier, {
    force: flags.forceOverwrite,
    isOwnModel,
    dnsPrefix: draft.text('masterProfile', 'dnsPrefix'),
  });

  draft.place(flags);
  draft.offer(principalIn(flags, settings.env));
  draft.setAzure({ signIn: authMethod === 'cli' || authMethod === 'device' ? authMethod : undefined });
  await draft.takeAuthority(flags);
  if (earlier && isOwnModel) draft.restore(earlier.spec);
  else if (earlier) draft.keepPlace(earlier.spec);
  if (!draft.overrides.azure?.subscriptionId) draft.setAzure({ subscriptionId: usualSubscriptionId });
  const sshKey = await ensureSshKey(draft, dir);
  // A pipe cannot be read twice.
  const isFile = apiModel !== undefined && apiModel !== '-' && (await stat(apiModel)).isFile();
  const source = { config: isFile ? apiModel : (written as never), overrides: draft.overrides, dir };
  const { spec } = await findWanted(source, settings, runContextOf(options).emit);
  return { spec, dir, draft, earlier, sshKey };
}

/** Gives the output directory. */
async function chooseName(draft: ModelDraft, { dnsPrefix, autoSuffix, outputDirectory }: ModelFlags): Promise<string> {
  const own = draft.text('masterProfile', 'dnsPrefix');
  if (own && dnsPrefix) throw misuse(`The API model has the dnsPrefix ${own}, so leave out --dns-prefix.`);
  let name = own || dnsPrefix;
  if (!name) {
    const hint = 'Write it there, or add --set masterProfile.dnsPrefix=NAME. deploy takes --dns-prefix too.';
    throw new SlipwayError('missing-field', 'The API model has no masterProfile.dnsPrefix.', { kind: 'config', hint });
  }
  if (autoSuffix)
    name += (await begunSuffix(name, outputDirectory)) ?? `-${Math.floor(Date.now() / 1000).toString(16)}`;
  if (name !== own) draft.setProperty(['masterProfile', 'dnsPrefix'], name);
  return outputDirectory || join('_output', name);
}

/** That of a deploy which was cut short. One that still runs is another cluster's. */
async function begunSuffix(prefix: string, outputDirectory: string | undefined): Promise<string | undefined> {
  const usual = (await listIfPresent('_output'))
    .filter((name) => name.startsWith(`${prefix}-`))
    .sort()
    .reverse();
  for (const dir of outputDirectory ? [outputDirectory] : usual.map((name) => join('_output', name))) {
    const { name = '', state } = (await new ClusterFolder(dir).record.read()) ?? {};
    const suffix = name.startsWith(prefix.toLowerCase()) ? name.slice(prefix.length) : '';
    if (!/^-[\da-f]{8}$/.test(suffix) || (state !== 'staged' && state !== 'creating')) continue;
    const lock = await tryLock(dir);
    await lock?.release();
    if (lock) return suffix;
  }
  return undefined;
}

async function requireWritable(
  { path }: ClusterFolder,
  earlier: ClusterRecord | undefined,
  { force, isOwnModel, dnsPrefix }: { force: boolean | undefined; isOwnModel: boolean; dnsPrefix: string },
): Promise<void> {
  const refuse = (fault: string, hint: string): never => {
    throw new SlipwayError('folder-in-use', `The output directory ${path} ${fault}.`, { kind: 'usage', hint });
  };
  if (earlier) {
    const isSame = azureSettings(earlier.spec).dnsPrefix === dnsPrefix.toLowerCase();
    if (isSame && (force || earlier.state !== 'created')) return;
    refuse(
      `holds the cluster ${earlier.name}`,
      `Choose another, or run "slipway delete cluster --dir ${shellWord(path)}".`,
    );
  }
  const present = await listIfPresent(path);
  // A delete would take them for slipway's.
  const theirs = present.find((name) =>
    /^(ca|etcd\w+|apiserver|client|kubectlClient)\.(crt|key)$|_rsa$|^kubeconfig$/.test(name),
  );
  if (theirs || isOwnModel)
    refuse(`has a ${theirs ?? outputEntries.model} that slipway did not write`, 'Move that away, or choose another.');
  if (present.length > 0 && !force) refuse('is not empty', 'Choose another, or add --force-overwrite.');
}

/** A second run finds the key that the first made. */
async function ensureSshKey(draft: ModelDraft, dir: string): Promise<Prepared['sshKey']> {
  const keys = fieldAt(draft.model, 'properties', 'linuxProfile', 'ssh', 'publicKeys');
  if (Array.isArray(keys) && keys.some((key) => fieldAt(key, 'keyData'))) return {};
  if (!draft.text('linuxProfile', 'adminUsername')) draft.setProperty(['linuxProfile', 'adminUsername'], 'azureuser');
  const file = sshKeyOf(draft.text('linuxProfile', 'adminUsername').replace(/[^\w.-]/g, '_'));
  const pem = (await readIfPresent(join(dir, file))) ?? (await makeRsaKey());
  draft.setProperty(['linuxProfile', 'ssh', 'publicKeys'], [{ keyData: authorizedKeyOf(pem) }]);
  return { [file]: pem };
}

async function stage({ spec, dir, draft, sshKey }: Prepared, flags: ModelFlags, options: WaitOptions): Promise<void> {
  const indent = flags.prettyPrint === false ? 0 : 2;
  await stageTemplate({ ...options, spec, dir }, async ({ cluster, assets, template, parameters }) => {
    await Promise.all(keyPairsOf(cluster.record.spec).map(([, pair]) => assets.get(pair)));
    const model = follow(draft.written, draft.written, standingOf(cluster));
    const ledger = { pools: {}, files: {}, ...(await outputLedger(cluster.folder).read()), model };
    await writeOutput(cluster, ledger, {
      ...sshKey,
      ...(!flags.parametersOnly && {
        [outputEntries.model]: asJson(model),
        [outputEntries.template]: asJson(template, indent),
      }),
      [outputEntries.parameters]: asJson(parameters, indent),
    });
  });
}
