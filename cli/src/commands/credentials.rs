//! `inducta credentials`.

use std::path::{Path, PathBuf};

use inducta_coordinator::credentials::{create_private_directory, generate_files, write_private_file};
use inducta_proto::client_channel::{KEY_FILE, TOKEN_FILE};
use serde_json::{Map, Value, json};

use crate::app::App;
use crate::error::{CliError, ExitStatus, Result};

/// The names that the manifests in `deploy/` give the Secret and the coordinator's Service.
const SECRET_NAME: &str = "inducta-credentials";
const SERVICE_NAME: &str = "inducta-coordinator";

#[derive(clap::Args)]
pub struct Args {
    /// The directory to write token, ca.crt, tls.crt and tls.key to
    #[arg(value_name = "DIR")]
    output_directory: PathBuf,
    /// A name or an IP address by which others reach the coordinator. Loopback is always included
    #[arg(long = "host", value_name = "NAME", value_parser = parse_host)]
    hosts: Vec<String>,
    /// Also print the files as a Kubernetes Secret, and include the name of the coordinator's Service
    #[arg(long)]
    kubernetes: bool,
}

impl Args {
    pub fn execute(&self, app: &App) -> Result<ExitStatus> {
        let hosts: Vec<_> = self.hosts.iter().cloned().chain(self.kubernetes.then(|| SERVICE_NAME.into())).collect();
        let files = generate_files(&hosts)?;
        let output_directory = self.output_directory.display();
        if let Some((name, _)) = files.iter().find(|(name, _)| self.output_directory.join(name).exists()) {
            return Err(CliError::input(format!(
                "{output_directory} already has a `{name}`, which may be in use; specify a new directory"
            )));
        }
        write_credentials(&self.output_directory, &files)
            .map_err(|error| CliError::runtime(format!("cannot write to {output_directory}: {error}")))?;
        if self.kubernetes {
            let data: Map<_, _> = files.into_iter().map(|(name, text)| (name.into(), Value::from(text))).collect();
            let secret = json!({
                "apiVersion": "v1",
                "kind": "Secret",
                "metadata": { "name": SECRET_NAME },
                "type": "kubernetes.io/tls",
                "stringData": data,
            });
            app.print(&secret, || format!("{secret:#}"))?;
        } else {
            app.print(&json!({ "folder": output_directory.to_string(), "hosts": hosts }), || {
                format!(
                    "Wrote the credentials to {output_directory}. \
                     Start the coordinator with --credentials {output_directory}.\n\
                     Workers and clients need a directory with `token` and `ca.crt` alone."
                )
            })?;
        }
        Ok(ExitStatus::Success)
    }
}

fn write_credentials(output_directory: &Path, files: &[(&str, String)]) -> std::io::Result<()> {
    create_private_directory(output_directory)?;
    // The directory may be inside any repository.
    if !output_directory.join(".gitignore").exists() {
        write_private_file(output_directory, ".gitignore", &format!("/{TOKEN_FILE}\n/{KEY_FILE}\n"))?;
    }
    files.iter().try_for_each(|(name, text)| write_private_file(output_directory, name, text))
}

fn parse_host(name: &str) -> std::result::Result<String, &'static str> {
    let is_dns_name =
        !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_*".contains(&byte));
    let is_valid = is_dns_name || name.parse::<std::net::IpAddr>().is_ok();
    if is_valid { Ok(name.to_owned()) } else { Err("give a host name or an IP address, without a scheme or a port") }
}
