import type { Path } from '../../findings.ts';
import { type Draft, Placed } from '../placed.ts';
import type { KubernetesConfig, MasterProfile, Model, Properties } from './schema.ts';

type Item<List> = NonNullable<List> extends (infer One)[] ? One : never;

/** A section of the model, which knows where it lies. One that was not written is empty. */
export class Part<T> {
  constructor(
    readonly fields: Partial<T>,
    readonly path: Path,
  ) {}

  pathOf(key: keyof T & string): Path {
    return [...this.path, key];
  }

  below<K extends keyof T & string>(key: K): Part<NonNullable<T[K]>> {
    return new Part<NonNullable<T[K]>>(this.fields[key] ?? {}, this.pathOf(key));
  }

  items<K extends keyof T & string>(key: K): Part<Item<T[K]>>[] {
    const list = this.fields[key];
    return Array.isArray(list) ? list.map((item, index) => new Part(item, [...this.pathOf(key), index])) : [];
  }

  /** The field, or `value` in its place, for the draft. As in Go, 0 is not set. */
  at(key: keyof T & string, value?: Draft): Placed | undefined {
    // The schema lets nothing but JSON through.
    const own = this.fields[key] as Draft | undefined;
    return own === undefined || own === 0 ? undefined : new Placed(value ?? own, this.pathOf(key));
  }
}

/** The sections that most of the translation reads. */
export interface Sections {
  model: Part<Model>;
  properties: Part<Properties>;
  config: Part<KubernetesConfig>;
  master: Part<MasterProfile>;
  isHub: boolean;
}

export function sectionsOf(value: Model): Sections {
  const model = new Part<Model>(value, []);
  const properties = model.below('properties');
  return {
    model,
    properties,
    config: properties.below('orchestratorProfile').below('kubernetesConfig'),
    master: properties.below('masterProfile'),
    isHub: properties.fields.customCloudProfile !== undefined,
  };
}
