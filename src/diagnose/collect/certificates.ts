import { X509Certificate } from 'node:crypto';

/** A line for each `file PATH` that is followed by a certificate, in PEM or as a kubeconfig has it. */
export function describeCertificates(listing: string): string {
  const lines = listing.split(/^file /m).flatMap((entry) => {
    const [path = ''] = entry.split('\n', 1);
    const inline = /client-certificate-data: *(\S+)/.exec(entry)?.[1];
    if (!inline && !entry.includes('BEGIN CERTIFICATE')) return [];
    try {
      const { validFrom, validTo, subject } = new X509Certificate(inline ? Buffer.from(inline, 'base64') : entry);
      const [from, until] = [validFrom, validTo].map((date) => new Date(date).toISOString().replace('.000', ''));
      return `${path} from ${from} until ${until} for ${subject.replaceAll('\n', ',')}\n`;
    } catch {
      return `${path} is damaged\n`;
    }
  });
  return lines.join('');
}
