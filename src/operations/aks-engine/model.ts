// From a model and aks-engine's flags to what is laid over the model as it is read.

import { messageOf } from '../../base/errors.ts';
import type { Json, JsonObject } from '../../base/json.ts';
import { readUserFile } from '../../base/text.ts';
import { type Assignment, fieldAt, parseSet, withAssignments } from '../../spec/assignments.ts';
import { azureSettings } from '../../spec/azure.ts';
import { modelWithoutSecrets } from '../../spec/formats/vlabs/access.ts';
import type { Overrides } from '../../spec/load.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import { propertyText } from './model-file.ts';
import { type AccessFlags, cloudIn, misuse, type Principal } from './sign-in.ts';

export interface ModelFlags extends AccessFlags {
  apiModel?: string | undefined;
  outputDirectory?: string;
  set?: string[];
  dnsPrefix?: string;
  autoSuffix?: boolean;
  forceOverwrite?: boolean;
  caCertificatePath?: string;
  caPrivateKeyPath?: string;
  prettyPrint?: boolean;
  parametersOnly?: boolean;
}

/** A model that is being filled in. The file stays the source, so that its faults are shown at their lines. */
export class ModelDraft {
  private readonly assignments: Assignment[] = [];
  private azure: JsonObject = {};

  constructor(public model: JsonObject) {}

  get overrides(): Overrides {
    return { set: this.assignments, azure: this.azure };
  }

  /** As apimodel.json has it. The keys lie beside that. */
  get written(): JsonObject {
    return modelWithoutSecrets(this.model);
  }

  text(...path: string[]): string {
    return propertyText(this.model, ...path);
  }

  setProperty(path: (string | number)[], value: Json): void {
    this.assign({ path: ['properties', ...path], value });
  }

  applySet(texts: string[]): void {
    this.assign(...texts.flatMap(parseSet));
  }

  /** Settings that a model has no field for. Those that are undefined stay as they are. */
  setAzure(settings: Record<string, Json | undefined>): void {
    for (const [key, value] of Object.entries(settings)) if (value) this.azure[key] = value;
  }

  place(flags: AccessFlags): void {
    const { location, resourceGroup, subscriptionId, identitySystem } = flags;
    const own = String(fieldAt(this.model, 'location') ?? '');
    if (location && own && own.replaceAll(' ', '').toLowerCase() !== location)
      throw misuse(`--location is ${location}, but the API model's location is ${own}.`);
    if (location && !own) this.assign({ path: ['location'], value: location });

    const cloud = cloudIn(flags);
    const isCustom = Boolean(fieldAt(this.model, 'properties', 'customCloudProfile'));
    if (cloud && isCustom !== (cloud === 'AzureStackCloud'))
      throw misuse(`--azure-env is ${cloud}, but the API model has ${isCustom ? 'a' : 'no'} customCloudProfile.`);
    if (identitySystem === 'adfs' && !isCustom) throw misuse('Only a custom cloud can have --identity-system adfs.');
    if (identitySystem && isCustom) this.setProperty(['customCloudProfile', 'identitySystem'], identitySystem);
    this.setAzure({ resourceGroup, subscriptionId, cloud: cloud && { name: cloud } });
  }

  /** It becomes the cluster's own, unless the model has another, or a managed identity. */
  offer(principal: Principal | undefined): void {
    const own = this.text('servicePrincipalProfile', 'clientId').replace(/^[0-]+$/, '');
    const config = fieldAt(this.model, 'properties', 'orchestratorProfile', 'kubernetesConfig');
    if (!principal || fieldAt(config, 'useManagedIdentity') === true) return;
    if (own && (own !== principal.clientId || this.text('servicePrincipalProfile', 'secret'))) return;
    this.setProperty(['servicePrincipalProfile', 'clientId'], principal.clientId);
    if ('clientSecret' in principal) this.setProperty(['servicePrincipalProfile', 'secret'], principal.clientSecret);
    else this.setAzure({ identity: { ...principal } });
  }

  async takeAuthority({ caCertificatePath, caPrivateKeyPath }: ModelFlags): Promise<void> {
    if (!caCertificatePath && !caPrivateKeyPath) return;
    if (!caCertificatePath || !caPrivateKeyPath)
      throw misuse('--ca-certificate-path and --ca-private-key-path go together.');
    for (const [field, file] of Object.entries({ caCertificate: caCertificatePath, caPrivateKey: caPrivateKeyPath })) {
      const pem = await readUserFile(file).catch((error: unknown) => {
        throw misuse(`The CA cannot be read: ${messageOf(error)}`);
      });
      this.setProperty(['certificateProfile', field], pem);
    }
  }

  /** A template may have made machines where the folder's cluster was first placed, so only a flag moves it. */
  keepPlace({ provider }: ClusterSpec): void {
    const stored = typeof provider === 'string' ? {} : provider.azure;
    this.setAzure({ subscriptionId: stored?.subscriptionId, resourceGroup: stored?.resourceGroup, ...this.azure });
    if (stored?.location && !fieldAt(this.model, 'location'))
      this.assign({ path: ['location'], value: stored.location });
  }

  /** For the apimodel.json of a cluster with this spec: all that the file leaves out. */
  restore(spec: ClusterSpec): void {
    const { signIn, cloud, identity } = azureSettings(spec);
    const { clientId, clientSecret, certificateFile, privateKeyFile } = identity;
    this.keepPlace(spec);
    this.setAzure({ signIn, cloud: { name: cloud.name }, ...this.azure });
    if (clientId && clientSecret) this.offer({ clientId, clientSecret });
    else if (clientId && certificateFile && !this.azure.identity)
      this.offer({ clientId, certificateFile, ...(privateKeyFile && { privateKeyFile }) });
    const authority = spec.certificateAuthority;
    if (!authority || this.text('certificateProfile', 'caPrivateKey')) return;
    this.setProperty(['certificateProfile', 'caCertificate'], authority.certificate);
    this.setProperty(['certificateProfile', 'caPrivateKey'], authority.privateKey);
  }

  private assign(...assignments: Assignment[]): void {
    this.model = withAssignments(this.model, assignments);
    this.assignments.push(...assignments);
  }
}
