import { SlipwayError } from '../../base/errors.ts';
import { containerdConfigVersion, renderContainerdConfig } from '../containerd-patches.ts';
import { errorAt, type Finding, type Path } from '../findings.ts';
import { applyKubeadmPatches } from '../kubeadm-patches.ts';
import { patchesOf } from './patches.ts';
import type { Subject } from './subject.ts';

/** Merges the patches into empty documents, so that what the merge refuses is known before anything is made. */
export function checkMerges({ spec }: Subject): Finding[] {
  const base = { version: containerdConfigVersion };
  return [
    ...patchesOf(spec).flatMap(({ path, patch }) =>
      refusal(path, () => applyKubeadmPatches({ kind: patch.kind }, [patch])),
    ),
    ...refusal(['containerdPatches'], () => renderContainerdConfig(base, spec.containerdPatches)),
  ];
}

function refusal(path: Path, merge: () => unknown): Finding[] {
  try {
    merge();
    return [];
  } catch (error) {
    if (!(error instanceof SlipwayError)) throw error;
    return [errorAt(path, error.code, [error.message, error.hint].filter(Boolean).join(' '))];
  }
}
