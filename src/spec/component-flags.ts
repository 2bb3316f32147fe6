// From each listed release's `--help`, and from trying old flags that it hides. A last minor of 1.28 means "or earlier".
import { isOutside } from './feature-gates.ts';

export type Program = 'apiServer' | 'controllerManager' | 'scheduler' | 'kubelet';

type Span = [first: string, last: string, flags: string];

const ofAll: Span[] = [
  ['1.28', '1.28', `logtostderr`],
  [
    '1.29',
    '1.34',
    `authentication-token-webhook-cache-ttl authorization-webhook-cache-authorized-ttl
    authorization-webhook-cache-unauthorized-ttl cert-dir client-ca-file contention-profiling feature-gates help
    log-flush-frequency log-json-info-buffer-size log-json-split-stream logging-format tls-cert-file
    tls-cipher-suites tls-min-version tls-private-key-file v version vmodule`,
  ],
  ['1.30', '1.34', `log-text-info-buffer-size log-text-split-stream`],
];

const ofServers: Span[] = [
  ['1.28', '1.28', `address port`],
  [
    '1.29',
    '1.34',
    `allow-metric-labels allow-metric-labels-manifest bind-address disabled-metrics
    http2-max-streams-per-connection permit-address-sharing permit-port-sharing profiling
    requestheader-allowed-names requestheader-client-ca-file requestheader-extra-headers-prefix
    requestheader-group-headers requestheader-username-headers secure-port show-hidden-metrics-for-version
    tls-sni-cert-key`,
  ],
  ['1.31', '1.34', `disable-http2-serving emulated-version`],
  ['1.32', '1.34', `requestheader-uid-headers`],
];

const spans: Record<Program, Span[]> = {
  apiServer: [
    ...ofAll,
    ...ofServers,
    [
      '1.28',
      '1.28',
      `basic-auth-file deserialization-cache-size enable-swagger-ui experimental-encryption-provider-config
      insecure-bind-address insecure-port kubelet-https master-service-namespace repair-malformed-updates
      service-account-api-audiences target-ram-mb`,
    ],
    ['1.29', '1.30', `cloud-provider-gce-l7lb-src-cidrs`],
    ['1.29', '1.32', `cloud-config cloud-provider`],
    [
      '1.29',
      '1.34',
      `admission-control admission-control-config-file advertise-address aggregator-reject-forwarding-redirect
      allow-privileged anonymous-auth api-audiences apiserver-count audit-log-batch-buffer-size
      audit-log-batch-max-size audit-log-batch-max-wait audit-log-batch-throttle-burst
      audit-log-batch-throttle-enable audit-log-batch-throttle-qps audit-log-compress audit-log-format
      audit-log-maxage audit-log-maxbackup audit-log-maxsize audit-log-mode audit-log-path
      audit-log-truncate-enabled audit-log-truncate-max-batch-size audit-log-truncate-max-event-size
      audit-log-version audit-policy-file audit-webhook-batch-buffer-size audit-webhook-batch-max-size
      audit-webhook-batch-max-wait audit-webhook-batch-throttle-burst audit-webhook-batch-throttle-enable
      audit-webhook-batch-throttle-qps audit-webhook-config-file audit-webhook-initial-backoff audit-webhook-mode
      audit-webhook-truncate-enabled audit-webhook-truncate-max-batch-size audit-webhook-truncate-max-event-size
      audit-webhook-version authentication-config authentication-token-webhook-config-file
      authentication-token-webhook-version authorization-config authorization-mode authorization-policy-file
      authorization-webhook-config-file authorization-webhook-version cors-allowed-origins debug-socket-path
      default-not-ready-toleration-seconds default-unreachable-toleration-seconds default-watch-cache-size
      delete-collection-workers disable-admission-plugins egress-selector-config-file enable-admission-plugins
      enable-aggregator-routing enable-bootstrap-token-auth enable-garbage-collector enable-logs-handler
      enable-priority-and-fairness encryption-provider-config encryption-provider-config-automatic-reload
      endpoint-reconciler-type etcd-cafile etcd-certfile etcd-compaction-interval etcd-count-metric-poll-period
      etcd-db-metric-poll-interval etcd-healthcheck-timeout etcd-keyfile etcd-prefix etcd-readycheck-timeout
      etcd-servers etcd-servers-overrides event-ttl external-hostname goaway-chance kubelet-certificate-authority
      kubelet-client-certificate kubelet-client-key kubelet-port kubelet-preferred-address-types
      kubelet-read-only-port kubelet-timeout kubernetes-service-node-port lease-reuse-duration-seconds
      livez-grace-period max-connection-bytes-per-sec max-mutating-requests-inflight max-requests-inflight
      min-request-timeout oidc-ca-file oidc-client-id oidc-groups-claim oidc-groups-prefix oidc-issuer-url
      oidc-required-claim oidc-signing-algs oidc-username-claim oidc-username-prefix peer-advertise-ip
      peer-advertise-port peer-ca-file proxy-client-cert-file proxy-client-key-file request-timeout runtime-config
      service-account-extend-token-expiration service-account-issuer service-account-jwks-uri
      service-account-key-file service-account-lookup service-account-max-token-expiration
      service-account-signing-key-file service-cluster-ip-range service-node-port-range shutdown-delay-duration
      shutdown-send-retry-after shutdown-watch-termination-grace-period storage-backend storage-media-type
      strict-transport-security-directives token-auth-file tracing-config-file watch-cache watch-cache-sizes`,
    ],
    ['1.31', '1.34', `storage-initialization-timeout`],
    ['1.32', '1.34', `service-account-signing-endpoint`],
    ['1.33', '1.34', `emulation-forward-compatible runtime-config-emulation-forward-compatible`],
    [
      '1.34',
      '1.34',
      `coordinated-leadership-lease-duration coordinated-leadership-renew-deadline
      coordinated-leadership-retry-period`,
    ],
  ],
  controllerManager: [
    ...ofAll,
    ...ofServers,
    [
      '1.28',
      '1.28',
      `deleting-pods-burst deleting-pods-qps enable-taint-manager experimental-cluster-signing-duration
      horizontal-pod-autoscaler-use-rest-clients pod-eviction-timeout register-retry-count`,
    ],
    [
      '1.29',
      '1.30',
      `horizontal-pod-autoscaler-downscale-delay horizontal-pod-autoscaler-upscale-delay
      volume-host-allow-local-loopback volume-host-cidr-denylist`,
    ],
    [
      '1.29',
      '1.34',
      `allocate-node-cidrs attach-detach-reconcile-sync-period authentication-kubeconfig authentication-skip-lookup
      authentication-tolerate-lookup-failure authorization-always-allow-paths authorization-kubeconfig
      cidr-allocator-type cloud-config cloud-provider cluster-cidr cluster-name cluster-signing-cert-file
      cluster-signing-duration cluster-signing-key-file cluster-signing-kube-apiserver-client-cert-file
      cluster-signing-kube-apiserver-client-key-file cluster-signing-kubelet-client-cert-file
      cluster-signing-kubelet-client-key-file cluster-signing-kubelet-serving-cert-file
      cluster-signing-kubelet-serving-key-file cluster-signing-legacy-unknown-cert-file
      cluster-signing-legacy-unknown-key-file concurrent-cron-job-syncs concurrent-deployment-syncs
      concurrent-endpoint-syncs concurrent-ephemeralvolume-syncs concurrent-gc-syncs
      concurrent-horizontal-pod-autoscaler-syncs concurrent-job-syncs concurrent-namespace-syncs concurrent-rc-syncs
      concurrent-replicaset-syncs concurrent-resource-quota-syncs concurrent-service-endpoint-syncs
      concurrent-service-syncs concurrent-serviceaccount-token-syncs concurrent-statefulset-syncs
      concurrent-ttl-after-finished-syncs concurrent-validating-admission-policy-status-syncs configure-cloud-routes
      controller-start-interval controllers disable-attach-detach-reconcile-sync enable-dynamic-provisioning
      enable-garbage-collector enable-hostpath-provisioner enable-leader-migration endpoint-updates-batch-period
      endpointslice-updates-batch-period external-cloud-volume-plugin flex-volume-plugin-dir
      horizontal-pod-autoscaler-cpu-initialization-period horizontal-pod-autoscaler-downscale-stabilization
      horizontal-pod-autoscaler-initial-readiness-delay horizontal-pod-autoscaler-sync-period
      horizontal-pod-autoscaler-tolerance kube-api-burst kube-api-content-type kube-api-qps kubeconfig
      large-cluster-size-threshold leader-elect leader-elect-lease-duration leader-elect-renew-deadline
      leader-elect-resource-lock leader-elect-resource-name leader-elect-resource-namespace
      leader-elect-retry-period leader-migration-config legacy-service-account-token-clean-up-period master
      max-endpoints-per-slice min-resync-period mirroring-concurrent-service-endpoint-syncs
      mirroring-endpointslice-updates-batch-period mirroring-max-endpoints-per-subset namespace-sync-period
      node-cidr-mask-size node-cidr-mask-size-ipv4 node-cidr-mask-size-ipv6 node-eviction-rate
      node-monitor-grace-period node-monitor-period node-startup-grace-period node-sync-period
      pv-recycler-increment-timeout-nfs pv-recycler-minimum-timeout-hostpath pv-recycler-minimum-timeout-nfs
      pv-recycler-pod-template-filepath-hostpath pv-recycler-pod-template-filepath-nfs
      pv-recycler-timeout-increment-hostpath pvclaimbinder-sync-period resource-quota-sync-period root-ca-file
      route-reconciliation-period secondary-node-eviction-rate service-account-private-key-file
      service-cluster-ip-range terminated-pod-gc-threshold unhealthy-zone-threshold use-service-account-credentials`,
    ],
    ['1.30', '1.34', `disable-force-detach-on-timeout`],
    ['1.32', '1.34', `concurrent-daemonset-syncs`],
  ],
  scheduler: [
    ...ofAll,
    ...ofServers,
    [
      '1.28',
      '1.28',
      `algorithm-provider hard-pod-affinity-symmetric-weight lock-object-name lock-object-namespace
      policy-config-file policy-configmap scheduler-name`,
    ],
    [
      '1.29',
      '1.34',
      `authentication-kubeconfig authentication-skip-lookup authentication-tolerate-lookup-failure
      authorization-always-allow-paths authorization-kubeconfig config kube-api-burst kube-api-content-type
      kube-api-qps kubeconfig leader-elect leader-elect-lease-duration leader-elect-renew-deadline
      leader-elect-resource-lock leader-elect-resource-name leader-elect-resource-namespace
      leader-elect-retry-period master pod-max-in-unschedulable-pods-duration write-config-to`,
    ],
  ],
  kubelet: [
    ...ofAll,
    [
      '1.28',
      '1.28',
      `allow-privileged cadvisor-port cni-bin-dir cni-conf-dir container-runtime docker-endpoint dynamic-config-dir
      image-pull-progress-deadline master-service-namespace network-plugin network-plugin-mtu non-masquerade-cidr
      seccomp-profile-root`,
    ],
    ['1.29', '1.29', `azure-container-registry-config`],
    ['1.29', '1.30', `iptables-drop-bit iptables-masquerade-bit keep-terminated-pod-volumes`],
    ['1.29', '1.33', `cloud-config register-schedulable`],
    [
      '1.29',
      '1.34',
      `address allowed-unsafe-sysctls anonymous-auth application-metrics-count-limit authentication-token-webhook
      authorization-mode boot-id-file bootstrap-kubeconfig cgroup-driver cgroup-root cgroups-per-qos cloud-provider
      cluster-dns cluster-domain config config-dir container-hints container-log-max-files container-log-max-size
      container-runtime-endpoint containerd containerd-namespace cpu-cfs-quota cpu-cfs-quota-period
      cpu-manager-policy cpu-manager-policy-options cpu-manager-reconcile-period enable-controller-attach-detach
      enable-debugging-handlers enable-load-reader enable-server enforce-node-allocatable event-burst event-qps
      event-storage-age-limit event-storage-event-limit eviction-hard eviction-max-pod-grace-period
      eviction-minimum-reclaim eviction-pressure-transition-period eviction-soft eviction-soft-grace-period
      exit-on-lock-contention experimental-allocatable-ignore-eviction experimental-mounter-path fail-swap-on
      file-check-frequency global-housekeeping-interval hairpin-mode healthz-bind-address healthz-port
      hostname-override housekeeping-interval http-check-frequency image-credential-provider-bin-dir
      image-credential-provider-config image-gc-high-threshold image-gc-low-threshold image-service-endpoint
      kernel-memcg-notification kube-api-burst kube-api-content-type kube-api-qps kube-reserved kube-reserved-cgroup
      kubeconfig kubelet-cgroups local-storage-capacity-isolation lock-file log-cadvisor-usage machine-id-file
      make-iptables-util-chains manifest-url manifest-url-header max-open-files max-pods maximum-dead-containers
      maximum-dead-containers-per-container memory-manager-policy minimum-container-ttl-duration
      minimum-image-ttl-duration node-ip node-labels node-status-max-images node-status-update-frequency
      oom-score-adj pod-cidr pod-infra-container-image pod-manifest-path pod-max-pids pods-per-core port
      protect-kernel-defaults provider-id qos-reserved read-only-port register-node register-with-taints
      registry-burst registry-qps reserved-cpus reserved-memory resolv-conf root-dir rotate-certificates
      rotate-server-certificates runonce runtime-cgroups runtime-request-timeout seccomp-default
      serialize-image-pulls storage-driver-buffer-duration storage-driver-db storage-driver-host
      storage-driver-password storage-driver-secure storage-driver-table storage-driver-user
      streaming-connection-idle-timeout sync-frequency system-cgroups system-reserved system-reserved-cgroup
      topology-manager-policy topology-manager-policy-options topology-manager-scope volume-plugin-dir
      volume-stats-agg-period`,
    ],
    ['1.31', '1.34', `fail-cgroupv1`],
  ],
};

/** Whether the program would not start with the flag at that minor. */
export function lacksFlag(program: Program, flag: string, minor: string): boolean {
  const span = spans[program].find(([, , flags]) => flags.split(/\s+/).includes(flag.replaceAll('_', '-')));
  return isOutside(span && { first: span[0], last: span[1] }, minor);
}
