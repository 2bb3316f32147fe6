import { Document, parse, visit } from 'yaml';

/** YAML 1.1 takes some of these for line breaks, and refuses the others. The library writes all of them as they are. */
const unsafe = /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g;

/** Kubernetes and cloud-init read YAML 1.1, where a bare `no` or `1:30` is not text, so those are quoted. */
export function toYaml(...documents: unknown[]): string {
  return documents.map(textOf).join('---\n');
}

function textOf(value: unknown): string {
  const document = new Document(value, { compat: 'yaml-1.1', aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, scalar) {
      if (typeof scalar.value === 'string' && needsQuotes(scalar.value)) scalar.type = 'QUOTE_DOUBLE';
    },
  });
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return document.toString({ lineWidth: 0 }).replace(unsafe, escaped);
}

/**
 * `<<` would merge, `=` has a meaning of its own, and a block can lose its leading spaces.
 * Go's and Python's readers stumble over tabs outside quotes.
 */
function needsQuotes(text: string): boolean {
  return text === '<<' || text === '=' || /^\s|^[^\n]*\t/.test(text) || text.search(unsafe) >= 0;
}

/** For YAML that slipway wrote. */
export function fromYaml(text: string): unknown {
  return parse(text);
}
