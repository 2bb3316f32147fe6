import { spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { request } from 'node:http';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { checkout, run } from '../user.ts';

/** The program in vcsim/, which only api.ts talks to. `events` has a `change` after each. */
export async function startVcsim({ user, password }) {
  await run([join(checkout, 'scripts/tools.sh'), 'vcsim']);
  const child = spawn(join(checkout, '.tools/vcsim/vcsim'), { env: { VCSIM_USER: user, VCSIM_PASSWORD: password } });
  let errors = '';
  child.stderr.on('data', (data) => {
    errors = (errors + data).slice(-3000);
  });
  child.stdin.on('error', () => {});
  const ended = once(child, 'close');
  const lines = createInterface({ input: child.stdout });
  const [address] = await Promise.race([once(lines, 'line'), ended.then(() => [])]);
  if (!address) throw new Error(`vcsim did not start:\n${errors}`);
  const events = new EventEmitter();
  lines.on('line', () => events.emit('change'));

  async function send({ path, body, ...options }) {
    const [response] = await once(request(`http://${address}${path}`, options).end(body), 'response').catch((error) => {
      throw new Error(`vcsim failed at ${path}: ${error.message}\n${errors}`);
    });
    const { 'x-report': report = '{}', ...headers } = response.headers;
    const told = JSON.parse(decodeURIComponent(report));
    return { status: response.statusCode, headers, body: await text(response), told };
  }

  return {
    events,
    send,
    /** Does one of by_hand.go's verbs, and gives the state after it. */
    async order(verb, details = {}) {
      const { status, body } = await send({ method: 'POST', path: `/by-hand/${verb}`, body: JSON.stringify(details) });
      if (status !== 200) throw new Error(`${verb}: ${body}`);
      return JSON.parse(body);
    },
    async stop() {
      child.stdin.end();
      await ended;
    },
  };
}
