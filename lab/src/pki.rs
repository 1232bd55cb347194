//! The lab's certificate authority, and the kubeconfigs of the users that it vouches for.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use parking_lot::Mutex;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose,
};
use serde_json::json;

use crate::node;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Rights {
    Admin,
    None,
}

pub(crate) struct Authority {
    dir: PathBuf,
    issuer: CertifiedIssuer<'static, KeyPair>,
    kubeconfigs: Mutex<HashMap<(String, Rights), PathBuf>>,
}

impl Authority {
    /// Writes what the API server needs into `dir`: `ca.crt`, `{server,kubelet-client}.{crt,key}` and `tokens.{key,pub}`.
    pub fn create(dir: PathBuf) -> Result<Self> {
        fs::create_dir(&dir)?;
        let mut ca = subject("serin-lab authority", &[])?;
        ca.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        ca.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
        let issuer = CertifiedIssuer::self_signed(ca, KeyPair::generate()?)?;
        fs::write(dir.join("ca.crt"), issuer.pem())?;

        let tokens = KeyPair::generate()?;
        fs::write(dir.join("tokens.key"), tokens.serialize_pem())?;
        fs::write(dir.join("tokens.pub"), tokens.public_key_pem())?;

        let authority = Self { dir, issuer, kubeconfigs: Mutex::default() };
        let server = subject("kube-apiserver", &["127.0.0.1", "localhost", node::API_SERVICE_ADDRESS])?;
        authority.issue(server, ExtendedKeyUsagePurpose::ServerAuth, &authority.dir.join("server"))?;
        let mut for_kubelets = subject("kube-apiserver", &[])?;
        for_kubelets.distinguished_name.push(DnType::OrganizationName, "system:masters");
        authority.issue(for_kubelets, ExtendedKeyUsagePurpose::ClientAuth, &authority.dir.join("kubelet-client"))?;
        Ok(authority)
    }

    pub fn kubeconfig(&self, server: &str, user: &str, rights: Rights) -> Result<PathBuf> {
        let mut kubeconfigs = self.kubeconfigs.lock();
        let key = (user.to_owned(), rights);
        if let Some(path) = kubeconfigs.get(&key) {
            return Ok(path.clone());
        }
        // Numbered, since a user's name need not be a valid file name.
        let stem = self.dir.join(format!("user-{}", kubeconfigs.len()));
        let mut params = subject(user, &[])?;
        if rights == Rights::Admin {
            params.distinguished_name.push(DnType::OrganizationName, "system:masters");
        }
        self.issue(params, ExtendedKeyUsagePurpose::ClientAuth, &stem)?;

        let file = |extension| stem.with_extension(extension).display().to_string();
        let ca = self.dir.join("ca.crt").display().to_string();
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "lab", "cluster": {"server": server, "certificate-authority": ca}}],
            "users": [{"name": "lab", "user": {"client-certificate": file("crt"), "client-key": file("key")}}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab", "namespace": "default"}}],
            "current-context": "lab",
        });
        let path = stem.with_extension("kubeconfig");
        fs::write(&path, serde_json::to_vec_pretty(&config)?)?;
        kubeconfigs.insert(key, path.clone());
        Ok(path)
    }

    fn issue(&self, mut params: CertificateParams, purpose: ExtendedKeyUsagePurpose, stem: &Path) -> Result<()> {
        params.extended_key_usages = vec![purpose];
        let key = KeyPair::generate()?;
        fs::write(stem.with_extension("crt"), params.signed_by(&key, &self.issuer)?.pem())?;
        Ok(fs::write(stem.with_extension("key"), key.serialize_pem())?)
    }
}

fn subject(name: &str, hosts: &[&str]) -> Result<CertificateParams> {
    let mut params = CertificateParams::new(hosts.iter().map(|&host| host.to_owned()).collect::<Vec<_>>())?;
    params.distinguished_name.push(DnType::CommonName, name);
    Ok(params)
}

/// Building a TLS client panics without a provider. One that the caller installed is kept.
pub(crate) fn install_tls_provider() {
    #[allow(deprecated)]
    let _ = rustls::crypto::ring::default_provider().install_default();
}
