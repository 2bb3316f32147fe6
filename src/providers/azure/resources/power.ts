import type { Task } from '../../../base/events.ts';
import type { Json } from '../../../base/json.ts';
import { objectsAt, textAt } from '../arm/shapes.ts';
import type { Place } from './place.ts';

/** Such as `running` or `deallocated`. A machine that is still being made has none. */
export function powerIn(instanceView: Json | undefined): string | undefined {
  const codes = objectsAt(instanceView, 'statuses').map((status) => textAt(status, 'code') ?? '');
  return codes.find((code) => code.startsWith('PowerState/'))?.slice('PowerState/'.length);
}

export async function powerOf({ arm }: Place, machineId: string, task: Task): Promise<string | undefined> {
  return powerIn(await arm.get(`${machineId}/instanceView`, task));
}
