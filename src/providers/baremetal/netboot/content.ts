import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';

/** Bytes that are at hand, or a file's. */
export type Piece = Buffer | { file: string; length: number };

/** What is served under one name. A host's ISO is never written out: it shares its large pieces with all others. */
export type Content = readonly Piece[];

export async function filePiece(file: string): Promise<Piece> {
  return { file, length: (await stat(file)).size };
}

export function lengthOf(content: Content): number {
  return content.reduce((sum, piece) => sum + piece.length, 0);
}

/** From `start` up to, but without, `end`. */
export async function* bytesOf(content: Content, start = 0, end = lengthOf(content)): AsyncIterable<Buffer> {
  let offset = 0;
  for (const piece of content) {
    const [from, to] = [Math.max(start - offset, 0), Math.min(end - offset, piece.length)];
    offset += piece.length;
    if (from >= to) continue;
    if (Buffer.isBuffer(piece)) yield piece.subarray(from, to);
    else yield* createReadStream(piece.file, { start: from, end: to - 1, highWaterMark: 1 << 18 });
  }
}
