// A client for the simulator's own tests. Its requests are written out, so that they can be wrong.
import { once } from 'node:events';
import { request } from 'node:https';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

export const tag = (name, ...content) => `<${name}>${content.join('')}</${name.split(' ')[0]}>`;
const refTo = (name, { type, id }) => tag(`${name} type="${type}"`, id);
export const valueIn = (xml, name) => new RegExp(`<${name}(?: [^>]*)?>([^<]*)`).exec(xml)?.[1];
export const option = (key, value) => tag('extraConfig', tag('key', key), tag('value xsi:type="xsd:string"', value));
const escaped = (plain) => plain.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
const namespaces = [
  'xmlns="http://schemas.xmlsoap.org/soap/envelope/"',
  'xmlns:xsd="http://www.w3.org/2001/XMLSchema"',
  'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"',
];
export const collector = { type: 'PropertyCollector', id: 'propertyCollector' };

export function clientOf({ url, loopbackUrl = url, ca, user, password, byHand, template }) {
  let cookie = '';
  let restSession = '';

  async function send(path, options, body) {
    const [response] = await once(request(loopbackUrl + path, { ca, ...options }).end(body), 'response');
    return { status: response.statusCode, headers: response.headers, body: await text(response) };
  }

  /** Gives the answer's text, and throws it for a fault. `on` is an object, or its path. */
  async function call(method, on, ...content) {
    const self = refTo('_this', on.type ? on : await byHand.find(on));
    const envelope = tag(
      `Envelope ${namespaces.join(' ')}`,
      tag('Body', tag(`${method} xmlns="urn:vim25"`, self, ...content)),
    );
    const { status, headers, body } = await send('/sdk', { method: 'POST', headers: { cookie } }, envelope);
    cookie = headers['set-cookie']?.[0].split(';')[0] ?? cookie;
    if (status !== 200) throw new Error(`${status} ${body}`);
    return body;
  }

  function read(objects, property) {
    const wanted = tag('propSet', tag('type', objects[0].type), tag('pathSet', property));
    const specs = tag('specSet', wanted, ...objects.map((one) => tag('objectSet', refTo('obj', one))));
    return call('RetrievePropertiesEx', collector, specs, tag('options'));
  }

  async function ended(answer) {
    for (const task = { type: 'Task', id: valueIn(answer, 'returnval') }; ; await sleep(10)) {
      const info = await read([task], 'info');
      if (valueIn(info, 'state') === 'error') throw new Error(info);
      if (valueIn(info, 'state') === 'success') return info;
    }
  }

  async function startClone(name, config = '', folder = '/DC0/vm') {
    const paths = [folder, '/DC0/datastore/LocalDS_1', '/DC0/host/DC0_C1/Resources'];
    const [into, datastore, pool] = await Promise.all(paths.map(byHand.find));
    const place = tag('location', refTo('datastore', datastore), refTo('pool', pool));
    const spec = tag('spec', place, tag('template', false), tag('config', config), tag('powerOn', false));
    return call('CloneVM_Task', template, refTo('folder', into), tag('name', name), spec);
  }

  async function rest(method, path, content, auth) {
    const headers = { 'content-type': 'application/json', 'vmware-api-session-id': restSession };
    const { status, body } = await send(
      `/rest/com/vmware/cis/${path}`,
      { method, headers, auth },
      JSON.stringify(content),
    );
    if (status !== 200) throw new Error(`${status} ${body}`);
    return body && JSON.parse(body).value;
  }

  return {
    ...{ call, read, ended, startClone, rest },
    task: async (...args) => ended(await call(...args)),
    clone: async (...args) => ended(await startClone(...args)),
    login(secret = password) {
      const manager = { type: 'SessionManager', id: 'SessionManager' };
      return call('Login', manager, tag('userName', user), tag('password', escaped(secret)));
    },
    async restLogin(secret = password) {
      restSession = await rest('POST', 'session', undefined, `${user}:${secret}`);
    },
  };
}
