//! TLS: the DSN's options, and the handshake.

use std::io;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

use super::certificate::{Verifier, explain, public_key};
use super::socket::Socket;
use crate::Result;
use crate::dsn::{Dsn, malformed};

pub type TlsStream = StreamOwned<ClientConnection, Socket>;

/// Its files are read for each connection, so that a long-lived worker follows their rotation.
pub struct Tls {
    authorities: Option<String>,
    /// The files of a client certificate and of its key.
    identity: Option<(String, String)>,
    /// What the certificate must name, if not the host.
    server_name: Option<String>,
    verifies: bool,
}

impl Tls {
    pub fn take_from(dsn: &mut Dsn) -> Result<Self> {
        let identity = match (dsn.take("tls_cert"), dsn.take("tls_key")) {
            (Some(certificate), key) => Some((certificate.clone(), key.unwrap_or(certificate))),
            (None, Some(_)) => return Err(malformed("the option tls_key needs tls_cert")),
            (None, None) => None,
        };
        let (authorities, verifies) = (dsn.take("tls_ca"), dsn.take_flag_or("tls_verify", true)?);
        if authorities.is_some() && !verifies {
            return Err(malformed("tls_verify=0 would ignore tls_ca: give one of the two"));
        }
        Ok(Self { authorities, identity, server_name: dsn.take("tls_name"), verifies })
    }

    pub(super) fn handshake(&self, host: &str, mut socket: Socket) -> io::Result<TlsStream> {
        let name = ServerName::try_from(self.server_name.as_deref().unwrap_or(host));
        let name = name.map_err(io::Error::other)?.to_owned();
        let mut session =
            ClientConnection::new(Arc::new(self.config()?), name).map_err(io::Error::other)?;
        while session.is_handshaking() {
            session.complete_io(&mut socket).map_err(|cause| {
                let explanation = cause.get_ref().and_then(|inner| explain(inner.downcast_ref()?));
                explanation.map_or(cause, io::Error::other)
            })?;
        }
        Ok(StreamOwned::new(session, socket))
    }

    fn config(&self) -> io::Result<ClientConfig> {
        let named =
            self.authorities.as_ref().map(|path| certificates("tls_ca", path)).transpose()?;
        let roots = self.verifies.then(|| {
            let of_system = || rustls_native_certs::load_native_certs().certs;
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(named.clone().unwrap_or_else(of_system));
            roots
        });
        #[allow(
            deprecated,
            reason = "ring lacks only post-quantum key exchange, and builds anywhere"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let algorithms = provider.signature_verification_algorithms;
        let verifier = Verifier { roots, pinned: named.unwrap_or_default(), algorithms };
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .map_err(io::Error::other)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let Some((certificate, key_file)) = &self.identity else {
            return Ok(builder.with_no_client_auth());
        };
        let chain = certificates("tls_cert", certificate)?;
        let bad_key = |cause: &dyn std::fmt::Display| unreadable("tls_key", key_file, cause);
        let key = PrivateKeyDer::from_pem_file(key_file).map_err(|cause| bad_key(&cause))?;
        let key = provider.key_provider.load_private_key(key).map_err(|cause| bad_key(&cause))?;
        // rustls's own form of this check refuses a certificate of version 1.
        let certified =
            public_key(&chain[0]).map_err(|e| unreadable("tls_cert", certificate, e))?;
        if key.public_key().is_some_and(|own| own != certified) {
            return Err(bad_key(&"it is not the key of tls_cert"));
        }
        let identity = SingleCertAndKey::from(CertifiedKey::new(chain, key));
        Ok(builder.with_client_cert_resolver(Arc::new(identity)))
    }
}

fn certificates(option: &str, path: &str) -> io::Result<Vec<CertificateDer<'static>>> {
    match CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<PemCertificates>) {
        Ok(found) if found.is_empty() => Err(unreadable(option, path, "it has no certificate")),
        found => found.map_err(|cause| unreadable(option, path, cause)),
    }
}

type PemCertificates =
    std::result::Result<Vec<CertificateDer<'static>>, rustls::pki_types::pem::Error>;

fn unreadable(option: &str, path: &str, cause: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("the {option} file {path:?} cannot be used: {cause}"))
}
