// Redfish's protocol: who may ask, methods, pages, ETags and late reads.
import { createHash, randomBytes } from 'node:crypto';
import { actions, patchSystem } from './changes.ts';
import { documentsOf, pathsOf, root, sessionsPath } from './documents.ts';
import { messageOf, Refusal, refuse } from './messages.ts';

const sessionLimit = 8;
const etagOf = (document) => `W/"${createHash('sha256').update(JSON.stringify(document)).digest('hex').slice(0, 8)}"`;

function bodyOf({ headers, text }) {
  if (!/^application\/json(; ?charset=utf-8)?$/i.test(headers['content-type']))
    refuse(415, 'HeaderInvalid', 'Content-Type');
  if (!('content-length' in headers)) refuse(411, 'HeaderInvalid', 'Content-Length');
  try {
    const body = JSON.parse(text);
    if (body.constructor === Object) return body;
  } catch {}
  refuse(400, 'MalformedJSON');
}

export function openService({ username, password, settings, ...options }) {
  const service = { ...options, sessions: new Map(), otherMedia: new Map() };
  const { flavour, sessions } = service;
  const late = new Map();
  let lastSession = 0;

  function signIn({ UserName, Password }) {
    if (UserName !== username || Password !== password) refuse(401, 'NoValidSession');
    if (sessions.size >= sessionLimit) refuse(503, 'SessionLimitExceeded');
    const [token, path] = [randomBytes(16).toString('hex'), `${sessionsPath}/${++lastSession}`];
    sessions.set(token, { path, UserName });
    const body = documentsOf(service).get(path);
    return { status: 201, body, headers: { 'x-auth-token': token, location: body['@odata.id'] } };
  }

  function isSignedIn({ authorization, 'x-auth-token': token }) {
    if (token) return sessions.has(token);
    return authorization === `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
  }

  function read(path, current, query) {
    if ([...query.keys()].some((name) => name.startsWith('$') && name !== '$skip')) refuse(501, 'QueryNotSupported');
    const document = late.has(path) && late.get(path).reads-- > 0 ? late.get(path).document : current;
    const etag = etagOf(document);
    const body = path === '/redfish' ? document : { ...document, '@odata.etag': etag };
    if (body.Members) {
      const first = Number(query.get('$skip'));
      const end = first + settings.pageSize;
      if (end < body.Members.length) body['Members@odata.nextLink'] = `${body['@odata.id']}?$skip=${end}`;
      body.Members = body.Members.slice(first, end);
    }
    return { status: 200, body, headers: { etag, allow: methodsOf(path).join(', ') } };
  }

  function methodsOf(path) {
    if (path === pathsOf(flavour).system) return ['GET', 'HEAD', 'PATCH'];
    if (path.startsWith(sessionsPath)) return ['GET', 'HEAD', path === sessionsPath ? 'POST' : 'DELETE'];
    return ['GET', 'HEAD'];
  }

  async function change(path, document, work) {
    await work();
    late.set(path, { document, reads: settings.lateReads });
    return flavour.saysSuccess ? { status: 200, body: messageOf('Success') } : { status: 204 };
  }

  function route(request) {
    const { method, headers, query } = request;
    const [path, action] = request.path.split('/Actions/');
    if ((headers['odata-version'] ?? '4.0') !== '4.0') refuse(412, 'HeaderInvalid', 'OData-Version');
    if (method === 'POST' && [sessionsPath, `${sessionsPath}/Members`].includes(path)) return signIn(bodyOf(request));
    const isOpen = method === 'GET' && ['/redfish', root].includes(path);
    if (!isOpen && !isSignedIn(headers)) refuse(401, 'NoValidSession');
    const document = documentsOf(service).get(path);
    if (!document || (action && !document.Actions?.[`#${action}`])) refuse(404, 'ResourceMissingAtURI', request.path);
    const allowed = action ? ['POST'] : methodsOf(path);
    if (!allowed.includes(method)) {
      return { status: 405, body: messageOf('OperationNotAllowed'), headers: { allow: allowed.join(', ') } };
    }
    if (action) return change(path, document, () => actions[action](service, document, bodyOf(request)));
    if (method === 'PATCH') {
      const wanted = headers['if-match'];
      if (!wanted && flavour.needsIfMatch) refuse(428, 'PreconditionRequired');
      if (wanted && wanted !== '*' && wanted !== etagOf(document)) refuse(412, 'PreconditionFailed');
      return change(path, document, () => patchSystem(service, document, bodyOf(request)));
    }
    if (method !== 'DELETE') return read(path, document, query);
    for (const [token, session] of sessions) if (session.path === path) sessions.delete(token);
    return { status: 204 };
  }

  return {
    sessions,
    async answer(request) {
      try {
        return await route(request);
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        const challenge = error.answer.status === 401 && { 'www-authenticate': 'Basic realm="Redfish"' };
        return { ...error.answer, headers: { ...challenge } };
      }
    },
  };
}
