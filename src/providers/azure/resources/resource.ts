import type { Json, JsonObject } from '../../../base/json.ts';

/** Each kind's type, by the name that a plan has for it. */
export const types = {
  'security-group': 'Microsoft.Network/networkSecurityGroups',
  'route-table': 'Microsoft.Network/routeTables',
  network: 'Microsoft.Network/virtualNetworks',
  address: 'Microsoft.Network/publicIPAddresses',
  balancer: 'Microsoft.Network/loadBalancers',
  interface: 'Microsoft.Network/networkInterfaces',
  identity: 'Microsoft.ManagedIdentity/userAssignedIdentities',
  'role-assignment': 'Microsoft.Authorization/roleAssignments',
  'availability-set': 'Microsoft.Compute/availabilitySets',
  disk: 'Microsoft.Compute/disks',
  machine: 'Microsoft.Compute/virtualMachines',
  'scale-set': 'Microsoft.Compute/virtualMachineScaleSets',
} as const;

export type Kind = keyof typeof types;

export interface Named {
  kind: Kind;
  name: string;
}

export const keyOf = ({ kind, name }: Named): string => `${kind} ${name.toLowerCase()}`;

/** One that is wanted, as data from which both requests and a template are made. */
export interface Resource extends Named {
  /** Without its location. */
  body: Fields;
}

/** What is not known until a subscription is, or must not stand in a template. */
export type Blank =
  /** Of one of the cluster's resources, or of a part of one. */
  | { is: 'id'; of: Named; part?: [type: string, name: string] }
  | { is: 'foreign-id'; type: string; names: string[]; group: string; subscription?: string | undefined }
  | { is: 'role-id'; role: string }
  | { is: 'principal'; of: Named }
  /** The map whose one key is the identity's ID. */
  | { is: 'identities'; of: Named }
  | { is: 'user-data'; base64: string };

export class Open {
  constructor(readonly blank: Blank) {}
}

export type Value = null | boolean | number | string | Open | readonly Value[] | Fields;

/** One that is `undefined` is left out. */
export interface Fields {
  readonly [key: string]: Value | undefined;
}

export function linkTo(kind: Kind, name: string, part?: [type: string, name: string]): { id: Open } {
  return { id: new Open({ is: 'id', of: { kind, name }, ...(part && { part }) }) };
}

export interface Filler {
  blank(blank: Blank): Json;
  /** For every key and string. */
  text(text: string): string;
}

export function filled(fields: Fields, filler: Filler): JsonObject {
  const isList = (value: Value): value is readonly Value[] => Array.isArray(value);
  const inner = (value: Value): Json => {
    if (value instanceof Open) return filler.blank(value.blank);
    if (typeof value === 'string') return filler.text(value);
    if (isList(value)) return value.map(inner);
    return typeof value === 'object' && value !== null ? filled(value, filler) : value;
  };
  return Object.fromEntries(
    Object.entries(fields).flatMap(([key, value]) => (value === undefined ? [] : [[filler.text(key), inner(value)]])),
  );
}

/** The others that it names, which must exist before it. */
export function needsOf(resource: Resource): Named[] {
  const needs = new Map<string, Named>();
  const blank = (found: Blank): null => {
    if ('of' in found) needs.set(keyOf(found.of), found.of);
    return null;
  };
  filled(resource.body, { blank, text: (text) => text });
  needs.delete(keyOf(resource));
  return [...needs.values()];
}

/** For a list that is left out when it is empty. */
export const unlessEmpty = <T>(list: readonly T[]): readonly T[] | undefined => (list.length > 0 ? list : undefined);
