import * as z from 'zod';
import { choice, each, honoured, idle, refused, section, text, textMap, toggle } from './fates.ts';
import { kubernetesConfig, onlyWindows } from './kubernetes-config.ts';
import { agentPoolProfile, anOutput, asTheImage, masterProfile, vaultSecrets, windowsProfile } from './profiles.ts';

export const noVault = 'it reads nothing from a key vault';
const noTelemetry = 'slipway sends no telemetry';
const notCalled = 'nothing in the cluster calls that service';
const vaultReference = section('vaultID secretName version');
const endpoint = honoured(text, 'the same under `provider.azure.cloud.endpoints`');

const environment = z.strictObject({
  resourceManagerEndpoint: endpoint,
  activeDirectoryEndpoint: endpoint,
  serviceManagementEndpoint: endpoint,
  tokenAudience: endpoint,
  graphEndpoint: endpoint,
  galleryEndpoint: endpoint,
  keyVaultEndpoint: endpoint,
  storageEndpointSuffix: endpoint,
  keyVaultDNSSuffix: endpoint,
  resourceManagerVMDNSSuffix: endpoint,
  name: idle('every cloud with a customCloudProfile is treated as a Hub', ['AzureStackCloud']),
  ...each(
    `managementPortalURL publishSettingsURL managedHSMEndpoint serviceBusEndpoint batchManagementEndpoint
    microsoftGraphEndpoint cosmosDBDNSSuffix mariaDBDNSSuffix mySqlDatabaseDNSSuffix postgresqlDatabaseDNSSuffix
    sqlDatabaseDNSSuffix trafficManagerDNSSuffix managedHSMDNSSuffix serviceBusEndpointSuffix
    serviceManagementVMDNSSuffix containerRegistryDNSSuffix apiManagementHostNameSuffix synapseEndpointSuffix
    datalakeSuffix`,
    idle(notCalled),
  ),
  resourceIdentifiers: idle(
    notCalled,
    undefined,
    section(`graph keyVault datalake batch operationalInsights ossRDBMS storage synapse serviceBus sqlDatabase cosmosDB
      managedHSM microsoftGraph`),
  ),
});

const marketplaceImage = z.strictObject({
  imagePublisher: text.optional(),
  imageOffer: text.optional(),
  imageSku: text.optional(),
  imageVersion: text.optional(),
});

const ownDownloads = 'slipway has its own sources';

const azureEnvironmentSpecConfig = z.strictObject({
  osImageConfig: honoured(
    z.record(z.string(), marketplaceImage),
    '`machine.image`, for a `distro` that is not retired',
  ),
  endpointConfig: z.strictObject({ resourceManagerVMDNSSuffix: endpoint }).optional(),
  cloudName: idle('every cloud with a customCloudProfile is treated as a Hub', ['AzureStackCloud']),
  dockerSpecConfig: idle(ownDownloads, undefined, section('dockerEngineRepo dockerComposeDownloadURL')),
  kubernetesSpecConfig: idle(
    ownDownloads,
    undefined,
    section(`azureTelemetryPID kubernetesImageBase mcrKubernetesImageBase tillerImageBase aciConnectorImageBase
      nvidiaImageBase azureCNIImageBase calicoImageBase etcdDownloadURLBase kubeBinariesSASURLBase windowsTelemetryGUID
      cniPluginsDownloadURL vnetCNILinuxPluginsDownloadURL vnetCNIWindowsPluginsDownloadURL containerdDownloadURLBase
      csiProxyDownloadURL windowsProvisioningScriptsPackageURL windowsPauseImageURL alwaysPullWindowsPauseImage`),
  ),
});

const customCloudProfile = z.strictObject({
  portalURL: honoured(text, '`provider.azure.cloud.portalUrl`'),
  identitySystem: honoured(choice('azure_ad', 'adfs'), '`provider.azure.cloud.identitySystem`'),
  customCloudRootCertificates: honoured(text, '`provider.azure.cloud.rootCertificates`'),
  authenticationMethod: idle('a certificate is used where one is given, and else the secret', ['client_secret']),
  ...each('dependenciesLocation customCloudSourcesList', idle(ownDownloads)),
  environment: environment.optional(),
  azureEnvironmentSpecConfig: azureEnvironmentSpecConfig.optional(),
});

const publicKey = z.strictObject({ keyData: honoured(text, '`sshKeys`') });

const linuxProfile = z.strictObject({
  adminUsername: honoured(text, '`provider.azure.adminUser`'),
  ssh: z.strictObject({ publicKeys: z.array(publicKey).optional() }).optional(),
  customNodesDNS: z.strictObject({ dnsServer: honoured(text, '`provider.azure.dnsServers`') }).optional(),
  customSearchDomain: z
    .strictObject({
      name: idle('machines take their search domain from the network'),
      ...each('realmUser realmPassword', refused('it joins no machine to a realm')),
    })
    .optional(),
  secrets: refused(noVault, vaultSecrets),
  scriptroot: idle('slipway fetches no scripts'),
  ...each('runUnattendedUpgradesOnBootstrap enableUnattendedUpgrades eth0MTU', idle(asTheImage)),
});

const certificateProfile = z.strictObject({
  caCertificate: honoured(text, '`certificateAuthority.certificate`; a reference to a key vault is refused'),
  caPrivateKey: honoured(text, '`certificateAuthority.privateKey`; a reference to a key vault is refused'),
  ...each(
    `apiServerCertificate apiServerPrivateKey clientCertificate clientPrivateKey kubeConfigCertificate
    kubeConfigPrivateKey etcdServerCertificate etcdServerPrivateKey etcdClientCertificate etcdClientPrivateKey
    etcdPeerCertificates etcdPeerPrivateKeys`,
    idle('slipway issues each node its own certificates'),
  ),
});

const featureFlags = z.strictObject({
  enableIPv6DualStack: honoured(toggle, '`networking.ipFamily: dual`, which only a rehearsal can have'),
  enableIPv6Only: honoured(toggle, '`networking.ipFamily: ipv6`, which only a rehearsal can have'),
  enableTelemetry: idle(noTelemetry),
  enableCSERunInBackground: idle('slipway waits for its nodes'),
  enableWinDSR: idle(onlyWindows),
  blockOutboundInternet: refused('it makes no rule against the way out'),
  ...each(
    'enforceKubernetesDisaStig enforceUbuntu2004DisaStig enforceUbuntu2204DisaStig',
    refused('it applies no STIG'),
  ),
});

const properties = z.strictObject({
  orchestratorProfile: z
    .strictObject({
      orchestratorType: honoured(choice('Kubernetes'), 'there is no other'),
      orchestratorRelease: honoured(text, '`kubernetes`'),
      orchestratorVersion: honoured(text, '`kubernetes`'),
      kubernetesConfig: kubernetesConfig.optional(),
    })
    .optional(),
  masterProfile: masterProfile.optional(),
  agentPoolProfiles: z.array(agentPoolProfile).optional(),
  linuxProfile: linuxProfile.optional(),
  servicePrincipalProfile: z
    .strictObject({
      clientId: honoured(text, '`provider.azure.identity.clientId`'),
      secret: honoured(text, '`provider.azure.identity.clientSecret`'),
      objectId: idle('it was for a key vault of the cluster'),
      keyvaultSecretRef: refused(noVault, vaultReference),
    })
    .optional(),
  customCloudProfile: customCloudProfile.optional(),
  certificateProfile: certificateProfile.optional(),
  aadProfile: z
    .strictObject({
      serverAppID: honoured(text, "kube-apiserver's `--oidc-client-id`"),
      tenantID: honoured(text, "kube-apiserver's `--oidc-issuer-url`; `serverAppID` is refused without it"),
      adminGroupID: honoured(text, 'a binding of that group to `cluster-admin`'),
      clientAppID: idle("slipway's kubeconfig holds a certificate"),
    })
    .optional(),
  featureFlags: featureFlags.optional(),
  windowsProfile: idle(onlyWindows, undefined, windowsProfile),
  extensionProfiles: idle(
    'a group that uses an extension is refused',
    undefined,
    z.array(
      section('name version extensionParameters rootURL script urlQuery', {
        parametersKeyvaultSecretRef: vaultReference.optional(),
      }),
    ),
  ),
  telemetryProfile: idle(noTelemetry, undefined, section('applicationInsightsKey')),
  provisioningState: idle(anOutput),
});

/** Every field of aks-engine's API model, with its fate. The reference in docs/ is made from this. */
export const modelSchema = z.strictObject({
  apiVersion: honoured(choice('vlabs'), 'says what the file is'),
  location: honoured(text, '`provider.azure.location`, and which sovereign cloud it is'),
  tags: honoured(textMap, '`provider.azure.tags`'),
  ...each('id name type', idle('the cluster is named by its DNS prefix')),
  plan: idle('slipway buys nothing in the marketplace', undefined, section('name product promotionCode publisher')),
  properties: properties.optional(),
});

export type Model = z.output<typeof modelSchema>;
export type Properties = z.output<typeof properties>;
export type KubernetesConfig = z.output<typeof kubernetesConfig>;
export type MasterProfile = z.output<typeof masterProfile>;
export type AgentPoolProfile = z.output<typeof agentPoolProfile>;
