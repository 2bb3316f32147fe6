// While an authority is being replaced, its file has the one that signs, and the other lies beside it.
import { rename, rm } from 'node:fs/promises';
import { readIfPresent, writeAtomically } from '../base/files.ts';
import { certificatesIn } from '../base/pem.ts';
import type { Asset, Assets } from './graph.ts';
import { type Authority, readKeyPair } from './pki.ts';
import type { KeyPair } from './x509.ts';

/** `bridge` is the new authority as the previous one vouches for it. */
function beside(file: string, which: 'next' | 'previous' | 'bridge'): string {
  return file.replace(/\.pem$/, `.${which}.pem`);
}

/** The certificates to trust for the authority in `file`. The signer's is first, where kubeadm looks for it. */
export async function trustedIn(file: string): Promise<string> {
  const texts = await Promise.all([file, beside(file, 'next'), beside(file, 'previous')].map(readIfPresent));
  return [...new Set(texts.flatMap((text) => certificatesIn(text ?? '').slice(0, 1)))].join('');
}

export async function trusted(assets: Assets, authority: Asset<KeyPair>): Promise<string> {
  const { certPem } = await assets.get(authority);
  return assets.store ? trustedIn(assets.store.fileOf(authority)) : certPem;
}

/** What a server shows after its own certificate, so that clients who know only the previous authority believe it. */
export async function bridgeOf(assets: Assets, authority: Asset<KeyPair>): Promise<string> {
  return (assets.store && (await readIfPresent(beside(assets.store.fileOf(authority), 'bridge')))) ?? '';
}

/** The steps by which one authority's files change. Each is safe to run again. */
export class Succession {
  private readonly file: string;

  constructor(
    private readonly assets: Assets,
    private readonly authority: Authority,
  ) {
    if (!assets.store) throw new RangeError('an authority is replaced in its folder');
    this.file = assets.store.fileOf(authority);
  }

  /** Makes the successor, which is trusted from now on. */
  async nominate(): Promise<void> {
    if (await this.read(beside(this.file, 'next'))) return;
    const { certPem, keyPem } = await this.assets.certificates.make({ authority: this.authority.commonName });
    await writeAtomically(beside(this.file, 'next'), certPem + keyPem);
  }

  /** Has the successor sign. */
  async promote(): Promise<void> {
    const [issuer, successor] = await Promise.all([this.read(this.file), this.read(beside(this.file, 'next'))]);
    if (!issuer || !successor) return;
    const bridge = await this.assets.certificates.make({ successor, issuer });
    await writeAtomically(beside(this.file, 'previous'), issuer.certPem + issuer.keyPem);
    await writeAtomically(beside(this.file, 'bridge'), bridge.certPem);
    await rename(beside(this.file, 'next'), this.file);
  }

  async forgetPrevious(): Promise<void> {
    for (const which of ['bridge', 'previous'] as const) await rm(beside(this.file, which), { force: true });
  }

  private async read(file: string): Promise<KeyPair | undefined> {
    const text = await readIfPresent(file);
    return text === undefined ? undefined : readKeyPair(text, file);
  }
}
