import { type Document, isMap, isNode, isScalar, isSeq, parseDocument, Scalar, YAMLMap, YAMLSeq } from 'yaml';
import { SlipwayError } from '../base/errors.ts';
import { type KubeconfigEntry, kubeconfigText } from './kubeconfig.ts';

const sections = ['clusters', 'users', 'contexts'] as const;
type Section = (typeof sections)[number];

const byteOrderMark = '\uFEFF';

/** A user's kubeconfig, edited so that all that is not ours stays as it was written. */
export class KubeconfigDocument {
  readonly #file: string;
  readonly #original: string;
  readonly #document: Document;
  readonly #isJson: boolean;
  #changed = false;

  /** `file` is only for messages. */
  constructor(text: string, file: string) {
    this.#file = file;
    this.#original = text;
    const body = text.replace(/^\uFEFF/, '').replaceAll('\r\n', '\n');
    this.#isJson = isJsonText(body);
    this.#document = parseVerbatim(body, this.#isJson);

    // The parser's messages quote the file, so only the kind of fault and its place are passed on.
    const [error] = this.#document.errors;
    if (error) {
      const fault = error.code.toLowerCase().replaceAll('_', ' ');
      throw this.#invalid(`it is not valid YAML (${fault} at line ${error.linePos?.[0].line ?? 1})`);
    }
    const root = this.#document.contents;
    if (isNull(root)) this.#document.contents = withCommentsOf(root, new YAMLMap());
    else if (!isMap(root)) throw this.#invalid('it is not a map of clusters, users and contexts');
    const kind = this.#document.get('kind');
    if (kind && kind !== 'Config') throw this.#invalid('its `kind` is not Config');
    for (const section of sections) {
      const list = this.#document.get(section, true);
      if (!isNull(list) && !isSeq(list)) throw this.#invalid(`\`${section}\` is not a list`);
    }
  }

  hasContext(name: string): boolean {
    return this.#find('contexts', name) !== undefined;
  }

  /** Whether the cluster called `name` is the one with this CA, and not a namesake. While a CA is replaced, each side has two. */
  hasCluster(name: string, caPem: string): boolean {
    const data = this.#find('clusters', name)?.getIn(['cluster', 'certificate-authority-data']);
    if (typeof data !== 'string') return false;
    const ours = authoritiesIn(caPem);
    return authoritiesIn(Buffer.from(data, 'base64').toString()).some((authority) => ours.includes(authority));
  }

  /** Gives the entry's cluster and user its keys, and changes nothing else. */
  renew({ name, caPem, certPem, keyPem }: KubeconfigEntry): void {
    if (!this.hasCluster(name, caPem)) return;
    const replace = (section: Section, path: string[], pem: string): void => {
      const item = this.#find(section, name);
      // The user may have come to sign in another way.
      if (item?.hasIn(path)) item.setIn(path, Buffer.from(pem).toString('base64'));
    };
    replace('clusters', ['cluster', 'certificate-authority-data'], caPem);
    replace('users', ['user', 'client-certificate-data'], certPem);
    replace('users', ['user', 'client-key-data'], keyPem);
    this.#changed = true;
  }

  /** Adds the entry, in place of any of that name, and makes its context current. */
  put(entry: KubeconfigEntry): void {
    const ours = parseVerbatim(kubeconfigText(entry), false);
    // The namespace that the user chose is still good while the cluster is the same one.
    const namespace = this.#find('contexts', entry.name)?.getIn(['context', 'namespace'], true);
    if (namespace && this.hasCluster(entry.name, entry.caPem)) {
      ours.setIn(['contexts', 0, 'context', 'namespace'], namespace);
    }
    for (const key of ['apiVersion', 'kind']) if (!this.#document.get(key)) this.#set(key, ours.get(key, true));
    for (const section of sections) {
      const list = this.#list(section) ?? new YAMLSeq();
      if (list.items.length === 0) {
        list.flow = false;
        this.#set(section, list);
      }
      const old = this.#find(section, entry.name);
      const item = withCommentsOf(old, ours.getIn([section, 0]));
      if (old) list.items = list.items.map((other) => (other === old ? item : other));
      else list.items.push(item);
      // kubectl refuses a file that has a name twice.
      list.items = list.items.filter((other) => other === item || !isNamed(other, entry.name));
    }
    this.#set('current-context', ours.get('current-context', true));
  }

  /** Removes the cluster, the user and the context called `name`. */
  remove(name: string): void {
    for (const section of sections) {
      const list = this.#list(section);
      for (let item = this.#find(section, name); list && item; item = this.#find(section, name)) {
        const index = list.items.indexOf(item);
        list.items.splice(index, 1);
        // The parser hangs a comment on the nearest entry, though it may be about another.
        const next = list.items[index];
        if (isNode(next)) next.commentBefore = joinComments(item.commentBefore, item.comment, next.commentBefore);
        else list.comment = joinComments(item.commentBefore, item.comment, list.comment);
        this.#changed = true;
      }
    }
  }

  clearCurrentContext(name: string): void {
    if (this.#document.get('current-context') !== name) return;
    this.#set('current-context', Object.assign(new Scalar(''), { type: Scalar.QUOTE_DOUBLE }));
  }

  toString(): string {
    if (!this.#changed) return this.#original;
    const body = this.#isJson ? this.#toJson() : this.#toYaml();
    const text = this.#original.includes('\r\n') ? body.replaceAll('\n', '\r\n') : body;
    return this.#original.startsWith(byteOrderMark) ? byteOrderMark + text : text;
  }

  #toJson(): string {
    return `${JSON.stringify(this.#document.toJS(), null, /^[ \t]+/m.exec(this.#original)?.[0] ?? 2)}\n`;
  }

  #toYaml(): string {
    // kubectl writes lists flush with their key; people often indent them.
    const indentSeq = /^(clusters|users|contexts):.*\s+^ +- /m.test(this.#original);
    try {
      return this.#document.toString({ lineWidth: 0, indentSeq, flowCollectionPadding: false });
    } catch {
      throw this.#invalid('another entry refers to the one being changed through a YAML alias');
    }
  }

  #list(section: Section): YAMLSeq | undefined {
    const list = this.#document.get(section, true);
    return isSeq(list) ? list : undefined;
  }

  #find(section: Section, name: string): YAMLMap | undefined {
    return this.#list(section)?.items.find((item) => isNamed(item, name));
  }

  #set(key: string, node: unknown): void {
    this.#document.set(key, withCommentsOf(this.#document.get(key, true), node));
    this.#changed = true;
  }

  #invalid(reason: string): SlipwayError {
    return new SlipwayError('invalid-kubeconfig', `The kubeconfig ${this.#file} was left unchanged: ${reason}.`, {
      hint: 'Repair the file, or set KUBECONFIG to another one.',
    });
  }
}

function authoritiesIn(bundle: string): string[] {
  return bundle.replace(/\s/g, '').split(/(?<=-----ENDCERTIFICATE-----)/);
}

/** Reads YAML scalars as text, so that a token such as `0123` or `1e5` is written back as it was. */
function parseVerbatim(text: string, isJson: boolean): Document {
  return parseDocument(text, isJson ? {} : { schema: 'failsafe', customTags: ['null'] });
}

function isJsonText(text: string): boolean {
  try {
    return JSON.parse(text) !== null;
  } catch {
    return false;
  }
}

function isNull(node: unknown): boolean {
  return node === undefined || node === null || (isScalar(node) && node.value === null);
}

function isNamed(item: unknown, name: string): item is YAMLMap {
  return isMap(item) && item.get('name') === name;
}

function withCommentsOf<T>(old: unknown, node: T): T {
  if (isNode(old) && isNode(node)) Object.assign(node, { commentBefore: old.commentBefore, comment: old.comment });
  return node;
}

function joinComments(...comments: (string | null | undefined)[]): string | undefined {
  return comments.filter(Boolean).join('\n') || undefined;
}
