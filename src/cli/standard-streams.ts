import { fstatSync, writeFileSync } from 'node:fs';
import { errnoOf, exitCodes, namingFullDisk } from '../base/errors.ts';
import { errorText } from './output.ts';

/** Output that cannot be written fails the command, but only once it has ended: it is no reason to drop a cluster half made. */
export function guardStandardStreams(): void {
  if (fstatSync(process.stdout.fd).isFile()) {
    // Node.js takes a short write to a file for a whole one, so a disk that fills would cut the result off unnoticed.
    process.stdout._write = (chunk: Buffer, _encoding, done): void => {
      try {
        writeFileSync(process.stdout.fd, chunk);
        done();
      } catch (error) {
        done(error as Error);
      }
    };
  }
  for (const stream of [process.stdout, process.stderr]) {
    stream.on('error', (error) => {
      // The reader has left, as `head` does.
      if (errnoOf(error) === 'EPIPE') return;
      if (stream === process.stdout) process.stderr.write(errorText(namingFullDisk(error, 'standard output')));
      process.exitCode ||= exitCodes.other;
    });
  }
}
