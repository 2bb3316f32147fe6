import { compareVersions, minorOf } from './versions.ts';

/** The releases that the lists below come from: each one's `kubernetes_feature_enabled` metric names all its gates. */
export const listedReleases: readonly string[] = ['1.29.4', '1.30.3', '1.31.4', '1.32.3', '1.33.4', '1.34.3'];

/** The first and the last listed minor that knows each gate. */
const spans: [first: string, last: string, gates: string][] = [
  [
    '1.29',
    '1.29',
    `APISelfSubjectReview CSIMigrationAzureFile ExpandedDNSConfig ExperimentalHostUserNamespaceDefaulting
    IPTablesOwnershipCleanup KubeletPodResources KubeletPodResourcesGetAllocatable LegacyServiceAccountTokenTracking
    MinimizeIPTablesRestore ProxyTerminatingEndpoints RemoveSelfLink SecurityContextDeny`,
  ],
  [
    '1.29',
    '1.30',
    `APIPriorityAndFairness CSIMigrationRBD CSINodeExpandSecret ConsistentHTTPGetHandlers
    CustomResourceValidationExpressions DefaultHostNetworkHostPortsInPodTemplates InTreePluginAWSUnregister
    InTreePluginAzureDiskUnregister InTreePluginAzureFileUnregister InTreePluginGCEUnregister
    InTreePluginOpenStackUnregister InTreePluginRBDUnregister InTreePluginvSphereUnregister JobReadyPods
    ReadWriteOncePod ServiceNodePortStaticSubrange SkipReadOnlyValidationGCE`,
  ],
  [
    '1.29',
    '1.31',
    `CloudDualStackNodeIPs HPAContainerMetrics KMSv2 KMSv2KDF LegacyServiceAccountTokenCleanUp
    MinDomainsInPodTopologySpread NewVolumeManagerReconstruction NodeOutOfServiceVolumeDetach PodHostIPs
    ServerSideApply ServerSideFieldValidation StableLoadBalancerNodeSet ValidatingAdmissionPolicy
    ZeroLimitedNominalConcurrencyShares`,
  ],
  [
    '1.29',
    '1.32',
    `APIListChunking AdmissionWebhookMatchConditions AggregatedDiscoveryEndpoint AppArmor CPUManager
    DisableCloudProviders DisableKubeletCloudCredentialProviders EfficientWatchResumption JobPodFailurePolicy
    KubeProxyDrainingTerminatingNodes PDBUnhealthyPodEvictionPolicy PersistentVolumeLastPhaseTransitionTime
    RemainingItemCount VolumeCapacityPriority WatchBookmark`,
  ],
  ['1.29', '1.33', `DevicePluginCDIDevices ElasticIndexedJob PodDisruptionConditions StatefulSetStartOrdinal`],
  [
    '1.29',
    '1.34',
    `APIResponseCompression APIServerIdentity APIServerTracing AllAlpha AllBeta AllowServiceLBStatusOnNonLB
    AnyVolumeDataSource CPUManagerPolicyAlphaOptions CPUManagerPolicyBetaOptions CPUManagerPolicyOptions
    CRDValidationRatcheting CSIMigrationPortworx CSIVolumeHealth CloudControllerManagerWebhook ClusterTrustBundle
    ClusterTrustBundleProjection ComponentSLIs ConsistentListFromCache ContainerCheckpoint ContextualLogging
    CronJobsScheduledAnnotation CrossNamespaceVolumeDataSource CustomCPUCFSQuotaPeriod DisableNodeKubeProxyVersion
    DynamicResourceAllocation EventedPLEG ExecProbeTimeout GracefulNodeShutdown
    GracefulNodeShutdownBasedOnPodPriority HPAScaleToZero HonorPVReclaimPolicy ImageMaximumGCAge
    InPlacePodVerticalScaling InTreePluginPortworxUnregister JobBackoffLimitPerIndex JobPodReplacementPolicy KMSv1
    KubeletCgroupDriverFromCRI KubeletInUserNamespace KubeletPodResourcesDynamicResources KubeletPodResourcesGet
    KubeletSeparateDiskGC KubeletTracing LoadBalancerIPMode LocalStorageCapacityIsolationFSQuotaMonitoring
    LogarithmicScaleDown LoggingAlphaOptions LoggingBetaOptions MatchLabelKeysInPodAffinity
    MatchLabelKeysInPodTopologySpread MaxUnavailableStatefulSet MemoryManager MemoryQoS MultiCIDRServiceAllocator
    NFTablesProxyMode NodeInclusionPolicyInPodTopologySpread NodeLogQuery NodeSwap OpenAPIEnums
    PodAndContainerStatsFromCRI PodDeletionCost PodIndexLabel PodLifecycleSleepAction
    PodReadyToStartContainersCondition PodSchedulingReadiness ProcMountType QOSReserved
    RecoverVolumeExpansionFailure RotateKubeletServerCertificate RuntimeClassInImageCriApi
    SELinuxMountReadWriteOncePod SchedulerQueueingHints SeparateCacheWatchRPC SeparateTaintEvictionController
    ServiceAccountTokenJTI ServiceAccountTokenNodeBinding ServiceAccountTokenNodeBindingValidation
    ServiceAccountTokenPodNodeInfo SidecarContainers SizeMemoryBackedVolumes StatefulSetAutoDeletePVC
    StorageVersionAPI StorageVersionHash StructuredAuthenticationConfiguration StructuredAuthorizationConfiguration
    TopologyAwareHints TopologyManagerPolicyAlphaOptions TopologyManagerPolicyBetaOptions
    TopologyManagerPolicyOptions TranslateStreamCloseWebsocketRequests UnauthenticatedHTTP2DOSMitigation
    UnknownVersionInteroperabilityProxy UserNamespacesPodSecurityStandards UserNamespacesSupport
    VolumeAttributesClass WatchFromStorageWithoutResourceVersion WatchList WinDSR WinOverlay WindowsHostNetwork`,
  ],
  ['1.30', '1.32', `AppArmorFields`],
  [
    '1.30',
    '1.34',
    `APIServingWithRoutine CustomResourceFieldSelectors InformerResourceVersion JobManagedBy JobSuccessPolicy
    MutatingAdmissionPolicy PortForwardWebsockets RecursiveReadOnlyMounts RelaxedEnvironmentVariableValidation
    RetryGenerateName SELinuxMount ServiceTrafficDistribution StorageNamespaceIndex StorageVersionMigrator
    StrictCostEnforcementForVAP StrictCostEnforcementForWebhooks WatchListClient`,
  ],
  ['1.31', '1.31', `DRAControlPlaneController`],
  [
    '1.31',
    '1.34',
    `AllowDNSOnlyNodeCSR AllowInsecureKubeletCertificateSigningRequests AnonymousAuthConfigurableEndpoints
    AuthorizeNodeWithSelectors AuthorizeWithSelectors ConcurrentWatchObjectDecode CoordinatedLeaderElection
    DisableAllocatorDualWrite ImageVolume ReloadKubeletServerCertificateFile ResilientWatchCacheInitialization
    ResourceHealthStatus SupplementalGroupsPolicy WatchCacheInitializationPostStartHook`,
  ],
  [
    '1.32',
    '1.34',
    `AllowOverwriteTerminationGracePeriodSeconds AllowUnsafeMalformedObjectDeletion BtreeWatchCache
    CBORServingAndStorage ClientsAllowCBOR ClientsPreferCBOR ComponentFlagz ComponentStatusz DRAAdminAccess
    DRAResourceClaimDeviceStatus ExternalServiceAccountTokenSigner InPlacePodVerticalScalingAllocatedStatus
    InPlacePodVerticalScalingExclusiveCPUs KubeletCrashLoopBackOffMax KubeletFineGrainedAuthz
    KubeletRegistrationGetOnExistsOnly OrderedNamespaceDeletion PodLevelResources PodLifecycleSleepActionAllowZero
    PodLogsQuerySplitStreams RelaxedDNSSearchValidation RemoteRequestHeaderUID SELinuxChangePolicy
    SchedulerAsyncPreemption ServiceAccountNodeAudienceRestriction SystemdWatchdog WindowsCPUAndMemoryAffinity
    WindowsGracefulNodeShutdown`,
  ],
  ['1.33', '1.33', `LegacySidecarContainers`],
  [
    '1.33',
    '1.34',
    `AggregatedDiscoveryRemoveBetaType AllowParsingUserUIDFromCertAuth ContainerStopSignals DRADeviceTaints
    DRAPartitionableDevices DRAPrioritizedList DeclarativeValidation DeclarativeValidationTakeover
    DeploymentReplicaSetTerminatingReplicas DisableCPUQuotaWithExclusiveCPUs GitRepoVolumeDriver
    HPAConfigurableTolerance InOrderInformers KubeletEnsureSecretPulledImages KubeletPSI
    KubeletServiceAccountTokenForCredentialProviders ListFromCacheSnapshot MutableCSINodeAllocatableCount
    PodObservedGenerationTracking PodTopologyLabelsAdmission PreferSameTrafficDistribution
    ReduceDefaultCrashLoopBackOffDecay SchedulerPopFromBackoffQ StorageCapacityScoring
    StreamingCollectionEncodingToJSON StreamingCollectionEncodingToProtobuf StrictIPCIDRValidation`,
  ],
  [
    '1.34',
    '1.34',
    `ClearingNominatedNodeNameAfterBinding ContainerRestartRules DRAConsumableCapacity DRADeviceBindingConditions
    DRAExtendedResource DRASchedulerFilterTimeout DetectCacheInconsistency EnvFiles HostnameOverride
    InPlacePodVerticalScalingExclusiveMemory KubeletPodResourcesListUseActivePods
    MatchLabelKeysInPodTopologySpreadSelectorMerge NominatedNodeNameForExpectation PodCertificateRequest
    PreventStaticPodAPIReferences ProbeHostPodSecurityStandards RelaxedServiceNameValidation SchedulerAsyncAPICalls
    SizeBasedListCostEstimate StatefulSetSemanticRevisionComparison
    StructuredAuthenticationConfigurationEgressSelector TokenRequestServiceAccountUIDValidation`,
  ],
];

export const featureGateSpans: ReadonlyMap<string, { first: string; last: string }> = new Map(
  spans.flatMap(([first, last, gates]) => gates.split(/\s+/).map((gate) => [gate, { first, last }])),
);

/** Whether a minor lacks what has that span. Of one after the listed ones, only what had gone before it is known. */
export function isOutside(span: { first: string; last: string } | undefined, minor: string): boolean {
  const newest = minorOf(listedReleases.at(-1) ?? '');
  if (compareVersions(minor, newest) > 0) return span !== undefined && span.last !== newest;
  return !span || compareVersions(minor, span.first) < 0 || compareVersions(span.last, minor) < 0;
}

/** A gate that no listed release has is far more likely to be older than they are than newer. */
export function lacksGate(gate: string, minor: string): boolean {
  const span = featureGateSpans.get(gate);
  return !span || isOutside(span, minor);
}
