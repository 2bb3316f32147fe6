// The world outside a cluster: a name server that knows one name, and a web server. Both print what they are asked.
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:http';

const dns = createSocket('udp4', (query, { port, address }) => {
  const question = query.subarray(12, query.indexOf(0, 12) + 5);
  const known = question.equals(Buffer.from('\x07outside\x04test\x00\x00\x01\x00\x01'));
  console.log(`dns ${JSON.stringify(question.toString())}`);
  const header = Buffer.from(known ? '81800001000100000000' : '81800001000000000000', 'hex');
  const answer = Buffer.from(known ? 'c00c00010001000000050004c0000202' : '', 'hex');
  dns.send(Buffer.concat([query.subarray(0, 2), header, question, answer]), port, address);
}).bind(53, '127.0.0.53');

const web = createServer((request, response) => {
  console.log(`http ${request.url}`);
  response.end('from outside\n');
}).listen(80);
web.on('connect', (request, socket) => {
  console.log(`proxy ${request.url}`);
  socket.destroy();
});

await Promise.all([once(dns, 'listening'), once(web, 'listening')]);
console.log('listening');
