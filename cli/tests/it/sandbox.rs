//! A temporary working directory for the binary, and handles to the processes spawned in it.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::{NamedTempFile, TempDir};

pub const BINARY: &str = env!("CARGO_BIN_EXE_inducta");
pub const STORE_PATH: &str = "inducta-data/inducta.sqlite";
/// The timeout of `wait_until`, with a wide margin for a loaded machine.
const TIMEOUT: Duration = Duration::from_secs(240);

/// Calls `poll` every 20 ms until it returns `Some`. Panics after `TIMEOUT`.
#[track_caller]
pub fn wait_until<T>(mut poll: impl FnMut() -> Option<T>) -> T {
    let started_at = Instant::now();
    loop {
        if let Some(value) = poll() {
            return value;
        }
        assert!(started_at.elapsed() < TIMEOUT, "condition not met within {TIMEOUT:?}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub struct Sandbox(TempDir);

/// The exit code and captured output of a process.
#[derive(Debug)]
pub struct ProcessOutput {
    /// `None` if the process was terminated by a signal.
    pub exit_code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl ProcessOutput {
    #[track_caller]
    pub fn assert_success(self) -> Self {
        assert_eq!(self.exit_code, Some(0), "{}", self.stderr);
        self
    }

    /// Asserts that the exit code is `expected_code` and that standard error contains `expected_message`.
    #[track_caller]
    pub fn assert_failure(self, expected_code: i32, expected_message: &str) -> Self {
        assert!(
            self.exit_code == Some(expected_code) && self.stderr.contains(expected_message),
            "expected exit code {expected_code} and `{expected_message}` in stderr: {self:#?}"
        );
        self
    }

    #[track_caller]
    pub fn parse_json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}

impl Sandbox {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write_file(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    #[track_caller]
    pub fn read_file(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> ProcessOutput {
        self.spawn(arguments).wait()
    }

    /// Runs the binary with `--json`, asserts success and parses standard output.
    #[track_caller]
    pub fn run_json(&self, arguments: &[&str]) -> Value {
        self.run(&[arguments, &["--json"]].concat()).assert_success().parse_json()
    }

    pub fn spawn(&self, arguments: &[&str]) -> Process {
        self.spawn_command(Command::new(BINARY).args(arguments))
    }

    /// Spawns `command` in the sandbox directory, without inherited `INDUCTA_*` variables.
    pub fn spawn_command(&self, command: &mut Command) -> Process {
        for (name, _) in std::env::vars_os() {
            if name.to_string_lossy().starts_with("INDUCTA_")
                && command.get_envs().all(|(explicit_name, _)| explicit_name != name)
            {
                command.env_remove(name);
            }
        }
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let clone_handle = |file: &NamedTempFile| File::try_clone(file.as_file()).unwrap();
        command
            .current_dir(self.0.path())
            .stdin(Stdio::null())
            .stdout(clone_handle(&stdout))
            .stderr(clone_handle(&stderr));
        Process { child: command.spawn().unwrap(), stdout, stderr }
    }
}

/// A child process that is killed on drop.
pub struct Process {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Process {
    #[track_caller]
    pub fn wait(mut self) -> ProcessOutput {
        let exit_code = wait_until(|| self.child.try_wait().unwrap()).code();
        let [stdout, stderr] = [&self.stdout, &self.stderr].map(|file| fs::read_to_string(file).unwrap());
        ProcessOutput { exit_code, stdout, stderr }
    }

    pub fn has_exited(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// Returns the standard output captured so far, followed by the standard error.
    pub fn read_output(&self) -> String {
        [&self.stdout, &self.stderr].map(|file| fs::read_to_string(file).unwrap()).concat()
    }

    /// Waits for a line of standard output or standard error that contains `text`. Returns the rest of that line.
    #[track_caller]
    pub fn wait_for_output(&mut self, text: &str) -> String {
        wait_until(|| {
            let (exited, output) = (self.has_exited(), self.read_output());
            let rest = output.split_once(text).and_then(|(_, rest)| Some(rest.split_once('\n')?.0.to_owned()));
            assert!(rest.is_some() || !exited, "the process exited without printing `{text}`: {output}");
            rest
        })
    }

    #[cfg(target_os = "linux")]
    pub fn remove_file_size_limit(&self) {
        use rustix::process::{Pid, Resource, getrlimit, prlimit};
        prlimit(Some(Pid::from_child(&self.child)), Resource::Fsize, getrlimit(Resource::Fsize)).unwrap();
    }

    #[cfg(unix)]
    pub fn send_signal(&self, signal: rustix::process::Signal) {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.child), signal).unwrap();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
