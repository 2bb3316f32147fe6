import {
  type Alias,
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  type Node,
  type Scalar,
  visit,
  type YAMLMap,
} from 'yaml';
import { isJsonObject, type Json, type JsonObject } from '../../base/json.ts';
import { sizeInWords } from '../../base/limits.ts';
import { errorAt, type Finding, type Path, type Position, quote, Unreadable } from '../findings.ts';
import {
  brokenCharacter,
  brokenCharacterMessage,
  bytesPerValue,
  maxAliasBytes,
  maxDepth,
  reservedKey,
  reservedKeyMessage,
  tooDeep,
} from './limits.ts';
import { asKubernetes, asWritten, losesDigits } from './scalars.ts';
import { parseSyntax, type Syntax } from './syntax.ts';

/** Plain data, and the way back to where each part of it was written. */
export interface Input {
  value: Json;
  findings: Finding[];
  /** The place of the path, or of the nearest thing around it that was written. */
  locate(path: Path, onKey?: boolean): Position | undefined;
}

/** Says whether the map at a path is a Kubernetes object, whose values are read by Kubernetes' rules. */
export type IsKubernetes = (path: Path) => boolean;

interface Place {
  key: number;
  value: number;
  inside?: Map<string | number, Place>;
}

interface Where {
  path: Path;
  depth: number;
  kubernetes: boolean;
  /** The offset of the outermost alias that led here. */
  alias?: number;
}

/** One input for each document that is not empty. */
export function parseDocuments(text: string, isKubernetes: IsKubernetes): Input[] {
  const syntax = parseSyntax(text);
  const reader = new ValueReader(syntax, isKubernetes);
  return syntax.documents.map((document) => reader.read(document));
}

/** Stands in for the library's `toJS`, which keeps neither places nor the text of numbers. */
class ValueReader {
  private readonly syntax: Syntax;
  private readonly isKubernetes: IsKubernetes;
  private readonly targets = new Map<Alias, Node | undefined>();
  private findings: Finding[] = [];
  private aliasBytes = 0;

  constructor(syntax: Syntax, isKubernetes: IsKubernetes) {
    this.syntax = syntax;
    this.isKubernetes = isKubernetes;
  }

  read(document: Document.Parsed): Input {
    const anchors = new Map<string, Node>();
    visit(document, {
      Node: (_, node) => {
        if (isAlias(node)) this.targets.set(node, anchors.get(node.source));
        else if (node.anchor) anchors.set(node.anchor, node);
        if (isScalar(node) && brokenCharacter.test(node.source ?? ''))
          throw this.refuse('bad-encoding', brokenCharacterMessage, offsetOf(node));
      },
    });
    this.findings = [];
    const start = offsetOf(document.contents);
    const root: Place = { key: start, value: start };
    const value = this.value(document.contents, root, { path: [], depth: 0, kubernetes: false });
    const locate = (path: Path, onKey = false): Position => {
      let place = root;
      for (const part of path) {
        const next = place.inside?.get(part);
        if (!next) break;
        place = next;
      }
      return this.syntax.positionAt(onKey ? place.key : place.value);
    };
    return { value, findings: this.findings, locate };
  }

  private value(node: unknown, place: Place, where: Where): Json {
    if (where.depth > maxDepth) throw this.refuse('too-deep', tooDeep, where.alias ?? offsetOf(node));
    this.spend(node, where);
    if (isAlias(node)) {
      const target = this.targets.get(node);
      if (target) return this.value(target, place, { ...where, alias: where.alias ?? offsetOf(node) });
      // The name is not shown, as it may be a password.
      const message =
        'No anchor comes before this alias. Define it first, or put a value that starts with "*" in quotes.';
      throw this.refuse('syntax', message, offsetOf(node));
    }
    if (isScalar(node)) return where.kubernetes ? this.kubernetesScalar(node, where) : asWritten(node);
    if (isMap(node)) {
      return this.map(node, place, { ...where, kubernetes: where.kubernetes || this.isKubernetes(where.path) });
    }
    if (!isSeq(node)) return null;
    return node.items.map((item, index) =>
      this.value(item, placeIn(place, index, { key: offsetOf(item), value: offsetOf(item) }), below(where, index)),
    );
  }

  private kubernetesScalar(node: Scalar, { path }: Where): Json {
    // A schema's bounds are floating point in Kubernetes too, and often those of an int64.
    if (losesDigits(node) && !['minimum', 'maximum'].includes(String(path.at(-1)))) {
      const message = 'An integer above 2^53 would be rounded. If it is text, quote it; else apply it with kubectl.';
      this.report(path, 'invalid-value', message, offsetOf(node));
    }
    return asKubernetes(node);
  }

  private map(node: YAMLMap, place: Place, where: Where): JsonObject {
    const result: JsonObject = {};
    const own = new Map<string, number>();
    for (const pair of node.items) {
      const at = offsetOf(pair.key);
      const keyNode = isAlias(pair.key) ? this.targets.get(pair.key) : pair.key;
      if (!isScalar(keyNode)) {
        throw this.refuse('syntax', 'A key must be text. If this is a {{ template }}, fill it in first.', at);
      }
      this.spend(keyNode, isAlias(pair.key) ? { ...where, alias: at } : where);
      const key = keyNode.source ?? '';
      const first = own.get(key);
      if (key === reservedKey) {
        this.report([...where.path, key], 'reserved-key', reservedKeyMessage, at);
      } else if (first !== undefined) {
        const advice = key === '<<' ? 'Merge several maps as <<: [*a, *b].' : 'Keep one of the two.';
        const message = `${quote(key)} is already set on line ${this.syntax.positionAt(first).line}. ${advice}`;
        this.report([...where.path, key], 'duplicate-key', message, at);
      } else if (key === '<<' && keyNode.type === 'PLAIN') {
        own.set(key, at);
        this.merge(pair.value, result, place, where);
      } else {
        own.set(key, at);
        const inner = placeIn(place, key, { key: at, value: isScalar(pair.value) ? offsetOf(pair.value) : at });
        result[key] = this.value(pair.value, inner, below(where, key));
      }
    }
    return result;
  }

  /** A map's own keys win over merged ones, and earlier merged maps over later ones. */
  private merge(node: unknown, result: JsonObject, place: Place, where: Where): void {
    for (const source of isSeq(node) ? node.items : [node]) {
      const from: Place = { ...place, inside: undefined };
      const merged = this.value(source, from, { ...where, depth: where.depth + 1 });
      if (!isJsonObject(merged)) {
        throw this.refuse(
          'syntax',
          'Only maps can be merged. Write <<: *name, with an anchor on a map.',
          offsetOf(source),
        );
      }
      for (const [key, value] of Object.entries(merged)) {
        if (Object.hasOwn(result, key)) continue;
        result[key] = value;
        placeIn(place, key, from.inside?.get(key) ?? from);
      }
    }
  }

  private spend(node: unknown, { alias }: Where): void {
    if (alias === undefined) return;
    this.aliasBytes += bytesPerValue + (isScalar(node) ? (node.source?.length ?? 0) : 0);
    if (this.aliasBytes <= maxAliasBytes) return;
    const message = `Aliases add more than the limit of ${sizeInWords(maxAliasBytes)}. Use fewer or smaller ones.`;
    throw this.refuse('too-large', message, alias);
  }

  private report(path: Path, code: string, message: string, offset: number): void {
    this.findings.push({ ...errorAt(path, code, message), position: this.syntax.positionAt(offset) });
  }

  private refuse(code: string, message: string, offset: number): Unreadable {
    return new Unreadable(code, message, this.syntax.positionAt(offset));
  }
}

function offsetOf(node: unknown): number {
  return isNode(node) ? (node.range?.[0] ?? 0) : 0;
}

function below(where: Where, part: string | number): Where {
  return { ...where, path: [...where.path, part], depth: where.depth + 1 };
}

function placeIn(parent: Place, part: string | number, place: Place): Place {
  parent.inside ??= new Map();
  parent.inside.set(part, place);
  return place;
}
