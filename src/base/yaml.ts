import { parse, stringify } from 'yaml';

/** Kubernetes reads YAML 1.1, where a bare `no` or `1:30` is not text, so those are quoted. */
export function toYaml(...documents: unknown[]): string {
  return documents
    .map((document) => stringify(document, { compat: 'yaml-1.1', aliasDuplicateObjects: false, lineWidth: 0 }))
    .join('---\n');
}

/** For YAML that slipway wrote. */
export function fromYaml(text: string): unknown {
  return parse(text);
}
