export { type FailureKind, type Problem, SlipwayError } from './base/errors.ts';
export type { SlipwayEvent } from './base/events.ts';
export type { CheckReport, CheckResult } from './operations/checks/check.ts';
export { type Cluster, type ExecResult, openCluster } from './operations/cluster.ts';
export { type Validation, validateConfig } from './operations/config.ts';
export { type CreateOptions, createCluster } from './operations/create/create.ts';
export { type DeleteOptions, deleteCluster } from './operations/delete.ts';
export {
  type FetchOptions,
  type FetchResult,
  fetchRelease,
  listVersions,
  type VersionInfo,
} from './operations/fetch.ts';
export {
  type ClusterStatus,
  type ClusterSummary,
  listClusters,
  type NodeInfo,
  type PublishedPort,
} from './operations/status.ts';
export type { ClusterConfig } from './spec/config.ts';
