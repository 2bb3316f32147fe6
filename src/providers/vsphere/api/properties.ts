import * as z from 'zod';
import type { Task } from '../../../base/events.ts';
import { localizedFault, parsed, refusal } from './faults.ts';
import { patiently } from './session.ts';
import { many, ref } from './shapes.ts';
import type { SignedIn, Soap } from './soap.ts';
import type { Data, Ref } from './xml.ts';

const pageShape = z
  .object({
    token: z.string().optional(),
    objects: many(
      z.object({
        obj: ref,
        propSet: many(z.object({ name: z.string(), val: z.unknown().optional() })),
        missingSet: many(z.object({ fault: localizedFault })),
      }),
    ),
  })
  .or(
    z
      .enum([''])
      .optional()
      .transform(() => ({ token: undefined, objects: [] })),
  );

export interface Query<Shape extends z.ZodObject> {
  /** Follows "Could not". */
  what: string;
  type: string;
  /** Its keys are the paths of the properties to read. */
  shape: Shape;
}

export type WithRef<Shape extends z.ZodObject> = z.infer<Shape> & { ref: Ref };

/** Follows a property from objects of one type, and goes on by the traversals that `next` names. */
export function traversal(type: string, path: string, next: readonly string[] = []): Data {
  const selectSet = next.map((name) => ({ name }));
  return { $type: 'TraversalSpec', name: `${type}.${path}`, type, path, skip: false, selectSet };
}

/** Every page. `from` gives the ObjectSpecs. */
export function retrieve<Shape extends z.ZodObject>(
  soap: Soap,
  { what, type, shape }: Query<Shape>,
  from: (session: SignedIn) => Data[],
  task: Task,
): Promise<WithRef<Shape>[]> {
  // A page's token holds for one try in one session, so a failure begins at the first page again.
  const all = async (session: SignedIn): Promise<WithRef<Shape>[]> => {
    const _this = session.propertyCollector;
    const specSet = { propSet: { type, pathSet: Object.keys(shape.shape) }, objectSet: from(session) };
    const found: WithRef<Shape>[] = [];
    let next: [string, Data] = ['RetrievePropertiesEx', { _this, specSet, options: { maxObjects: 1000 } }];
    for (;;) {
      const [method, parameters]: [string, Data] = next;
      const { token, objects } = await soap.within(session, { method, what, parameters, shape: pageShape }, task);
      for (const { obj, propSet, missingSet } of objects) {
        const properties = Object.fromEntries(propSet.map(({ name, val }) => [name, val]));
        // Another's machine that cannot be read must not spoil a list. But this is also how vCenter ends a session.
        const withheld = missingSet[0]?.fault;
        if (withheld && (withheld.fault.$type === 'NotAuthenticated' || !shape.safeParse(properties).success))
          throw refusal(soap.server, what, withheld);
        found.push({ ...parsed(soap.server, what, shape, properties), ref: obj });
      }
      if (!token) return found;
      next = ['ContinueRetrievePropertiesEx', { _this, token }];
    }
  };
  return patiently(soap.pause, task, () => soap.session.use(task, all));
}

export async function readAll<Shape extends z.ZodObject>(
  soap: Soap,
  query: Query<Shape>,
  objects: readonly Ref[],
  task: Task,
): Promise<WithRef<Shape>[]> {
  return objects.length === 0 ? [] : retrieve(soap, query, () => objects.map((obj) => ({ obj })), task);
}

export async function read<Shape extends z.ZodObject>(
  soap: Soap,
  what: string,
  object: Ref,
  shape: Shape,
  task: Task,
): Promise<WithRef<Shape>> {
  const [found] = await readAll(soap, { what, type: object.type, shape }, [object], task);
  if (found) return found;
  throw refusal(soap.server, what, { fault: { $type: 'ManagedObjectNotFound', faultMessage: [] } });
}

const downwards = [
  ['Folder', 'childEntity'],
  ['Datacenter', 'vmFolder'],
  ['VirtualApp', 'vm'],
] as const;

/** All of a type that the user may see among the vCenter's machines and their folders. */
export function amongMachines<Shape extends z.ZodObject>(
  soap: Soap,
  query: Query<Shape>,
  task: Task,
): Promise<WithRef<Shape>[]> {
  const names = downwards.map((step) => step.join('.'));
  const selectSet = downwards.map(([type, path]) => traversal(type, path, names));
  return retrieve(soap, query, ({ rootFolder }) => [{ obj: rootFolder, skip: true, selectSet }], task);
}

/** By its inventory path, such as `/dc/host/cluster`. What the user may not see is not found. */
export function findByPath(soap: Soap, path: string, task: Task): Promise<Ref | undefined> {
  return soap.ask(task, ({ searchIndex }) => ({
    method: 'FindByInventoryPath',
    what: `look for ${path}`,
    parameters: { _this: searchIndex, inventoryPath: path.replace(/^\/+|\/+$/g, '') },
    shape: ref.optional(),
  }));
}
