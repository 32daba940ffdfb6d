import { generateKeyPairSync, type KeyObject, sign, X509Certificate } from 'node:crypto';
import { AsnConvert, OctetString } from '@peculiar/asn1-schema';
import * as x509 from '@peculiar/asn1-x509';

const COMMON_NAME = '2.5.4.3';
const ECDSA_WITH_SHA256 = new x509.AlgorithmIdentifier({ algorithm: '1.2.840.10045.4.3.2' });
const AUTHORITY = 'kubernetes';

function nameOf(utf8String: string): x509.Name {
  const part = new x509.AttributeTypeAndValue({ type: COMMON_NAME, value: new x509.AttributeValue({ utf8String }) });
  return new x509.Name([new x509.RelativeDistinguishedName([part])]);
}

const extension = (extnID: string, value: object) =>
  new x509.Extension({ extnID, extnValue: new OctetString(AsnConvert.serialize(value)) });

/** A new CA, and a certificate from it for 127.0.0.1, in PEM. The CA's key is thrown away, so it signs nothing else. */
export function createCertificates(): { ca: string; cert: string; key: string } {
  const newKeys = () => generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const [authority, server] = [newKeys(), newKeys()];

  function issue(serial: number, subject: string, publicKey: KeyObject, purpose: x509.Extension): string {
    const spki = publicKey.export({ type: 'spki', format: 'der' });
    const tbsCertificate = new x509.TBSCertificate({
      version: x509.Version.v3,
      serialNumber: Uint8Array.of(serial).buffer,
      signature: ECDSA_WITH_SHA256,
      issuer: nameOf(AUTHORITY),
      subject: nameOf(subject),
      // Fixed, since a test may have set the clock that JavaScript sees, but not the one that TLS does.
      validity: new x509.Validity({ notBefore: new Date('2020-01-01'), notAfter: new Date('2120-01-01') }),
      subjectPublicKeyInfo: AsnConvert.parse(spki, x509.SubjectPublicKeyInfo),
      extensions: new x509.Extensions([purpose]),
    });
    const signature = sign('sha256', Buffer.from(AsnConvert.serialize(tbsCertificate)), authority.privateKey);
    const certificate = new x509.Certificate({
      tbsCertificate,
      signatureAlgorithm: ECDSA_WITH_SHA256,
      signatureValue: Uint8Array.from(signature).buffer,
    });
    return new X509Certificate(Buffer.from(AsnConvert.serialize(certificate))).toString();
  }

  const isAuthority = extension(x509.id_ce_basicConstraints, new x509.BasicConstraints({ cA: true }));
  const loopback = new x509.SubjectAlternativeName([new x509.GeneralName({ iPAddress: '127.0.0.1' })]);
  return {
    ca: issue(1, AUTHORITY, authority.publicKey, isAuthority),
    cert: issue(2, 'kube-apiserver', server.publicKey, extension(x509.id_ce_subjectAltName, loopback)),
    key: server.privateKey.export({ type: 'pkcs8', format: 'pem' }).toString(),
  };
}
