import { spawn } from 'node:child_process';
import { Duplex, PassThrough } from 'node:stream';
import { hostAndPort } from '../../spec/subnet.ts';
import type { Connection } from './connection.ts';

/** A TCP connection that the host at the other end of `through` makes. */
export function tunnel(through: (signal: AbortSignal) => Promise<Connection>, host: string, port: number): Duplex {
  const [sent, received] = [new PassThrough(), new PassThrough()];
  const closed = new AbortController();
  const stream = Duplex.from({ writable: sent, readable: received }).once('close', () => closed.abort());
  const fail = (error: Error): void => void stream.destroy(error);
  through(closed.signal).then((connection) => {
    const place = hostAndPort(host, port);
    const [program, ...args] = connection.ssh(['-W', place]);
    const child = spawn(program, args, { env: connection.env, signal: closed.signal, detached: true });
    let complaints = '';
    child.stderr.on('data', (text) => {
      complaints += text;
    });
    sent.pipe(child.stdin).on('error', () => {});
    child.stdout.pipe(received, { end: false });
    child.on('error', fail).on('close', (code) => {
      if (code === 0) return void received.end();
      const reason = complaints.trim().split(/\r?\n/)[0];
      fail(new Error(`${connection.route.target} could not, or may not, connect to ${place}: ${reason}`));
    });
    // The master holds the pipes for as long as they are open here.
    closed.signal.addEventListener('abort', () => {
      for (const pipe of [child.stdin, child.stdout, child.stderr]) pipe.destroy();
    });
  }, fail);
  return stream;
}
