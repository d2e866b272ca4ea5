//! Drives the real binary.
#![cfg(feature = "cli")]

#[allow(dead_code, reason = "shared with examples and benchmarks")]
#[path = "../../corpus/generator/mod.rs"]
mod generator;

mod commands;
mod errors;
#[cfg(all(unix, feature = "arrow", feature = "cloud"))]
mod manual;
mod memory;
mod outputs;
mod typos;

use std::io::Write;
use std::process::{Child, Command, Stdio};

use generator::{Kind, Layout};

/// A temporary folder to run in.
struct Folder(tempfile::TempDir);

#[derive(Debug)]
struct Ran {
    status: Option<i32>,
    out: Vec<u8>,
    err: String,
}

impl Folder {
    fn with(files: &[(&str, &[u8])]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, bytes)| std::fs::write(folder.0.path().join(name), bytes).unwrap());
        folder
    }

    /// Starts the binary on the words of `arguments`, with pipes for all three streams.
    fn start(&self, arguments: &str) -> Child {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tapemill"));
        command.args(arguments.split_whitespace()).current_dir(&self.0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    fn pipe(&self, arguments: &str, input: &[u8]) -> Ran {
        let mut child = self.start(arguments);
        let mut stdin = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            // A run that fails need not read all of its input.
            scope.spawn(move || stdin.write_all(input).ok());
            child.wait_with_output().unwrap()
        });
        Ran { status: output.status.code(), out: output.stdout, err: String::from_utf8(output.stderr).unwrap() }
    }

    fn run(&self, arguments: &str) -> Ran {
        self.pipe(arguments, b"")
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.0.path().join(name)).unwrap()
    }

    fn names(&self) -> Vec<String> {
        let entries = std::fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}

impl Ran {
    /// Checks the exit status, and that standard error holds each of `words`.
    #[track_caller]
    fn expect(self, status: i32, words: &[&str]) -> Self {
        assert_eq!(self.status, Some(status), "{}", self.err);
        words.iter().for_each(|word| assert!(self.err.contains(word), "no {word:?} in {:?}", self.err));
        self
    }

    /// The output of a run that went well and said nothing.
    #[track_caller]
    fn bytes(self) -> Vec<u8> {
        assert_eq!((self.status, self.err.as_str()), (Some(0), ""));
        self.out
    }

    #[track_caller]
    fn text(self) -> String {
        String::from_utf8(self.bytes()).unwrap()
    }

    #[track_caller]
    fn stats(self) -> serde_json::Value {
        serde_json::from_str(self.expect(0, &[]).err.lines().last().unwrap()).unwrap()
    }
}

fn logs(size: usize) -> Vec<u8> {
    Kind::named("logs").unwrap().generate(size, 1, Layout::LINES)
}
