import * as z from 'zod';
import { Ref } from './xml.ts';

export const ref = z.instanceof(Ref);
export const count = z
  .string()
  .regex(/^-?\d+$/)
  .transform(Number);
export const flag = z.enum(['true', 'false', '1', '0']).transform((text) => text === 'true' || text === '1');

/** An element that may be repeated or left out. */
export function many<T>(item: z.ZodType<T>): z.ZodType<T[]> {
  return z
    .unknown()
    .optional()
    .transform((value): unknown[] => (value === undefined || value === '' || value === null ? [] : [value].flat()))
    .pipe(z.array(item));
}

/** vSphere keeps `/`, `\` and `%` in a name as escapes. */
export const entityName = z
  .string()
  .transform((text) => text.replace(/%(2f|5c|25)/gi, (escaped) => decodeURIComponent(escaped)));
