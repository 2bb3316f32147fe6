// Calls each URL in TARGETS ten times a second, each time on a new connection and with no retry.
// It prints every failure, and each second the counts so far. It runs on the host, or in a pod.
import { existsSync, readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { createSecureContext } from 'node:tls';

const account = '/var/run/secrets/kubernetes.io/serviceaccount';
const credentials = existsSync(account)
  ? { ca: readFileSync(`${account}/ca.crt`), headers: { authorization: `Bearer ${readFileSync(`${account}/token`)}` } }
  : JSON.parse(readFileSync(0, 'utf8'));
// Reading the keys anew for each call would cost more than the call.
const shared = { headers: credentials.headers, secureContext: createSecureContext(credentials), agent: false };
const say = (line) => console.log(JSON.stringify(line));
const counts = {};

for (const [name, { url, writes }] of Object.entries(JSON.parse(process.env.TARGETS))) {
  counts[name] = 0;
  let number = 0;
  setInterval(() => {
    const written = writes && number++ % 2 === 0 && `${writes}-${number}`;
    const options = {
      ...shared,
      method: written ? 'POST' : 'GET',
      signal: AbortSignal.timeout(15_000),
    };
    const fail = (why) => say({ failed: name, why, at: new Date().toISOString() });
    const call = (url.startsWith('https') ? https : http).request(url, options, (response) => {
      response.resume().on('end', () => {
        if (response.statusCode >= 300) return fail(`status ${response.statusCode}`);
        counts[name]++;
        if (written) say({ written });
      });
      response.on('error', ({ message }) => fail(message));
    });
    if (written) call.setHeader('content-type', 'application/json');
    call
      .on('error', ({ message }) => fail(message))
      .end(written ? JSON.stringify({ metadata: { name: written } }) : undefined);
  }, 100);
}
setInterval(() => say({ counts }), 1000);
process.on('SIGTERM', () => process.exit());
