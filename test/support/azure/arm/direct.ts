import { refuse } from './basics.ts';
import { route } from './routes.ts';

/** A whole call to ARM from within this process. Without an api-version, it has the cloud's newest. */
export async function callDirectly(state, method, path, body, options = {}) {
  const url = new URL(`https://arm.invalid${/^\/subscriptions\b/i.test(path) ? '' : state.subscription}${path}`);
  const call = (verb, to, content) =>
    route(state, { method: verb, url: to, body: structuredClone(content), headers: {}, anyVersion: true, ...options });
  const { operation, body: answer } = call(method, url, body);
  operation?.hurry();
  await operation?.ended;
  if (operation?.error) refuse(409, operation.error.code, operation.error.message, operation.error);
  if (['PUT', 'PATCH'].includes(method)) return call('GET', url).body;
  while (answer?.nextLink) {
    const { value, nextLink } = call('GET', new URL(answer.nextLink)).body;
    Object.assign(answer, { value: [...answer.value, ...value], nextLink });
  }
  return answer;
}
