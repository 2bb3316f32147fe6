/** ARM keeps the case of no ID or name. */
export function same(a: string | undefined, b: string | undefined): boolean {
  return a !== undefined && a.toLowerCase() === b?.toLowerCase();
}

export function groupId(subscriptionId: string, group: string): string {
  return `/subscriptions/${subscriptionId}/resourceGroups/${group}`;
}

/** `names` are those of the resource's parents and then its own. Without the last, this is the path of their list. */
export function resourceId(scope: string, type: string, ...names: string[]): string {
  const [provider, ...types] = type.split('/');
  return [scope, 'providers', provider, ...types.flatMap((part, index) => [part, names[index] ?? []].flat())].join('/');
}

/** The type of what an ID or the path of a list names, such as `Microsoft.Compute/disks`. */
export function typeOf(path: string): string {
  const parts = path.split('/').slice(1);
  // Words and names alternate, and a name may be `providers` too.
  const at = parts.findLastIndex((part, index) => index % 2 === 0 && same(part, 'providers'));
  if (at < 0 || parts.length <= at + 2)
    return parts.length <= 2 ? 'Microsoft.Resources/subscriptions' : 'Microsoft.Resources';
  return [parts[at + 1], ...parts.slice(at + 2).filter((_, index) => index % 2 === 0)].join('/');
}

/** For messages, such as `disks/etcd-0`. */
export function shortId(path: string): string {
  return path.replace(/^.*\/providers\/[^/]+\/(?=.)|^\/subscriptions\/[^/]+\//i, '');
}
