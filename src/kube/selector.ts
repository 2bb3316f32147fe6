import { isJsonObject, type Json, listAt, valueAt } from '../base/json.ts';
import { textAt } from './objects.ts';

/** Whether a label selector takes an object. An empty or absent one takes all. */
export function selects(selector: Json | undefined, object: Json): boolean {
  const labels = valueAt(object, 'metadata', 'labels');
  const label = (key: string): Json | undefined =>
    isJsonObject(labels) && Object.hasOwn(labels, key) ? labels[key] : undefined;
  const holds = (expression: Json): boolean => {
    const value = label(textAt(expression, 'key'));
    const isListed = value !== undefined && listAt(expression, 'values').includes(value);
    const outcomes = { In: isListed, NotIn: !isListed, Exists: value !== undefined, DoesNotExist: value === undefined };
    return valueAt(outcomes, textAt(expression, 'operator')) === true;
  };
  return (
    Object.entries(valueAt(selector, 'matchLabels') ?? {}).every(([key, value]) => label(key) === value) &&
    listAt(selector, 'matchExpressions').every(holds)
  );
}
