//! Whether to trust a server's certificate.
//!
//! webpki judges a chain. It refuses much that OpenSSL accepts and that private servers commonly have:
//! a self-signed certificate, one of X.509 version 1, one with a name only in its subject. Such a
//! certificate is trusted when it is pinned, which is to say that `tls_ca` has that very one.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, ServerName, SubjectPublicKeyInfoDer, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

#[derive(Debug)]
pub struct Verifier {
    /// `None` trusts any certificate.
    pub roots: Option<RootCertStore>,
    pub pinned: Vec<CertificateDer<'static>>,
    pub algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(roots) = &self.roots else { return Ok(ServerCertVerified::assertion()) };
        let verdict = ParsedCertificate::try_from(certificate).and_then(|parsed| {
            let algorithms = self.algorithms.all;
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                roots,
                intermediates,
                now,
                algorithms,
            )?;
            verify_server_name(&parsed, name)
        });
        match verdict {
            Err(error) if is_out_of_date(&error) || !self.pinned.contains(certificate) => {
                Err(error)
            }
            _ => Ok(ServerCertVerified::assertion()),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = public_key(certificate)?;
        let key =
            webpki::RawPublicKeyEntity::try_from(&key).or(Err(CertificateError::BadEncoding))?;
        // In TLS 1.2 a scheme does not fix the curve, so it has several algorithms.
        let is_valid = (self.algorithms.mapping.iter())
            .filter(|(scheme, _)| *scheme == signed.scheme)
            .flat_map(|(_, algorithms)| *algorithms)
            .any(|&algorithm| key.verify_signature(algorithm, message, signed.signature()).is_ok());
        is_valid
            .then(HandshakeSignatureValid::assertion)
            .ok_or(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = public_key(certificate)?;
        verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// webpki reads a certificate of version 1 only as a trust anchor, whose key lacks its DER header.
pub fn public_key(certificate: &CertificateDer) -> Result<SubjectPublicKeyInfoDer<'static>, Error> {
    const SEQUENCE: u8 = 0x30;
    let anchor = webpki::anchor_from_trusted_cert(certificate);
    let key = anchor.or(Err(CertificateError::BadEncoding))?.subject_public_key_info;
    let length = u16::try_from(key.len()).or(Err(CertificateError::BadEncoding))?;
    let header: &[u8] = match length.to_be_bytes() {
        [0, low @ ..0x80] => &[SEQUENCE, low],
        [0, low] => &[SEQUENCE, 0x81, low],
        [high, low] => &[SEQUENCE, 0x82, high, low],
    };
    Ok([header, &key].concat().into())
}

fn is_out_of_date(error: &Error) -> bool {
    use CertificateError::{Expired, ExpiredContext, NotValidYet, NotValidYetContext};
    matches!(
        error,
        Error::InvalidCertificate(
            Expired | ExpiredContext { .. } | NotValidYet | NotValidYetContext { .. }
        )
    )
}

/// What a refused certificate lacks, and the fix. `None` where rustls's own words will do.
pub fn explain(error: &Error) -> Option<String> {
    const PIN: &str = "Give the server's own certificate as tls_ca, to trust exactly that one";
    let Error::InvalidCertificate(problem) = error else { return None };
    Some(match problem {
        CertificateError::UnknownIssuer => "its certificate is not signed by a trusted authority. \
            Give that authority's certificate or the server's own as tls_ca, \
            or do without verification with tls_verify=0"
            .to_owned(),
        CertificateError::NotValidForNameContext { presented, .. } if presented.is_empty() => {
            format!(
                "its certificate has no subjectAltName, and a common name does not count. {PIN}"
            )
        }
        CertificateError::NotValidForNameContext { .. } => {
            format!("its {problem}. Give one of those names as tls_name")
        }
        CertificateError::Other(other) => match other.0.downcast_ref()? {
            webpki::Error::UnsupportedCertVersion => {
                format!("its certificate is of X.509 version 1, which has no subjectAltName. {PIN}")
            }
            webpki::Error::CaUsedAsEndEntity => {
                format!("its certificate is an authority's, as self-signed ones mostly are. {PIN}")
            }
            _ => return None,
        },
        _ => return None,
    })
}
