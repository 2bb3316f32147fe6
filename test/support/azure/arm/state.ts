import { randomUUID } from 'node:crypto';
import { isWithin, nameOf, objectsIn, parentOf, same } from './basics.ts';

/**
 * All that a simulated cloud holds. A resource is kept as ARM shows it, but for `inner`, which ARM never shows, and
 * what others' references add to it. Children such as subnets lie in their parent.
 */
export class State {
  resources = new Map();
  operations = new Map();
  /** Each operation waits for this before it ends. */
  settle = async () => {};

  constructor(settings) {
    this.settings = settings;
    this.subscription = `/subscriptions/${settings.subscriptionId}`;
  }

  set(resource) {
    this.resources.set(resource.id.toLowerCase(), resource);
    return resource;
  }

  get(id = '') {
    const found = this.resources.get(id.toLowerCase());
    if (found) return found;
    const list = this.resources.get(parentOf(id).toLowerCase())?.properties ?? {};
    const key = Object.keys(list).find((name) => same(name, id.split('/').at(-2)));
    return list[key]?.find?.(({ name }) => same(name, nameOf(id)));
  }

  /** The resource with this id, or the one that holds the child with it. */
  holderOf(id) {
    return this.resources.get(id.toLowerCase()) ?? this.resources.get(parentOf(id).toLowerCase());
  }

  /** `type` is what follows the namespace. */
  all(type) {
    return [...this.resources.values()].filter((one) => same(one.type.replace(/^[^/]+\//, ''), type));
  }

  within(id) {
    return [...this.resources.values()].filter((one) => isWithin(one.id, id));
  }

  /** The resources outside `id` that refer to it or to something in it. */
  usersOf(id) {
    const others = [...this.resources.values()].filter((one) => !isWithin(one.id, id));
    return others.filter((one) => referencesOf(one).some((reference) => isWithin(reference, id)));
  }

  isBusy(id) {
    return [...this.operations.values()].some((one) => one.status === 'InProgress' && same(one.target, id));
  }

  /** A long operation, which runs `finish` late, or `fail` in its place if there is a fault. */
  begin(target, { finish, fail, fault }) {
    const operation = { id: randomUUID(), target, status: 'InProgress', polls: 0, startTime: new Date().toISOString() };
    const due = new Promise((resolve) => Object.assign(operation, { hurry: resolve }));
    operation.timer = setTimeout(operation.hurry, this.settings.lateBy.milliseconds);
    operation.ended = due.then(async () => {
      clearTimeout(operation.timer);
      try {
        if (fault) throw { answer: { body: { error: { code: fault.code, message: fault.message } } } };
        await finish();
        operation.status = 'Succeeded';
      } catch (error) {
        fail?.();
        operation.error = error.answer?.body.error ?? { code: 'SimulatorFailed', message: error.stack };
        operation.status = 'Failed';
      }
    });
    this.operations.set(operation.id, operation);
    return operation;
  }

  close() {
    for (const { timer } of this.operations.values()) clearTimeout(timer);
  }
}

/** The ids that a resource names, its children's own among them. */
export const referencesOf = (resource) =>
  [...objectsIn(resource.properties)].map(([{ id }]) => id).filter((id) => typeof id === 'string');
