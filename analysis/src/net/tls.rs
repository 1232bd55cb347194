//! TLS settings, and the certificate verifiers for them. The system's roots are loaded once, and shared.

use std::sync::{Arc, LazyLock};

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};

/// A cached client weighs one unit more for each of these in its PEM text.
const PEM_BYTES_PER_WEIGHT: usize = 8 << 10;

static PROVIDER: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| {
    #[allow(deprecated)]
    CryptoProvider::get_default().cloned().unwrap_or_else(|| Arc::new(crypto::ring::default_provider()))
});

/// `None` in an image without certificates, where plain HTTP must still work.
static SYSTEM_ROOTS: LazyLock<Option<Arc<dyn ServerCertVerifier>>> =
    LazyLock::new(|| match rustls_platform_verifier::Verifier::new(PROVIDER.clone()) {
        Ok(verifier) => Some(Arc::new(verifier)),
        Err(error) => {
            tracing::warn!(%error, "no system certificates: no HTTPS metric provider will be trusted");
            None
        }
    });

/// Certificates and keys are in PEM.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Tls {
    pub insecure: bool,
    /// Trusted beside the system's.
    pub authority: Option<String>,
    /// Our certificate and its key.
    pub identity: Option<(String, String)>,
}

impl Tls {
    /// The weight of a client with these settings in a [`FairCache`](crate::budget::FairCache).
    pub fn get_cache_weight(&self) -> usize {
        let identity_bytes = self.identity.as_ref().map_or(0, |(chain, key)| chain.len() + key.len());
        1 + (identity_bytes + self.authority.as_ref().map_or(0, String::len)) / PEM_BYTES_PER_WEIGHT
    }

    /// It may read files and parses certificates, so it must not run on the async runtime.
    pub fn build_verifier(&self, trusts_system_roots: bool) -> Result<Arc<dyn ServerCertVerifier>, String> {
        let mut trusted: Vec<Arc<dyn ServerCertVerifier>> = Vec::new();
        if let Some(authority) = self.authority.as_ref().filter(|_| !self.insecure) {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(parse_certificates(authority)?);
            let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), PROVIDER.clone()).build();
            trusted.push(verifier.map_err(|_| "the certificate authority has no valid certificate")?);
        }
        if trusts_system_roots && !self.insecure {
            trusted.extend(SYSTEM_ROOTS.clone());
        }
        Ok(Arc::new(Verifier { is_insecure: self.insecure, trusted }))
    }

    /// For HTTP/1.1. As [`Self::build_verifier`], it must not run on the async runtime.
    pub(super) fn build_client_config(&self) -> Result<ClientConfig, String> {
        let builder = ClientConfig::builder_with_provider(PROVIDER.clone()).with_safe_default_protocol_versions();
        let builder = builder.map_err(|error| error.to_string())?;
        let builder = builder.dangerous().with_custom_certificate_verifier(self.build_verifier(true)?);
        let mut config = match &self.identity {
            Some((chain, key)) => {
                let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).map_err(|_| "the client key is not in PEM")?;
                builder.with_client_auth_cert(parse_certificates(chain)?, key).map_err(|error| error.to_string())?
            }
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = vec![b"http/1.1".into()];
        Ok(config)
    }
}

fn parse_certificates(pem: &str) -> Result<Vec<CertificateDer<'static>>, &'static str> {
    CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<_, _>>().map_err(|_| "a certificate is not in PEM")
}

/// Accepts a certificate that any of `trusted` accepts.
#[derive(Debug)]
struct Verifier {
    is_insecure: bool,
    trusted: Vec<Arc<dyn ServerCertVerifier>>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        end_entity: &CertificateDer,
        intermediates: &[CertificateDer],
        server_name: &ServerName,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.is_insecure {
            return Ok(ServerCertVerified::assertion());
        }
        let mut reason = CertificateError::UnknownIssuer.into();
        for verifier in &self.trusted {
            match verifier.verify_server_cert(end_entity, intermediates, server_name, ocsp_response, now) {
                Ok(verified) => return Ok(verified),
                // Any other error is more specific.
                Err(rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer)) => {}
                Err(error) => reason = error,
            }
        }
        Err(reason)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        if self.is_insecure {
            return Ok(HandshakeSignatureValid::assertion());
        }
        crypto::verify_tls12_signature(message, certificate, signature, &PROVIDER.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        if self.is_insecure {
            return Ok(HandshakeSignatureValid::assertion());
        }
        crypto::verify_tls13_signature(message, certificate, signature, &PROVIDER.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        let mut schemes = PROVIDER.signature_verification_algorithms.supported_schemes();
        if self.is_insecure {
            // No signature is checked, so the server may have a key that the provider cannot verify.
            schemes.extend([SignatureScheme::ECDSA_NISTP521_SHA512, SignatureScheme::ED448]);
        }
        schemes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn generate_identity() -> (String, String) {
        let identity = rcgen::generate_simple_self_signed(["server".into()]).unwrap();
        (identity.cert.pem(), identity.signing_key.serialize_pem())
    }

    #[test]
    fn only_the_given_authority_is_trusted_and_only_for_its_name() {
        let [(trusted, _), (other, _)] = [generate_identity(), generate_identity()];
        let verifier = Tls { authority: Some(trusted.clone()), ..Tls::default() }.build_verifier(true).unwrap();
        for (pem, name, expected) in [(&trusted, "server", true), (&trusted, "other", false), (&other, "server", false)]
        {
            let (certificate, name) = (&parse_certificates(pem).unwrap()[0], name.try_into().unwrap());
            assert_eq!(verifier.verify_server_cert(certificate, &[], &name, &[], UnixTime::now()).is_ok(), expected);
        }
    }

    #[test]
    fn a_client_key_must_match_its_certificate() {
        let [(chain, key), (_, other_key)] = [generate_identity(), generate_identity()];
        let build = |key| Tls { identity: Some((chain.clone(), key)), ..Tls::default() }.build_client_config();
        assert!(build(key).is_ok());
        assert!(build(other_key).unwrap_err().contains("KeyMismatch"));
    }
}
