// Google's types are known by their series. An N1 machine has the GPUs that its config attaches.
import { asText, type JsonObject, listAt, valueAt } from '../../base/json.ts';
import { type Hardware, noSgx } from './size.ts';

type Gpus = NonNullable<Hardware['has']['nvidia']>;

/** By the start of the type's name. The first that fits counts. */
const models: [start: string, model: string][] = [
  ['a2-', 'A100'],
  ['a3-ultragpu-', 'H200'],
  ['a3-', 'H100'],
  ['a4-', 'B200'],
  ['a4x-highgpu-', 'GB200'],
  ['g2-', 'L4'],
  ['g4-', 'RTX PRO 6000'],
];

function builtIn(type: string): Gpus | undefined {
  if (!/^(a\d|g[2-9])/.test(type)) return undefined;
  const model = models.find(([start]) => type.startsWith(start))?.[1];
  const [, amount, isOfGpus] = /-(\d+)(g)?(?:-|$)/.exec(type) ?? [];
  if (!model || !amount) return {};
  const number = Number(amount);
  if (isOfGpus) return { model, count: number };
  // The G series are named by their cores. G2 has a GPU to every 12, but only one up to 16 and with 32.
  const count = type.startsWith('g4-') ? Math.ceil(number / 48) : [24, 48, 96].includes(number) ? number / 12 : 1;
  return { model, count };
}

function attached(machine: JsonObject): Gpus | undefined {
  const [first] = listAt(machine, 'accelerators');
  const [, model] = /^nvidia-(?:tesla-)?([a-z]+\d+)/.exec(asText(valueAt(first, 'type'))) ?? [];
  return model ? { model: model.toUpperCase(), count: Number(valueAt(first, 'count') ?? 1) } : undefined;
}

export function takesAccelerators(type: string): boolean {
  return /^(n1|custom)-/i.test(type);
}

export function gcpHardware(written: string, machine: JsonObject): Hardware {
  const type = written.toLowerCase();
  const architecture = /^(t2a|c4a|n4a|a4x)-/.test(type) ? 'arm64' : 'amd64';
  const nvidia = builtIn(type) ?? attached(machine);
  if (nvidia) return { architecture, has: { nvidia }, lacks: { sgx: noSgx } };
  const way = takesAccelerators(type) ? 'Attach one with accelerators' : 'Take a type such as g2-standard-4';
  return { architecture, has: {}, lacks: { nvidia: `has no GPU. ${way}`, sgx: noSgx } };
}
