import 'reflect-metadata';
import { KeyObject, webcrypto } from 'node:crypto';
import {
  BasicConstraintsExtension,
  type Extension,
  SubjectAlternativeNameExtension,
  X509CertificateGenerator,
} from '@peculiar/x509';

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };

/** A new CA, and a certificate from it for 127.0.0.1, in PEM. The CA's key is thrown away, so it can sign nothing else. */
export async function createCertificates(): Promise<{ ca: string; cert: string; key: string }> {
  const newKeys = () => webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);
  const [authority, server] = await Promise.all([newKeys(), newKeys()]);

  async function issue(subject: string, { publicKey }: webcrypto.CryptoKeyPair, extension: Extension) {
    const certificate = await X509CertificateGenerator.create({
      subject,
      issuer: 'CN=kubernetes',
      // Fixed, since a test may have set the clock that JavaScript sees, but not the one that TLS does.
      notBefore: new Date('2020-01-01'),
      notAfter: new Date('2120-01-01'),
      signingAlgorithm: ALGORITHM,
      signingKey: authority.privateKey,
      publicKey,
      extensions: [extension],
    });
    return certificate.toString('pem');
  }

  const loopback = new SubjectAlternativeNameExtension([{ type: 'ip', value: '127.0.0.1' }]);
  return {
    ca: await issue('CN=kubernetes', authority, new BasicConstraintsExtension(true, 0, true)),
    cert: await issue('CN=kube-apiserver', server, loopback),
    key: KeyObject.from(server.privateKey).export({ type: 'pkcs8', format: 'pem' }).toString(),
  };
}
