//! Generation of the access token and the TLS certificates.

use std::io::{self, Write};
use std::path::Path;

use inducta_proto::client_channel::{CA_CERTIFICATE_FILE, CERTIFICATE_FILE, KEY_FILE, TOKEN_FILE};
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
};

use crate::hex::encode_hex;

/// Included in every certificate, so that local commands can connect to the coordinator.
pub const LOOPBACK_HOST_NAMES: [&str; 3] = ["localhost", "127.0.0.1", "::1"];

/// Returns (file name, content) pairs: a token, the CA certificate, and a server certificate for `hosts` with its key.
///
/// The CA's private key is discarded, so it cannot sign other certificates.
pub fn generate_files(hosts: &[String]) -> io::Result<[(&'static str, String); 4]> {
    let [authority, certificate, key] = generate_certificates(hosts).map_err(io::Error::other)?;
    Ok([
        (TOKEN_FILE, generate_token()?),
        (CA_CERTIFICATE_FILE, authority),
        (CERTIFICATE_FILE, certificate),
        (KEY_FILE, key),
    ])
}

fn generate_certificates(hosts: &[String]) -> Result<[String; 3], rcgen::Error> {
    let mut authority_params = CertificateParams::default();
    authority_params.distinguished_name.push(DnType::CommonName, "Inducta authority");
    authority_params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    authority_params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    let authority_key = KeyPair::generate()?;
    let authority_certificate = authority_params.self_signed(&authority_key)?;

    let names: Vec<_> = hosts.iter().cloned().chain(LOOPBACK_HOST_NAMES.map(String::from)).collect();
    let mut server_params = CertificateParams::new(names)?;
    server_params.distinguished_name.push(DnType::CommonName, "Inducta coordinator");
    server_params.use_authority_key_identifier_extension = true;
    server_params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    server_params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    let key = KeyPair::generate()?;
    let certificate = server_params.signed_by(&key, &Issuer::new(authority_params, authority_key))?;
    Ok([authority_certificate.pem(), certificate.pem(), key.serialize_pem()])
}

/// Returns 256 random bits in hexadecimal.
pub(crate) fn generate_token() -> io::Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(encode_hex(&bytes))
}

/// Creates a directory with mode 0700. The permissions of an existing directory are not changed.
pub fn create_private_directory(path: &Path) -> io::Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Atomically writes a file with mode 0600.
pub fn write_private_file(directory: &Path, file_name: &str, content: &str) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(directory)?;
    file.write_all(content.as_bytes())?;
    file.persist(directory.join(file_name))?;
    Ok(())
}
