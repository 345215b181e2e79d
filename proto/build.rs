//! Compiles every file in `proto/inducta/v1`, without `protoc`.

use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto");
    let mut files = Vec::new();
    for entry in fs::read_dir("proto/inducta/v1")? {
        files.push(entry?.path());
    }
    files.retain(|path| path.extension().is_some_and(|extension| extension == "proto"));
    files.sort();

    let mut compiler = protox::Compiler::new(["proto"])?;
    compiler.include_source_info(true).include_imports(true).open_files(files)?;
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("descriptors.bin"), compiler.encode_file_descriptor_set())?;

    let mut builder = tonic_prost_build::configure()
        .btree_map(".inducta.v1")
        .field_attribute(
            ".inducta.v1.Campaign.state",
            r#"#[serde(serialize_with = "crate::status::serialise_state_name")]"#,
        )
        .enum_attribute(".inducta.v1", "#[allow(clippy::large_enum_variant)]");
    for message in ["StatusReply", "DeleteReply", "Campaign", "Stage", "Tally", "Worker"] {
        builder = builder.message_attribute(format!(".inducta.v1.{message}"), "#[derive(serde::Serialize)]");
    }
    Ok(builder.compile_fds(compiler.file_descriptor_set())?)
}
