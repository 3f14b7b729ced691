//! The TLS parameters of a URL, with the meanings that libpq gives them.

use std::collections::BTreeMap;
use std::sync::Arc;

use percent_encoding::percent_decode_str;
use provost_core::error::did_you_mean;
use provost_core::{Doing, Error, Result};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

const KEYS: [&str; 4] = ["sslmode", "sslrootcert", "sslcert", "sslkey"];
const MODES: [&str; 6] = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"];

pub(super) struct Tls(BTreeMap<&'static str, String>);

impl Tls {
    /// Splits `url` into these and the rest, which is all that the driver understands.
    pub(super) fn take_from(url: &str) -> Result<(Self, String)> {
        // An earlier `?` is the password's.
        let (base, query) = url.rsplit_once('?').unwrap_or((url, ""));
        let (mut own, mut rest) = (BTreeMap::new(), Vec::new());
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            match KEYS.into_iter().find(|known| *known == key) {
                Some(key) => {
                    own.insert(key, percent_decode_str(value).decode_utf8_lossy().into());
                }
                None => rest.push(pair),
            }
        }
        let tls = Self(own);
        if let Some(mode) = tls.get("sslmode").filter(|mode| !MODES.contains(mode)) {
            return Err(Error::input(format!("there is no sslmode `{mode}`"))
                .hint(did_you_mean(mode, MODES)));
        }
        Ok((tls, format!("{base}?{}", rest.join("&"))))
    }

    pub(super) fn mode(&self) -> SslMode {
        match self.get("sslmode") {
            Some("disable") => SslMode::Disable,
            None | Some("allow" | "prefer") if self.get("sslrootcert").is_none() => SslMode::Prefer,
            _ => SslMode::Require,
        }
    }

    /// Wherever it checks a certificate it checks the host's name too, even under `verify-ca`.
    pub(super) fn connector(&self) -> Result<MakeRustlsConnect> {
        const WHAT: &str = "set up TLS for PostgreSQL";
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds quickly")]
        let provider = Arc::new(crypto::ring::default_provider());
        let anyone = Arc::new(Anyone(provider.signature_verification_algorithms));
        let config = ClientConfig::builder_with_provider(provider);
        let config = config.with_safe_default_protocol_versions().doing(WHAT)?;
        let verifies = self.get("sslmode").is_some_and(|mode| mode.starts_with("verify"));
        let config = match self.get("sslrootcert").or(verifies.then_some("system")) {
            None => config.dangerous().with_custom_certificate_verifier(anyone),
            Some("system") => config.with_platform_verifier().doing(WHAT)?,
            Some(file) => {
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(certificates(file)?);
                config.with_root_certificates(roots)
            }
        };
        Ok(MakeRustlsConnect::new(match self.get("sslcert") {
            None => config.with_no_client_auth(),
            Some(file) => {
                let key_file = self.get("sslkey").unwrap_or(file);
                let key = PrivateKeyDer::from_pem_file(key_file);
                let key = key.map_err(|cause| unreadable(key_file, &cause))?;
                config.with_client_auth_cert(certificates(file)?, key).doing(WHAT)?
            }
        }))
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }
}

fn certificates(file: &str) -> Result<Vec<CertificateDer<'static>>> {
    let all: Result<Vec<_>, _> = CertificateDer::pem_file_iter(file).and_then(Iterator::collect);
    all.and_then(|all| if all.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(all) })
        .map_err(|cause| unreadable(file, &cause))
}

fn unreadable(file: &str, cause: &pem::Error) -> Error {
    Error::input(format!("cannot read the certificate or key: {cause}"))
        .at(file, None)
        .hint("sslrootcert, sslcert and sslkey each name a PEM file")
}

/// Takes any certificate whose key the server holds, as `prefer` and `require` ask.
#[derive(Debug)]
struct Anyone(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for Anyone {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
