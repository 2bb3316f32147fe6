import { dirname, join, resolve } from 'node:path';
import { SlipwayError } from '../../../base/errors.ts';
import { exists, listIfPresent } from '../../../base/files.ts';
import { type Json, type JsonObject, listAt, valueAt } from '../../../base/json.ts';
import { readUserFile } from '../../../base/text.ts';
import { parsesAsUrl } from '../../../base/url.ts';
import type { Connection } from '../../../kube/client.ts';
import { textAt } from '../../../kube/objects.ts';
import { fieldAt } from '../../../spec/assignments.ts';
import { kubeconfigIn, outputEntries } from '../layout.ts';
import { propertyText, readModel } from '../model-file.ts';

/** For a model with no location, aks-engine writes one for every region, and only the user knows which is right. */
export async function findKubeconfig(dir: string, model: JsonObject, location: string | undefined): Promise<string> {
  const folder = join(dir, outputEntries.kubeconfigs);
  const names = await listIfPresent(folder);
  const ofLocation = join(dir, kubeconfigIn(String(fieldAt(model, 'location') || location)));
  if (await exists(ofLocation)) return ofLocation;
  if (names.length === 1) return join(folder, ...names);
  // A file of that name.
  if (names.length === 0 && (await exists(folder))) return folder;
  const message = `${dir} has ${names.length === 0 ? 'no kubeconfig' : 'a kubeconfig for each of several locations'}.`;
  throw new SlipwayError('missing-option', message, { kind: 'usage', hint: 'Name one with --kubeconfig.' });
}

/** The current context's. Where its user signs in through another program, the model's admin does instead. */
export async function connectionIn(file: string, model: JsonObject): Promise<Connection> {
  const config = await readModel(file);
  const entry = (kind: string, name: string): Json | undefined =>
    valueAt(
      listAt(config, `${kind}s`).find((one) => textAt(one, 'name') === name),
      kind,
    );
  const context = entry('context', textAt(config, 'current-context'));
  const [cluster, user] = ['cluster', 'user'].map((kind) => entry(kind, textAt(context, kind)));
  const refuse = (fault: string): never => {
    const hint = 'Name the kubeconfig that aks-engine wrote with --kubeconfig.';
    throw new SlipwayError('invalid-kubeconfig', `${file} ${fault}.`, { kind: 'config', hint });
  };
  const pem = async (holder: Json | undefined, field: string): Promise<string> => {
    const [data, path] = [textAt(holder, `${field}-data`), textAt(holder, field)];
    if (data || !path) return Buffer.from(data, 'base64').toString();
    return readUserFile(resolve(dirname(file), path)).catch(() => refuse(`names ${path}, which cannot be read`));
  };
  // In the model that aks-engine writes they are PEM; a reference to a key vault is of no use here.
  const ofModel = (field: string): string =>
    /^\s*-----BEGIN .*/s.exec(propertyText(model, 'certificateProfile', field))?.[0] ?? '';

  const server = textAt(cluster, 'server').replace(/\/+$/, '');
  if (!server.startsWith('https://') || !parsesAsUrl(server)) refuse('has no current context with an https server');
  const caPem = (await pem(cluster, 'certificate-authority')) || ofModel('caCertificate') || refuse('has no CA');
  const [certPem, keyPem] = [await pem(user, 'client-certificate'), await pem(user, 'client-key')];
  if (certPem && keyPem) return { server, caPem, certPem, keyPem };
  const token = textAt(user, 'token');
  if (token) return { server, caPem, token: async () => token };
  const admin = { certPem: ofModel('kubeConfigCertificate'), keyPem: ofModel('kubeConfigPrivateKey') };
  return admin.certPem && admin.keyPem
    ? { server, caPem, ...admin }
    : refuse('has neither a client certificate nor a token, and nor has the API model');
}
