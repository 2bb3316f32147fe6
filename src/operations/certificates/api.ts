// Part of the library's contract: nothing here may name an internal type.

/** What `status` knows from the cluster's folder, so with or without an API. */
export interface Lifecycle {
  /** What needs attention but leaves the cluster healthy, a sentence each. */
  warnings: string[];
  /** The one that expires first. Null before any is made. */
  certificates: Expiry | null;
  /** The phase that an unfinished `rotate-certs` has reached. */
  rotation: RotationPhase | null;
  /** An upgrade to `to` that is unfinished, or whose rollback is. */
  upgrade: { to: string; state: 'unfinished' | 'rolling-back' } | null;
  /** The parts that run an earlier version than `kubernetes`. */
  behind: { part: 'control-plane' | 'kubelet' | 'add-ons'; node: string | null; version: string }[];
}

export interface Expiry {
  /** Its path in the cluster's folder. */
  file: string;
  isAuthority: boolean;
  /** In ISO 8601. */
  expiresAt: string;
  expired: boolean;
}

/**
 * `renewing` keeps the authorities. New ones come by `trusting`, `issuing`, `paused` if asked for, and `dropping`;
 * or, once one has expired, by `replacing`.
 */
export type RotationPhase = 'renewing' | 'trusting' | 'issuing' | 'paused' | 'dropping' | 'replacing';

export interface RotationChoices {
  /** Replace the cluster's, etcd's and the front proxy's authorities too. */
  ca?: boolean | undefined;
  /** With `ca`: stop while the old authorities are still trusted. The same call without it finishes. */
  pause?: boolean | undefined;
}

export interface RotationResult {
  cluster: string;
  authorities: 'kept' | 'both-trusted' | 'replaced';
  /** When the first certificate now expires, in ISO 8601. */
  expiresAt: string;
  /** Those that have new certificates. */
  nodes: string[];
  /** Those that could not be reached, and keep their old ones. */
  skipped: string[];
  /** The files that were given the new keys. */
  kubeconfigs: string[];
  /** As `namespace/name`: pods with a service account token that started before they could know the new CA. */
  podsToRestart: string[];
}
