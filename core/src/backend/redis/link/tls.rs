//! TLS. The server's certificate is always verified.

use std::io;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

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
}

impl Tls {
    pub fn take_from(dsn: &mut Dsn) -> Result<Self> {
        let identity = match (dsn.take("tls_cert"), dsn.take("tls_key")) {
            (Some(certificate), key) => Some((certificate.clone(), key.unwrap_or(certificate))),
            (None, Some(_)) => return Err(malformed("the option tls_key needs tls_cert")),
            (None, None) => None,
        };
        Ok(Self { authorities: dsn.take("tls_ca"), identity, server_name: dsn.take("tls_name") })
    }

    pub(super) fn handshake(&self, host: &str, mut socket: Socket) -> io::Result<TlsStream> {
        let name = ServerName::try_from(self.server_name.as_deref().unwrap_or(host));
        let name = name.map_err(io::Error::other)?.to_owned();
        let mut session =
            ClientConnection::new(Arc::new(self.config()?), name).map_err(io::Error::other)?;
        while session.is_handshaking() {
            session.complete_io(&mut socket)?;
        }
        Ok(StreamOwned::new(session, socket))
    }

    fn config(&self) -> io::Result<ClientConfig> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(match &self.authorities {
            Some(path) => certificates("tls_ca", path)?,
            None => rustls_native_certs::load_native_certs().certs,
        });
        #[allow(
            deprecated,
            reason = "ring lacks only post-quantum key exchange, and builds anywhere"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(io::Error::other)?
            .with_root_certificates(roots);
        let Some((certificate, key)) = &self.identity else {
            return Ok(builder.with_no_client_auth());
        };
        let chain = certificates("tls_cert", certificate)?;
        let key = PrivateKeyDer::from_pem_file(key).map_err(|e| unreadable("tls_key", key, e))?;
        builder.with_client_auth_cert(chain, key).map_err(io::Error::other)
    }
}

fn certificates(option: &str, path: &str) -> io::Result<Vec<CertificateDer<'static>>> {
    match CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Parsed>) {
        Ok(found) if found.is_empty() => Err(unreadable(option, path, "it has no certificate")),
        found => found.map_err(|cause| unreadable(option, path, cause)),
    }
}

type Parsed = std::result::Result<Vec<CertificateDer<'static>>, rustls::pki_types::pem::Error>;

fn unreadable(option: &str, path: &str, cause: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("the {option} file {path:?} cannot be used: {cause}"))
}
