import { isJsonObject, type Json } from '../../../base/json.ts';
import { type Finding, formatPath, noEffect, type Path, refusal, startsWith } from '../../findings.ts';
import { type Draft, Placed } from '../placed.ts';

interface Found {
  value: Json;
  path: Path;
}

/** As in Go, a field with its type's zero value is not set. */
function isSet(value: Json | undefined): value is Json {
  return typeof value === 'object' && value !== null ? Object.values(value).some(isSet) : Boolean(value);
}

/** What has been said of a platform's fields so far. Whatever nobody asks for is reported, so none is dropped silently. */
export class Ledger {
  readonly findings: Finding[] = [];
  private readonly roots: Found[] = [];
  private readonly asked = new Map<string, Path>();

  open(value: Json, path: Path): Fields {
    this.roots.push({ value, path });
    return new Fields([{ value, path }], path, this);
  }

  note(path: Path): void {
    this.asked.set(formatPath(path), path);
  }

  unasked(): Finding[] {
    const asked = [...this.asked.values()];
    const within = ({ value, path }: Found): Finding[] => {
      if (!isSet(value) || this.asked.has(formatPath(path))) return [];
      const isEntered = this.roots.some((root) => root.path === path) || asked.some((one) => startsWith(one, path));
      if (isEntered) return partsOf({ value, path }).flatMap(within);
      return [noEffect(path, 'slipway has no such setting, or no machine takes it from here')];
    };
    return this.roots.flatMap(within);
  }
}

function partsOf({ value, path }: Found): Found[] {
  if (Array.isArray(value)) return value.map((item, index) => ({ value: item, path: [...path, index] }));
  return Object.entries(isJsonObject(value) ? value : {}).map(([key, item]) => ({ value: item, path: [...path, key] }));
}

/** A map of an install-config, perhaps laid over others. Keys match in any letter case. */
export class Fields {
  constructor(
    /** The first that has a field counts. */
    private readonly layers: Found[],
    /** Where the user would write a field that is missing. */
    readonly path: Path,
    private readonly ledger: Ledger,
  ) {}

  over(defaults: Fields): Fields {
    const layers = [...this.layers, ...defaults.layers];
    return new Fields(layers, layers.find(({ value }) => isSet(value))?.path ?? this.path, this.ledger);
  }

  below(key: string): Fields {
    const layers = this.find(key);
    return new Fields(layers, layers[0]?.path ?? [...this.path, key], this.ledger);
  }

  items(key: string): Fields[] {
    const [list] = this.find(key);
    const items = list && Array.isArray(list.value) ? partsOf(list) : [];
    return items.map((item) => new Fields([item], item.path, this.ledger));
  }

  has(key: string): boolean {
    return this.find(key).length > 0;
  }

  /** The field for the draft, as it is or as `change` makes it. */
  take(key: string, change: (value: Json) => Draft = (value) => value): Placed | undefined {
    const found = this.use(key);
    return found && new Placed(change(found.value), found.path);
  }

  /** For a map in which `false` and 0 mean something. */
  takeWhole(key: string): Placed | undefined {
    const found = this.layers.flatMap(partsOf).find(({ path }) => path.at(-1) === key);
    if (found) this.ledger.note(found.path);
    return found && new Placed(found.value, found.path);
  }

  texts(key: string): string[] {
    const { value } = this.use(key) ?? {};
    return Array.isArray(value) ? value.map(String) : [];
  }

  /** Says that the whole map has no effect. */
  dismiss(reason: string): void {
    this.ledger.note(this.path);
    this.report(noEffect(this.path, reason));
  }

  /** For a part of a name or a word to compare. */
  text(key: string): string | undefined {
    const { value } = this.use(key) ?? {};
    return typeof value === 'object' ? JSON.stringify(value) : value?.toString();
  }

  /** What `meanings` has for the field's word. */
  choose(key: string, meanings: Record<string, Json>): Placed | undefined {
    const [word, found] = [this.text(key), this.use(key)];
    if (!found) return undefined;
    const meaning = Object.entries(meanings).find(([known]) => known.toLowerCase() === word?.toLowerCase());
    if (meaning) return new Placed(meaning[1], found.path);
    const message = `This is not a choice here. Use ${Object.keys(meanings).join(' or ')}.`;
    this.report({ severity: 'error', code: 'invalid-value', message, path: found.path });
    return undefined;
  }

  /** `unless` are values that ask for what slipway does anyway. */
  idle(key: string, reason: string, ...unless: string[]): void {
    this.judge(key, unless, (path) => noEffect(path, reason));
  }

  refuse(key: string, reason: string, ...unless: string[]): void {
    this.judge(key, unless, (path) => refusal(path, reason));
  }

  report(finding: Finding): void {
    this.ledger.findings.push(finding);
  }

  private judge(key: string, unless: string[], verdict: (path: Path) => Finding): void {
    const found = this.use(key);
    if (found && !unless.some((usual) => usual === found.value)) this.report(verdict(found.path));
  }

  private use(key: string): Found | undefined {
    const [found] = this.find(key);
    if (found) this.ledger.note(found.path);
    return found;
  }

  private find(key: string): Found[] {
    const isIt = ({ value, path }: Found): boolean =>
      String(path.at(-1)).toLowerCase() === key.toLowerCase() && isSet(value);
    return this.layers.flatMap((layer) => partsOf(layer).find(isIt) ?? []);
  }
}
