//! From a secret's text to a key that is ready to verify or sign.

use data_encoding::{BASE64_NOPAD, HEXLOWER_PERMISSIVE};
use hmac::{Hmac, KeyInit, Mac};
use ring::rand::SystemRandom;
use ring::signature::{self as asymmetric, UnparsedPublicKey, VerificationAlgorithm};
use rustls_pki_types::pem::PemObject;
use rustls_pki_types::{CertificateDer, PrivateKeyDer, SubjectPublicKeyInfoDer};
use serde::Deserialize;
use subtle::ConstantTimeEq;
use x509_cert::Certificate;
use x509_cert::der::Decode;
use x509_cert::spki::SubjectPublicKeyInfoOwned;
use zeroize::Zeroizing;

use crate::message::Message;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Algorithm {
    HmacSha256,
    HmacSha1,
    HmacSha512,
    Ed25519,
    EcdsaP256Sha256,
    RsaSha256,
}

impl Algorithm {
    pub fn is_hmac(self) -> bool {
        matches!(self, Self::HmacSha256 | Self::HmacSha1 | Self::HmacSha512)
    }

    /// Whether a signature can be this many bytes long.
    pub fn fits(self, length: usize) -> bool {
        match self {
            Self::HmacSha1 => length == 20,
            Self::HmacSha256 => length == 32,
            Self::HmacSha512 | Self::Ed25519 => length == 64,
            Self::EcdsaP256Sha256 => (8..=72).contains(&length),
            Self::RsaSha256 => (256..=1024).contains(&length),
        }
    }
}

/// How a secret's text becomes key bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum KeyEncoding {
    #[default]
    Text,
    Hex,
    Base64,
}

impl KeyEncoding {
    pub fn decode(self, text: &str) -> Result<Zeroizing<Vec<u8>>, &'static str> {
        let bytes = match self {
            Self::Text => text.as_bytes().to_vec(),
            Self::Hex => HEXLOWER_PERMISSIVE
                .decode(text.as_bytes())
                .or(Err("is not hex, as this sender's keys are"))?,
            Self::Base64 => {
                // Senders show keys with and without padding, and some make them from random characters.
                let mut lenient = BASE64_NOPAD.specification();
                lenient.check_trailing_bits = false;
                let decoded = lenient
                    .encoding()
                    .ok()
                    .and_then(|base64| base64.decode(text.trim_end_matches('=').as_bytes()).ok());
                decoded.ok_or(
                    "is not base64, as this sender's keys are; if the sender uses the secret's own text as the \
                     key, extend the profile with signature.key = \"text\"",
                )?
            }
        };
        if bytes.is_empty() { Err("holds no key") } else { Ok(Zeroizing::new(bytes)) }
    }
}

/// A key with its padding blocks already hashed, or a parsed public key.
#[derive(Clone)]
pub(crate) enum Key {
    Sha1(Hmac<sha1::Sha1>),
    Sha256(Hmac<sha2::Sha256>),
    Sha512(Box<Hmac<sha2::Sha512>>),
    Public(UnparsedPublicKey<Vec<u8>>),
}

impl Key {
    /// The error finishes a sentence that starts with the secret's name.
    pub fn new(algorithm: Algorithm, encoding: KeyEncoding, text: &str) -> Result<Self, &'static str> {
        let (verifier, lengths): (&'static dyn VerificationAlgorithm, _) = match algorithm {
            Algorithm::HmacSha1 => return Ok(Self::Sha1(keyed(&encoding.decode(text)?))),
            Algorithm::HmacSha256 => return Ok(Self::sha256(&encoding.decode(text)?)),
            Algorithm::HmacSha512 => return Ok(Self::Sha512(Box::new(keyed(&encoding.decode(text)?)))),
            Algorithm::Ed25519 => (&asymmetric::ED25519, 32..=32),
            Algorithm::EcdsaP256Sha256 => (&asymmetric::ECDSA_P256_SHA256_ASN1, 65..=65),
            Algorithm::RsaSha256 => (&asymmetric::RSA_PKCS1_2048_8192_SHA256, 257..=1100),
        };
        let key = public_key(algorithm, encoding, text).filter(|key| lengths.contains(&key.len())).ok_or(
            "is not a public key of the kind that this sender uses; copy the whole key or certificate from the sender",
        )?;
        Ok(Self::Public(UnparsedPublicKey::new(verifier, key)))
    }

    pub fn sha256(key: &[u8]) -> Self {
        Self::Sha256(keyed(key))
    }

    /// The HMAC of `message`; `None` for a public key.
    pub fn tag(&self, message: &[impl AsRef<[u8]>]) -> Option<Vec<u8>> {
        fn run<M: Mac + Clone>(mac: &M, message: &[impl AsRef<[u8]>]) -> Vec<u8> {
            message
                .iter()
                .fold(mac.clone(), |mac, part| mac.chain_update(part))
                .finalize()
                .into_bytes()
                .to_vec()
        }
        match self {
            Self::Sha1(mac) => Some(run(mac, message)),
            Self::Sha256(mac) => Some(run(mac, message)),
            Self::Sha512(mac) => Some(run(&**mac, message)),
            Self::Public(_) => None,
        }
    }

    /// Whether any of `signatures` is this key's for `message`.
    pub fn verifies(&self, message: &Message, signatures: &[Vec<u8>]) -> bool {
        if let Self::Public(key) = self {
            let message = message.concat();
            return signatures.iter().any(|signature| key.verify(&message, signature).is_ok());
        }
        self.tag(message).is_some_and(|tag| signatures.iter().any(|signature| tag.ct_eq(signature).into()))
    }
}

fn keyed<M: KeyInit>(key: &[u8]) -> M {
    M::new_from_slice(key).expect("HMAC takes a key of any length")
}

pub(crate) fn is_pem(text: &str) -> bool {
    text.contains("-----BEGIN ")
}

/// The bare key from a PEM certificate, a PEM or encoded SubjectPublicKeyInfo, or Ed25519's 32 encoded bytes.
fn public_key(algorithm: Algorithm, encoding: KeyEncoding, text: &str) -> Option<Vec<u8>> {
    let info = if !is_pem(text) {
        let bytes = encoding.decode(text).ok()?;
        if algorithm == Algorithm::Ed25519 && bytes.len() == 32 {
            return Some(bytes.to_vec());
        }
        SubjectPublicKeyInfoOwned::from_der(&bytes).ok()?
    } else if let Ok(certificate) = CertificateDer::from_pem_slice(pem_bytes(text)) {
        Certificate::from_der(&certificate).ok()?.tbs_certificate.subject_public_key_info
    } else {
        SubjectPublicKeyInfoOwned::from_der(&SubjectPublicKeyInfoDer::from_pem_slice(pem_bytes(text)).ok()?)
            .ok()?
    };
    info.subject_public_key.as_bytes().map(<[u8]>::to_vec)
}

fn pem_bytes(text: &str) -> &[u8] {
    text.trim_start_matches('\u{feff}').trim_start().as_bytes()
}

/// Signs with a private key: PEM, or for Ed25519 also the encoded seed, alone or followed by the public key.
pub(crate) fn sign_privately(
    algorithm: Algorithm,
    encoding: KeyEncoding,
    text: &str,
    message: &[u8],
) -> Option<Vec<u8>> {
    let random = SystemRandom::new();
    let pem = PrivateKeyDer::from_pem_slice(pem_bytes(text)).ok();
    match (algorithm, pem) {
        (Algorithm::Ed25519, pem) => {
            let pair = match pem {
                Some(der) => asymmetric::Ed25519KeyPair::from_pkcs8_maybe_unchecked(der.secret_der()),
                None => {
                    let bytes = encoding.decode(text).ok().filter(|bytes| matches!(bytes.len(), 32 | 64))?;
                    asymmetric::Ed25519KeyPair::from_seed_unchecked(&bytes[..32])
                }
            };
            Some(pair.ok()?.sign(message).as_ref().to_vec())
        }
        (Algorithm::EcdsaP256Sha256, Some(der)) => {
            let scheme = &asymmetric::ECDSA_P256_SHA256_ASN1_SIGNING;
            let pair = asymmetric::EcdsaKeyPair::from_pkcs8(scheme, der.secret_der(), &random).ok()?;
            Some(pair.sign(&random, message).ok()?.as_ref().to_vec())
        }
        (Algorithm::RsaSha256, Some(der)) => {
            let pair = match &der {
                PrivateKeyDer::Pkcs1(_) => asymmetric::RsaKeyPair::from_der(der.secret_der()),
                _ => asymmetric::RsaKeyPair::from_pkcs8(der.secret_der()),
            };
            let pair = pair.ok()?;
            let mut signature = vec![0; pair.public().modulus_len()];
            pair.sign(&asymmetric::RSA_PKCS1_SHA256, &random, message, &mut signature).ok()?;
            Some(signature)
        }
        _ => None,
    }
}
