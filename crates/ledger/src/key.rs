//! The Ed25519 key that signs a ledger's records, kept as standard PEM.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use provost_core::id::Digest;
use provost_core::{Doing, Error, Result};

/// The DER before the 32 bytes of a public key, and of a private one (RFC 8410).
const PUBLIC_DER: &[u8] = b"\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00";
const PRIVATE_DER: &[u8] = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";

const FILE_NAME: &str = "signing.pem";

/// The key that checks a signature.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PublicKey(VerifyingKey);

/// The key that makes one.
pub struct PrivateKey(SigningKey);

impl PublicKey {
    /// Reads a PEM, the base64 line inside one, or the key's 32 bytes in hexadecimal.
    pub fn parse(text: &str) -> Option<Self> {
        let raw = hex::decode(text.trim()).ok().and_then(|bytes| bytes.try_into().ok());
        VerifyingKey::from_bytes(&raw.or_else(|| from_pem(text, PUBLIC_DER))?).ok().map(Self)
    }

    /// Reads the key itself, or else the file of that name.
    pub fn find(given: &str, dir: &Path) -> Result<Self> {
        let in_file = || {
            let mut text = String::new();
            File::open(dir.join(given)).ok()?.take(4096).read_to_string(&mut text).ok()?;
            Self::parse(&text)
        };
        // What was given is not repeated: it may be a private key.
        Self::parse(given).or_else(in_file).ok_or_else(|| {
            Error::input("--key is neither an Ed25519 public key nor a file that holds one")
                .hint("`provost key` prints it, on the machine that made the record")
        })
    }

    /// The key as a PEM `PUBLIC KEY`.
    pub fn pem(&self) -> String {
        to_pem("PUBLIC KEY", PUBLIC_DER, self.0.as_bytes())
    }

    /// Its name: the SHA-256 of its DER.
    pub fn id(&self) -> Digest {
        Digest::of([PUBLIC_DER, self.0.as_bytes()].concat())
    }

    /// Its bytes, in hexadecimal.
    pub fn hex(&self) -> String {
        hex::encode(self.0.as_bytes())
    }

    pub(crate) fn signed(&self, message: &[u8], signature: &str) -> bool {
        let bytes = BASE64_STANDARD.decode(signature).unwrap_or_default();
        Signature::from_slice(&bytes)
            .is_ok_and(|signature| self.0.verify_strict(message, &signature).is_ok())
    }
}

impl PrivateKey {
    /// A new key, which is stored nowhere.
    pub fn generate() -> Result<Self> {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).doing("get random bytes")?;
        Ok(Self(SigningKey::from_bytes(&seed)))
    }

    /// Reads a PEM, or the base64 line inside one.
    pub fn parse(text: &str) -> Option<Self> {
        from_pem(text, PRIVATE_DER).map(|seed| Self(SigningKey::from_bytes(&seed)))
    }

    /// The base64 line of its PEM, which any store of secrets keeps as it is.
    pub fn line(&self) -> String {
        BASE64_STANDARD.encode([PRIVATE_DER, self.0.as_bytes()].concat())
    }

    /// The key in `dir`, which is made if there is none.
    pub(crate) fn open(dir: &Path) -> Result<Self> {
        let path = dir.join(FILE_NAME);
        if !path.exists() {
            create(dir, &path, &Self::generate()?)
                .doing(format_args!("create {}", path.display()))?;
        }
        let text = fs::read(&path).doing(format_args!("read {}", path.display()))?;
        Self::parse(&String::from_utf8_lossy(&text)).ok_or_else(|| {
            Error::machine("the signing key is not an Ed25519 private key in PEM")
                .at(&path, None)
                .hint("restore the file from a backup, or move it away to get a new key")
        })
    }

    /// The half that checks its signatures.
    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key())
    }

    /// The signature of `message`, in base64.
    pub(crate) fn sign(&self, message: &[u8]) -> String {
        BASE64_STANDARD.encode(self.0.sign(message).to_bytes())
    }
}

/// The file appears whole or not at all, with mode 0600, and of several makers the first wins.
fn create(dir: &Path, path: &Path, key: &PrivateKey) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
    let mut draft = tempfile::NamedTempFile::new_in(dir)?;
    writeln!(draft, "{}", to_pem("PRIVATE KEY", PRIVATE_DER, key.0.as_bytes()))?;
    draft.as_file().sync_all()?;
    match draft.persist_noclobber(path) {
        Err(lost) if lost.error.kind() != ErrorKind::AlreadyExists => Err(lost.error),
        _ => File::open(dir)?.sync_all(),
    }
}

fn to_pem(label: &str, der: &[u8], key: &[u8; 32]) -> String {
    let body = BASE64_STANDARD.encode([der, key].concat());
    format!("-----BEGIN {label}-----\n{body}\n-----END {label}-----")
}

/// Stores of secrets and `.env` files add quotes or a byte order mark, and escape line ends.
fn from_pem(text: &str, der: &[u8]) -> Option<[u8; 32]> {
    let body = text.split("-----").nth(2).unwrap_or(text);
    let mut body = body.replace(r"\r", "").replace(r"\n", "");
    body.retain(|c| !c.is_whitespace() && !"\"'\u{feff}".contains(c));
    BASE64_STANDARD.decode(body).ok()?.strip_prefix(der)?.try_into().ok()
}
