import { isIPv6, SocketAddress } from 'node:net';
import { posix } from 'node:path';
import * as z from 'zod';
import { isJsonObject, type Json } from '../../base/json.ts';
import { type Finding, orFinding, quote } from '../findings.ts';
import { parseEmbedded } from '../input/embedded.ts';
import * as rules from '../rules.ts';
import type { KubeadmPatch, Taint } from '../spec.ts';
import { suggest } from '../suggest.ts';

function refuse(context: z.RefinementCtx, code: string, message: string): never {
  context.addIssue({ code: 'custom', message, params: { code } });
  return z.NEVER;
}

export function ruled<S extends z.ZodType>(schema: S, code: string, rule: rules.Rule<z.output<S>>): S {
  return schema.superRefine((value, context) => {
    const message = rule(value);
    if (message !== undefined) refuse(context, code, message);
  });
}

export function text(code: string, rule: rules.Rule): z.ZodString {
  return ruled(z.string(), code, rule);
}

export function wholeNumber(code: string, minimum: number, maximum: number): z.ZodNumber {
  return ruled(z.number(), code, rules.wholeNumber(minimum, maximum)).meta({ type: 'integer', minimum, maximum });
}

export function dnsLabel(maxLength: number): z.ZodString {
  return text('invalid-name', rules.dnsLabel(maxLength)).meta({ pattern: rules.dnsLabelPattern.source, maxLength });
}

const scalar = z.union([z.string(), z.number(), z.boolean()]);

/** Each IPv6 address gets one spelling, so that addresses can be compared as text. */
export function inOneSpelling(address: string): string {
  return isIPv6(address) ? new SocketAddress({ address, family: 'ipv6' }).address : address;
}

export const address = text('invalid-address', rules.address).transform(inOneSpelling);

export const version = ruled(
  z.union([z.string(), z.number()]).transform(String),
  'unsupported-version',
  rules.version,
).transform((written) => written.replace(/^v/, ''));

export const nodePath = text('invalid-path', rules.nodePath).transform((path) => posix.resolve(path));

/** A label with nothing after its colon is empty, as Kubernetes has it. */
export const labels = z.record(
  text('invalid-label', rules.labelKey),
  ruled(
    scalar.nullable().transform((value) => String(value ?? '')),
    'invalid-label',
    rules.labelValue,
  ),
);

const flagValue = ruled(scalar.transform(String), 'invalid-flag', rules.flagValue);

export const flags = z.record(text('invalid-flag', rules.flagName), flagValue);

export const flagValues = z.record(z.string(), flagValue);

const effects = ['NoSchedule', 'PreferNoSchedule', 'NoExecute'] as const;

function parseTaint(written: string, context: z.RefinementCtx): Taint {
  const [, key, value, word = ''] = /^([^=:]*)(?:=([^:]*))?:([^:]*)$/.exec(written) ?? [];
  if (key === undefined) {
    return refuse(context, 'invalid-taint', `${quote(written)} is not a taint. Write it like key=value:NoSchedule.`);
  }
  const effect = effects.find((known) => known === word);
  if (!effect) return refuse(context, 'invalid-taint', `${quote(word)} is not an effect. ${suggest(word, effects)}`);
  const wrong = rules.labelKey(key) ?? rules.labelValue(value ?? '');
  return wrong ? refuse(context, 'invalid-taint', wrong) : { key, ...(value ? { value } : {}), effect };
}

export const taint = z.union([
  z.string().describe('key=value:Effect, or key:Effect.').transform(parseTaint),
  z.strictObject({
    key: text('invalid-taint', rules.labelKey).describe('Follows the rules for label keys.'),
    value: ruled(scalar.transform(String), 'invalid-taint', rules.labelValue)
      .optional()
      .describe('Follows the rules for label values.'),
    effect: z.enum(effects).describe('What happens to pods that do not tolerate it.'),
  }),
]);

/** The readers of input hand over nothing but JSON, so there is nothing left to check. */
export const json = z.unknown() as z.ZodType<Json, unknown>;

export const kubernetesObject = z.object({}).catchall(json);

function parsePatch(written: string, context: z.RefinementCtx): KubeadmPatch {
  const invalid = (message: string): never => refuse(context, 'invalid-patch', message);
  const findings: Finding[] = [];
  const [patch, another] = orFinding(findings, [], () => parseEmbedded(written)) ?? [];
  if (findings[0]) return invalid(findings[0].message);
  if (another !== undefined) return invalid('The patch holds several YAML documents. Make each an item of the list.');
  if (isJsonObject(patch) && typeof patch.kind === 'string') return { ...patch, kind: patch.kind };
  return invalid('The patch does not say what it patches. Add a line such as "kind: ClusterConfiguration".');
}

export const kubeadmPatch = z.union([
  z.string().describe('The patch as YAML text.').transform(parsePatch),
  z.object({ kind: z.string().describe('The document to patch, such as ClusterConfiguration.') }).catchall(json),
]);
