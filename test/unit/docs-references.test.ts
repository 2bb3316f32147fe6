import { expect, test } from 'vitest';
import { addonsReference } from '../support/manual/addons-reference.ts';
import { codesInSource } from '../support/manual/codes.ts';
import { commandReference } from '../support/manual/command-reference.ts';
import { configReference } from '../support/manual/config-reference.ts';
import { modelReference } from '../support/manual/model-reference.ts';
import { readPage } from '../support/manual/pages.ts';

test.each([
  ['command-reference.md', commandReference],
  ['config-reference.md', configReference],
  ['aks-engine-fields.md', modelReference],
  ['cloud-addons.md', addonsReference],
])('docs/%s is current (npm run docs writes it)', async (name, text) => {
  await expect(text()).toMatchFileSnapshot(`../../docs/${name}`);
});

test('docs/troubleshooting.md has each code of the source once, and no other', () => {
  const raised = codesInSource();
  const rows = readPage('docs/troubleshooting.md').prose.matchAll(/^\| (`.*?`) +\| \S.*? \| \S.*\|$/gm);
  const listed = [...rows].flatMap(([, cell = '']) => cell.replaceAll('`', '').split(', '));
  expect({
    missing: [...raised].filter(([code]) => !listed.includes(code)).map(([code, places]) => `${code} (${places[0]})`),
    neverRaised: listed.filter((code) => !raised.has(code)),
    twice: listed.filter((code, index) => listed.indexOf(code) !== index),
  }).toEqual({ missing: [], neverRaised: [], twice: [] });
});
