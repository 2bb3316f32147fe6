import { createPublicKey, generateKeyPair } from 'node:crypto';
import { promisify } from 'node:util';

/** In PEM, which OpenSSH reads. Azure Stack Hub takes no other kind. */
export async function makeRsaKey(): Promise<string> {
  const { privateKey } = await promisify(generateKeyPair)('rsa', { modulusLength: 3072 });
  return privateKey.export({ type: 'pkcs1', format: 'pem' }).toString();
}

/** Its line for `authorized_keys`. */
export function authorizedKeyOf(rsaKeyPem: string): string {
  const { e = '', n = '' } = createPublicKey(rsaKeyPem).export({ format: 'jwk' });
  const signed = (digits: Buffer): Buffer => ((digits[0] ?? 0) < 0x80 ? digits : Buffer.concat([Buffer.of(0), digits]));
  const fields = [Buffer.from('ssh-rsa'), ...[e, n].map((number) => signed(Buffer.from(number, 'base64url')))];
  const wire = fields.flatMap((field) => [Buffer.from(field.length.toString(16).padStart(8, '0'), 'hex'), field]);
  return `ssh-rsa ${Buffer.concat(wire).toString('base64')}`;
}
