import { isJsonObject, type Json, type JsonObject } from '../../base/json.ts';
import { formatPath, type Path } from '../findings.ts';

/** A part of a translated document, with its path in the document that the user wrote. */
export class Placed<T extends Draft = Draft> {
  constructor(
    readonly value: T,
    readonly from: Path,
  ) {}
}

/** A field that is left out, with the path at which the user would write it. */
export class Absent {
  constructor(readonly from: Path) {}
}

/** JSON in which any part may be placed, and a field that is `undefined` is left out. */
export type Draft = Json | Placed | Draft[] | DraftObject;

export interface DraftObject {
  [key: string]: Draft | Absent | undefined;
}

/** The plain document, and the way back from its paths. What is not placed lies where its parent does, by the same name. */
export function settle(draft: DraftObject): { document: JsonObject; origin(path: Path): Path } {
  const origins = new Map<string, Path>();
  const plain = (part: Draft, path: Path): Json => {
    if (part instanceof Placed) {
      origins.set(formatPath(path), part.from);
      return plain(part.value, path);
    }
    if (Array.isArray(part)) return part.map((item, index) => plain(item, [...path, index]));
    if (typeof part !== 'object' || part === null) return part;
    return Object.fromEntries(
      Object.entries(part).flatMap(([key, item]) => {
        if (item instanceof Absent) origins.set(formatPath([...path, key]), item.from);
        return item === undefined || item instanceof Absent ? [] : [[key, plain(item, [...path, key])]];
      }),
    );
  };
  const document = plain(draft, []);
  return {
    document: isJsonObject(document) ? document : {},
    origin(path: Path): Path {
      for (let length = path.length; length > 0; length--) {
        const from = origins.get(formatPath(path.slice(0, length)));
        if (from) return [...from, ...path.slice(length)];
      }
      return path;
    },
  };
}
