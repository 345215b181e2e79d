//! Process settings. A flag overrides an `INDUCTA_*` variable, which overrides the file.

use std::num::NonZero;
use std::path::{Path, PathBuf};

use config::{Config, Environment, File, FileFormat};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{CliError, Result};
use crate::logging::LogFormat;

pub const DEFAULT_ADDRESS: &str = "127.0.0.1:7420";
const MAX_THREADS: usize = 1024;

/// Does not implement `Debug`, so that `token` cannot be logged.
#[derive(Clone, Deserialize, Serialize)]
#[serde(default)]
pub struct Settings {
    pub data: PathBuf,
    pub coordinator: Option<String>,
    pub credentials: Option<PathBuf>,
    pub token: Option<String>,
    pub listen: String,
    pub probes: Option<String>,
    pub threads: usize,
    pub lease_seconds: f64,
    pub tries: NonZero<u32>,
    pub deadline_seconds: f64,
    pub log: Option<String>,
    pub log_format: LogFormat,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            data: "inducta-data".into(),
            coordinator: None,
            credentials: None,
            token: None,
            listen: DEFAULT_ADDRESS.into(),
            probes: None,
            threads: get_core_count(),
            lease_seconds: 10.0,
            tries: const { NonZero::new(3).unwrap() },
            deadline_seconds: 1800.0,
            log: None,
            log_format: LogFormat::Text,
        }
    }
}

/// Returns the number of cores available to this process, respecting a container's CPU limit.
pub fn get_core_count() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

/// The settings file merged with the environment variables.
pub struct SettingsSources(Config);

impl SettingsSources {
    pub fn read(path: Option<&Path>) -> Result<Self> {
        let mut builder = Config::builder();
        if let Some(path) = path {
            builder = builder.add_source(read_settings_file(path)?);
        }
        let environment = Environment::with_prefix("INDUCTA").ignore_empty(true);
        builder.add_source(environment).build().map(Self).map_err(CliError::input)
    }

    pub fn resolve(&self, flags: &impl Serialize) -> Result<Settings> {
        let mut builder = Config::builder().add_source(self.0.clone());
        let flags = serialise_fields(flags)?;
        for (key, value) in &flags {
            let text = match value {
                Value::String(text) => Some(text.clone()),
                Value::Number(number) => Some(number.to_string()),
                _ => None,
            };
            builder = builder.set_override_option(key, text).map_err(CliError::input)?;
        }
        let settings = builder.build().and_then(Config::try_deserialize);
        let mut settings: Settings = settings.map_err(|error| CliError::input(format!("invalid setting: {error}")))?;
        let is_set = |key: &str| flags.get(key).is_some_and(|value| !value.is_null());
        if is_set("data") && !is_set("coordinator") {
            settings.coordinator = None;
        }
        settings.validate()?;
        Ok(settings)
    }
}

impl Settings {
    /// Limits the global Rayon pool, used for training, to `threads`. Only the first call in a process has an effect.
    pub fn limit_training_threads(&self) {
        if self.threads != 0 && self.threads != get_core_count() {
            let _ = rayon::ThreadPoolBuilder::new().num_threads(self.threads).build_global();
        }
    }

    fn validate(&self) -> Result<()> {
        if self.threads > MAX_THREADS {
            return Err(CliError::input(format!("threads is {}; the limit is {MAX_THREADS}", self.threads)));
        }
        let durations =
            [("lease_seconds", self.lease_seconds, 0.5), ("deadline_seconds", self.deadline_seconds, 0.001)];
        match durations.into_iter().find(|&(_, seconds, min_seconds)| !(min_seconds..=1e7).contains(&seconds)) {
            Some((key, seconds, min_seconds)) => {
                Err(CliError::input(format!("{key} is {seconds}; it must be between {min_seconds} and 10000000")))
            }
            None => Ok(()),
        }
    }
}

/// Rejects unknown keys. They are allowed in the environment, because Kubernetes injects `INDUCTA_*` variables.
fn read_settings_file(path: &Path) -> Result<Config> {
    let make_error = |cause: String| CliError::input(format!("{}: {cause}", path.display()));
    let bytes = std::fs::read(path).map_err(|error| make_error(error.to_string()))?;
    let file =
        Config::builder().add_source(File::from_str(&inducta_study::decode_text(&bytes), FileFormat::Toml)).build();
    // The parser's error quotes the invalid line after a `|`, and that line may contain the token.
    let strip_source_lines =
        |error: String| error.lines().filter(|line| !line.contains('|')).collect::<Vec<_>>().join(": ");
    let file = file.map_err(|error| make_error(strip_source_lines(error.to_string())))?;
    let known_settings = serialise_fields(&Settings::default())?;
    let file_entries = file.cache.clone().into_table().unwrap_or_default();
    if let Some(key) = file_entries.keys().find(|key| !known_settings.contains_key(*key)) {
        let names: Vec<_> = known_settings.keys().map(String::as_str).collect();
        return Err(make_error(format!("unknown setting `{key}`; the settings are {}", names.join(", "))));
    }
    Ok(file)
}

fn serialise_fields(value: &impl Serialize) -> Result<serde_json::Map<String, Value>> {
    match serde_json::to_value(value).map_err(CliError::input)? {
        Value::Object(fields) => Ok(fields),
        _ => Ok(serde_json::Map::new()),
    }
}
