import * as z from 'zod';
import { SlipwayError } from '../../../base/errors.ts';
import type { Task } from '../../../base/events.ts';
import type { Login } from '../../../spec/premises.ts';
import type { Pause } from '../../cloud/graph/retry.ts';
import type { Endpoint } from './endpoint.ts';
import { badStatus, faultOf, methodFault, parsed, refusal } from './faults.ts';
import { patiently, Session, wrongLogin } from './session.ts';
import { ref } from './shapes.ts';
import { bodyOf, type Data, envelope, Ref } from './xml.ts';

const contentShape = z.object({
  rootFolder: ref,
  propertyCollector: ref,
  about: z.object({ apiType: z.string() }),
  sessionManager: ref,
  authorizationManager: ref,
  taskManager: ref,
  searchIndex: ref,
});

export interface SignedIn extends z.infer<typeof contentShape> {
  cookie: string;
  sessionKey: string;
  /** As vCenter spells it, such as `VSPHERE.LOCAL\name`. */
  userName: string;
}

export interface Request<T> {
  method: string;
  /** Follows "Could not". */
  what: string;
  /** In the order of the schema, and so `_this` first. */
  parameters: Data;
  /** Of `returnval`. */
  shape: z.ZodType<T>;
}

const faultShape = z.object({
  faultstring: z.string().optional(),
  detail: z.record(z.string(), z.unknown()).catch({}),
});

/** vSphere's Web Services API, in the version of vCenter 6.7, which later ones still speak. */
export class Soap {
  readonly session = new Session((task) => patiently(this.pause, task, () => this.signIn(task)));

  constructor(
    readonly server: string,
    private readonly endpoint: Endpoint,
    private readonly login: () => Promise<Login>,
    readonly pause?: Pause,
  ) {}

  /** Changes nothing, and so outlasts a failure. */
  ask<T>(task: Task, request: (session: SignedIn) => Request<T>): Promise<T> {
    return patiently(this.pause, task, () =>
      this.session.use(task, (session) => this.within(session, request(session), task)),
    );
  }

  /** Sent once. */
  change<T>(request: Request<T>, task: Task): Promise<T> {
    return this.session.use(task, (session) => this.within(session, request, task));
  }

  async within<T>({ cookie }: SignedIn, request: Request<T>, task: Task): Promise<T> {
    return (await this.send(request, cookie, task)).result;
  }

  async signOut(task: Task): Promise<void> {
    const session = this.session.take();
    if (!session) return;
    const request = { method: 'Logout', what: 'sign out', parameters: { _this: session.sessionManager } };
    await this.within(session, { ...request, shape: z.unknown() }, task);
  }

  private async signIn(task: Task): Promise<SignedIn> {
    const [login, what] = [await this.login(), 'sign in'];
    const service = { _this: new Ref('ServiceInstance', 'ServiceInstance') };
    const first = { method: 'RetrieveServiceContent', what, parameters: service, shape: contentShape };
    const { result: content } = await this.send(first, '', task);
    if (content.about.apiType !== 'VirtualCenter') {
      throw new SlipwayError('not-a-vcenter', `${this.server} is a single ESXi host, which cannot clone a template.`, {
        kind: 'infrastructure',
        hint: 'Name the vCenter that manages it.',
      });
    }
    const parameters = {
      _this: content.sessionManager,
      userName: login.user,
      password: login.password,
      locale: 'en_US',
    };
    const shape = z.object({ key: z.string(), userName: z.string() });
    const { result, cookies } = await this.send({ method: 'Login', what, parameters, shape }, '', task).catch(
      (error: unknown) => Promise.reject(faultOf(error) === 'InvalidLogin' ? wrongLogin(this.server, login) : error),
    );
    return { ...content, cookie: cookies.join('; '), sessionKey: result.key, userName: result.userName };
  }

  private async send<T>(request: Request<T>, cookie: string, task: Task): Promise<{ result: T; cookies: string[] }> {
    const { method, what, parameters, shape } = request;
    const headers = {
      'content-type': 'text/xml; charset=utf-8',
      soapaction: 'urn:vim25/6.7',
      ...(cookie && { cookie }),
    };
    const sent = { method: 'POST', path: '/sdk', body: envelope(method, parameters) } as const;
    const { status, cookies, text } = await this.endpoint.send(sent, headers, task);
    // No body is logged, as one can hold a password or a host key.
    task.debug(`${method} at ${this.server}: ${status}`);
    const body = bodyOf(text);
    if (body?.name === 'Fault') throw this.faultIn(body.data, what);
    if (status !== 200 || body?.name !== `${method}Response`) throw badStatus(this.server, what, status);
    const { returnval } = z.object({ returnval: z.unknown().optional() }).catch({}).parse(body.data);
    return { result: parsed(this.server, what, shape, returnval), cookies };
  }

  private faultIn(data: unknown, what: string): Error {
    const { faultstring, detail } = parsed(this.server, what, faultShape, data);
    const [name = 'MethodFault', inner] = Object.entries(detail)[0] ?? [];
    const typed = { $type: name.replace(/Fault$/, ''), ...(typeof inner === 'object' && inner) };
    return refusal(this.server, what, {
      fault: parsed(this.server, what, methodFault, typed),
      localizedMessage: faultstring,
    });
  }
}
