import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { type KubeconfigEntry, kubeconfigText } from '../../src/kube/kubeconfig.ts';
import { KubeconfigDocument } from '../../src/kube/kubeconfig-document.ts';

const entry: KubeconfigEntry = { name: 'demo', server: 'https://a', caPem: 'ca', certPem: 'cert', keyPem: 'key' };
const ours: unknown = parse(kubeconfigText(entry));

const theirs = `# my clusters
apiVersion: v1
kind: Config
preferences: {}
x-unknown: [1e5, yes, 12345678901234567890123]
clusters:
# production
- name: prod
  cluster:
    server: https://prod # careful
    insecure-skip-tls-verify: true
users:
- name: prod
  user:
    token: 0123
    expiry: 2030-01-01T00:00:00Z
    env: null
contexts:
- name: prod
  context: {cluster: prod, user: prod}
current-context: "" # none yet
`;

function put(text: string, added: KubeconfigEntry = entry): string {
  const document = new KubeconfigDocument(text, 'config');
  document.put(added);
  return document.toString();
}

function remove(text: string, name = entry.name): string {
  const document = new KubeconfigDocument(text, 'config');
  document.remove(name);
  document.clearCurrentContext(name);
  return document.toString();
}

it('writes a kubeconfig with its data embedded', () => {
  expect(ours).toEqual({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'demo', cluster: { server: 'https://a', 'certificate-authority-data': 'Y2E=' } }],
    users: [{ name: 'demo', user: { 'client-certificate-data': 'Y2VydA==', 'client-key-data': 'a2V5' } }],
    contexts: [{ name: 'demo', context: { cluster: 'demo', user: 'demo' } }],
    'current-context': 'demo',
  });
});

describe('KubeconfigDocument', () => {
  it.each([
    '',
    '\n',
    '---\n',
    'null',
    '{}',
    '\uFEFF',
    '# nothing yet\n',
    'clusters: null\nusers:\ncontexts: []\ncurrent-context:\n',
    'clusters: ~ # none\nusers: [] # none\ncontexts: # none\n',
    '{"clusters": null, "users": []}',
    '{kind: Config, clusters: []}',
  ])('fills %j', (text) => {
    const result = put(text);
    expect(parse(result)).toEqual(ours);
    expect(result.split('#').length).toBe(text.split('#').length);
    expect(parse(remove(result))).toMatchObject({ clusters: [], users: [], contexts: [], 'current-context': '' });
  });

  it.each([
    ['as kubectl lays it out', theirs],
    ['with indented lists', theirs.replace(/^(- | {2}|# production)/gm, '  $1')],
    ['with a BOM and CRLF', `\uFEFF${theirs.replaceAll('\n', '\r\n')}`],
    ['in JSON', `${JSON.stringify(parse(theirs), null, '\t')}\n`],
  ])('gives back, byte for byte, a file %s', (_, text) => {
    expect(parse(put(text)).clusters).toHaveLength(2);
    expect(remove(put(text))).toBe(text);
  });

  it('keeps JSON as JSON', () => {
    expect(JSON.parse(put('{"kind":"Config"}'))).toEqual(ours);
  });

  it('keeps comments around the entry that it removes or replaces', () => {
    const text = 'users:\n- name: a\n# above\n- name: demo\n  user: {}\n  # below\n- name: b\n# last\n- name: demo\n';
    expect(remove(text).match(/# \w+/g)).toEqual(['# above', '# below', '# last']);
    expect(put(text)).toMatch(/# above.*# below/s);
    expect(parse(put(text)).users).toMatchObject([{ name: 'a' }, { name: 'demo' }, { name: 'b' }]);
  });

  it('keeps the chosen namespace only for the same cluster', () => {
    const text = put('').replace('user: demo', 'user: demo\n    namespace: web');
    expect(put(text, { ...entry, server: 'https://b' })).toContain('namespace: web');
    expect(put(text, { ...entry, caPem: 'new' })).not.toContain('namespace');
  });

  it('keeps a name that looks like a number or a boolean as text', () => {
    const names = fc.oneof(fc.constantFrom('no', 'null', '123', '0x1f', '1e3'), fc.stringMatching(/^[a-z0-9.-]{1,8}$/));
    fc.assert(
      fc.property(names, (name) => {
        const text = put(theirs, { ...entry, name });
        expect(parse(text, { version: '1.1' })).toMatchObject({ 'current-context': name, users: [{}, { name }] });
        expect(put(text, { ...entry, name })).toBe(text);
        expect(remove(text, name)).toBe(theirs);
      }),
      { seed: 1, numRuns: 40 },
    );
  });

  it.each([
    ['users:\n- user: {token: s3cret\n', 'not valid YAML'],
    ['a: s3cret\n---\nb: 1\n', 'multiple docs at line 2'],
    ['s3cret', 'not a map'],
    ['kind: Secret\ndata: s3cret', '`kind` is not Config'],
    ['users: s3cret', '`users` is not a list'],
    ['users:\n- {name: demo, user: &s3cret {}}\n- {name: b, user: *s3cret}', 'YAML alias'],
  ])('refuses %j without quoting it', (text, message) => {
    expect(() => put(text)).toThrow(message);
    expect(() => put(text)).not.toThrow('s3cret');
  });
});
