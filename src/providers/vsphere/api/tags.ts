import * as z from 'zod';
import type { Task } from '../../../base/events.ts';
import { parseIfJson } from '../../../base/json.ts';
import type { Login } from '../../../spec/premises.ts';
import type { Pause } from '../../cloud/graph/retry.ts';
import type { Endpoint } from './endpoint.ts';
import { badStatus, faultOf, parsed, refusal, unless } from './faults.ts';
import { patiently, Session, wrongLogin } from './session.ts';
import { many } from './shapes.ts';
import { Ref } from './xml.ts';

interface Request {
  method: 'GET' | 'POST' | 'DELETE';
  /** After `/rest/com/vmware/cis/`. */
  path: string;
  body?: object;
  /** Follows "Could not". */
  what: string;
  /** The privilege to name if it is refused, as this API does not say. */
  needs?: string;
}

export const tagging = {
  createCategory: 'InventoryService.Tagging.CreateCategory',
  deleteCategory: 'InventoryService.Tagging.DeleteCategory',
  createTag: 'InventoryService.Tagging.CreateTag',
  deleteTag: 'InventoryService.Tagging.DeleteTag',
  attach: 'InventoryService.Tagging.AttachTag',
  beAttachedTo: 'InventoryService.Tagging.ObjectAttachable',
} as const;

const labelShape = z.object({ id: z.string(), name: z.string(), description: z.string().default('') });
/** A category or a tag. */
export type Label = z.infer<typeof labelShape>;

const errorShape = z
  .object({ type: z.string(), value: z.object({ messages: many(z.object({ default_message: z.string() })) }) })
  .partial()
  .catch({});
const faultsByStatus: Record<number, string> = {
  401: 'NotAuthenticated',
  403: 'NoPermission',
  404: 'ManagedObjectNotFound',
};

/** An ID is a URN, and vCenter takes its colons as they are. */
const one = (id: string): string => `id:${encodeURIComponent(id).replaceAll('%3A', ':')}`;

/** Tags are not in the SOAP API, but in one with sessions of its own. */
export class Tags {
  private readonly session = new Session((task) => patiently(this.pause, task, () => this.signIn(task)));
  /** A list has only IDs, so each is read to learn its name. That is done once. */
  private readonly labels = new Map<string, Label>();

  constructor(
    private readonly server: string,
    private readonly endpoint: Endpoint,
    private readonly login: (task: Task) => Promise<Login>,
    private readonly pause?: Pause,
  ) {}

  categories(task: Task): Promise<Label[]> {
    return this.list('category', { method: 'GET', path: 'tagging/category', what: 'list the tag categories' }, task);
  }

  tagsIn(category: string, task: Task): Promise<Label[]> {
    const path = `tagging/tag/${one(category)}?~action=list-tags-for-category`;
    return this.list('tag', { method: 'POST', path, body: {}, what: 'list the tags' }, task);
  }

  tag(id: string, task: Task): Promise<Label | undefined> {
    const request = { method: 'GET', path: `tagging/tag/${one(id)}`, what: `read the tag ${id}` } as const;
    return this.ask(request, labelShape, task).catch(unless('ManagedObjectNotFound'));
  }

  createCategory(name: string, description: string, task: Task): Promise<string> {
    const create_spec = { name, description, cardinality: 'SINGLE', associable_types: ['VirtualMachine', 'Folder'] };
    const told = { what: `make the tag category ${name}`, needs: tagging.createCategory };
    return this.change({ method: 'POST', path: 'tagging/category', body: { create_spec }, ...told }, z.string(), task);
  }

  createTag(category: string, name: string, description: string, task: Task): Promise<string> {
    const create_spec = { name, description, category_id: category };
    const told = { what: `make the tag ${name}`, needs: tagging.createTag };
    return this.change({ method: 'POST', path: 'tagging/tag', body: { create_spec }, ...told }, z.string(), task);
  }

  async remove(kind: 'category' | 'tag', { id, name }: Label, task: Task): Promise<void> {
    const told = {
      what: `delete the ${kind} ${name}`,
      needs: kind === 'tag' ? tagging.deleteTag : tagging.deleteCategory,
    };
    await this.change({ method: 'DELETE', path: `tagging/${kind}/${one(id)}`, ...told }, z.unknown(), task);
  }

  /** `title` names the object. */
  async attach(tag: string, { type, value }: Ref, title: string, task: Task): Promise<void> {
    const path = `tagging/tag-association/${one(tag)}?~action=attach`;
    const told = { what: `tag ${title}`, needs: `${tagging.attach} or ${tagging.beAttachedTo}` };
    await this.ask({ method: 'POST', path, body: { object_id: { id: value, type } }, ...told }, z.unknown(), task);
  }

  attached(tag: string, task: Task): Promise<Ref[]> {
    const path = `tagging/tag-association/${one(tag)}?~action=list-attached-objects`;
    const object = z.object({ id: z.string(), type: z.string() }).transform(({ id, type }) => new Ref(type, id));
    return this.ask({ method: 'POST', path, body: {}, what: 'list what is tagged' }, many(object), task);
  }

  async signOut(task: Task): Promise<void> {
    const key = this.session.take();
    if (key)
      await this.send({ method: 'DELETE', path: 'session', what: 'sign out' }, sessionHeader(key), z.unknown(), task);
  }

  private async list(kind: 'category' | 'tag', request: Request, task: Task): Promise<Label[]> {
    const labels = (await this.ask(request, many(z.string()), task)).map(async (id) => {
      const get = { method: 'GET', path: `tagging/${kind}/${one(id)}`, what: request.what } as const;
      const label =
        this.labels.get(id) ??
        (await this.ask(get, labelShape, task).catch(unless('ManagedObjectNotFound', 'NoPermission')));
      if (label) this.labels.set(id, label);
      return label ?? [];
    });
    return (await Promise.all(labels)).flat();
  }

  private ask<T>(request: Request, shape: z.ZodType<T>, task: Task): Promise<T> {
    return patiently(this.pause, task, () => this.change(request, shape, task));
  }

  private change<T>(request: Request, shape: z.ZodType<T>, task: Task): Promise<T> {
    return this.session.use(task, (key) => this.send(request, sessionHeader(key), shape, task));
  }

  private async signIn(task: Task): Promise<string> {
    const login = await this.login(task);
    const authorization = `Basic ${Buffer.from(`${login.user}:${login.password}`).toString('base64')}`;
    return this.send({ method: 'POST', path: 'session', what: 'sign in' }, { authorization }, z.string(), task).catch(
      (error: unknown) =>
        Promise.reject(faultOf(error) === 'NotAuthenticated' ? wrongLogin(this.server, login) : error),
    );
  }

  private async send<T>(
    request: Request,
    credentials: Record<string, string>,
    shape: z.ZodType<T>,
    task: Task,
  ): Promise<T> {
    const { method, path, what, needs } = request;
    const body = request.body ? JSON.stringify(request.body) : null;
    const headers = { ...credentials, accept: 'application/json', ...(body && { 'content-type': 'application/json' }) };
    const { status, text } = await this.endpoint.send(
      { method, path: `/rest/com/vmware/cis/${path}`, body },
      headers,
      task,
    );
    task.debug(`${method} ${path} at ${this.server}: ${status}`);
    const data = parseIfJson(text);
    if (status < 300)
      return parsed(this.server, what, shape, z.object({ value: z.unknown().optional() }).catch({}).parse(data).value);
    if (status >= 500 || status === 429) throw badStatus(this.server, what, status);
    const { type = `status ${status}`, value } = errorShape.parse(data);
    const $type = faultsByStatus[status] ?? (type.endsWith('already_exists') ? 'AlreadyExists' : type);
    const faultMessage = (value?.messages ?? []).map(({ default_message: message }) => ({ message }));
    throw refusal(this.server, what, { fault: { $type, privilegeId: needs, faultMessage } });
  }
}

const sessionHeader = (key: string): Record<string, string> => ({ 'vmware-api-session-id': key });
