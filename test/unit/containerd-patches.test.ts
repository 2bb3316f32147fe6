import fc from 'fast-check';
import { parse } from 'smol-toml';
import { describe, expect, it } from 'vitest';
import { renderContainerdConfig } from '../../src/spec/containerd-patches.ts';

const cri = 'io.containerd.grpc.v1.cri';
const registry = `plugins."${cri}".registry`;
const base = { version: 2, plugins: { [cri]: { sandbox_image: 'pause', registry: { config_path: '/certs.d' } } } };
const mirror = `[${registry}.mirrors."localhost:5000"]\nendpoint = ["http://registry:5000"]`;

function render(...patches: string[]): string {
  return renderContainerdConfig(base, patches);
}

describe('renderContainerdConfig', () => {
  it('renders the base alone', () => {
    expect(parse(render())).toEqual(base);
    expect(render('')).toContain('version = 2\n');
  });

  it('merges tables and replaces lists, in order', () => {
    const text = render(`[plugins."${cri}"]\nlist = [1]\na = true`, `version = 2\n[plugins."${cri}"]\nlist = [2]`);
    expect(parse(text)).toEqual({ version: 2, plugins: { [cri]: { ...base.plugins[cri], list: [2], a: true } } });
  });

  it('keeps integers and floats apart', () => {
    fc.assert(
      fc.property(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), fc.integer(), (integer, whole) => {
        const lines = [`a = ${integer}`, `b = ${whole}.0`, 'c = 0.02'];
        expect(render(lines.join('\n')).split('\n')).toEqual(expect.arrayContaining(lines));
      }),
      { seed: 1, numRuns: 50 },
    );
  });

  it.each([mirror, `[${registry}.configs."r:5000".tls]\ninsecure_skip_verify = true`])(
    'drops config_path for %s',
    (patch) => {
      expect(render(patch)).not.toContain('config_path');
      expect(render()).toContain('config_path');
    },
  );

  it.each([`[${registry}.configs."r:5000".auth]\nusername = "u"`, `[${registry}.mirrors]`])(
    'keeps config_path for %s',
    (patch) => expect(render(patch)).toContain('config_path = "/certs.d"'),
  );

  it('refuses mirrors beside a config_path that a patch asks for', () => {
    expect(() => render(`[${registry}]\nconfig_path = "/mine"`, mirror)).toThrow('refuses them together');
    expect(render(`[${registry}]\nconfig_path = ""`, mirror)).toContain('config_path = ""');
  });

  it('refuses a patch for another config version', () => {
    expect(() => render('version = 3')).toThrow('config version 3, but the nodes use version 2');
  });

  it('places a syntax error without quoting the patch', () => {
    const attempt = (): string => render('', 'a = 1\npassword = hunter2');
    expect(attempt).toThrow(/patch 2 is not valid TOML: .*line 2/);
    expect(attempt).not.toThrow('hunter2');
  });
});
