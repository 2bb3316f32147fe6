import { Header } from 'tar/header';
import { Pax } from 'tar/pax';

/** Owned by root. A path's leading slash is dropped. */
export type ArchiveEntry =
  | { path: string; content: string | Uint8Array; mode: number }
  | { path: string; linkTo: string }
  | { path: string; folder: true; mode: number };

const blockSize = 512;

/** A tar archive in memory; the same entries always give the same bytes. */
export function packArchive(entries: readonly ArchiveEntry[]): Buffer {
  return Buffer.concat([...entries.flatMap(blocksOf), Buffer.alloc(2 * blockSize)]);
}

function blocksOf(entry: ArchiveEntry): Uint8Array[] {
  const content = Buffer.from('content' in entry ? entry.content : '');
  const names = { path: entry.path.replace(/^\/+/, ''), ...('linkTo' in entry ? { linkpath: entry.linkTo } : {}) };
  const block = Buffer.alloc(blockSize);
  const needsLongNames = new Header({
    ...names,
    type: 'content' in entry ? 'File' : 'linkTo' in entry ? 'SymbolicLink' : 'Directory',
    mode: 'mode' in entry ? entry.mode : 0o777,
    size: content.length,
    uid: 0,
    gid: 0,
    mtime: new Date(0),
  }).encode(block);
  const padding = Buffer.alloc((blockSize - (content.length % blockSize)) % blockSize);
  return [...(needsLongNames ? [new Pax(names).encode()] : []), block, content, padding];
}
