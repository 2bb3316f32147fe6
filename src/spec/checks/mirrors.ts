import { type Finding, warningAt } from '../findings.ts';
import type { Subject } from './subject.ts';

const pathOf = (repository: string): string => repository.replace(/^[^/]*/, '');

/** containerd mirrors whole registries by name, and can only put a prefix before an image's path. */
export function* checkMirrors({ spec }: Subject): Generator<Finding> {
  for (const [index, { source, mirrors }] of (spec.mirrors ?? []).entries()) {
    if (source.startsWith('*')) {
      const message = 'containerd takes no wildcard, so these mirrors are not used. Name each registry.';
      yield warningAt(['mirrors', index, 'source'], 'mirror-ignored', message);
      continue;
    }
    for (const [place, mirror] of mirrors.entries()) {
      if (pathOf(mirror).endsWith(pathOf(source))) continue;
      const message = `containerd cannot rename a repository, so this mirror is not used. Its path must end in ${pathOf(source)}.`;
      yield warningAt(['mirrors', index, 'mirrors', place], 'mirror-ignored', message);
    }
  }
}
