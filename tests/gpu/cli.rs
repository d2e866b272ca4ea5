//! Conversions, and a machine without an adapter, through the binary.

use std::fs;
use std::process::{Command, Output};

use tempfile::TempDir;

use crate::{adapters, records};

const OLD_OUTPUT: &[u8] = b"the last run's output";

/// A folder with an input and an old output.
struct Job(TempDir);

impl Job {
    fn new(input: impl AsRef<[u8]>) -> Self {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("in.json"), input).unwrap();
        fs::write(folder.path().join("out.ion"), OLD_OUTPUT).unwrap();
        Self(folder)
    }

    fn convert(&self, flags: &str, variables: &[(&str, &str)]) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tapemill"));
        command.args(["convert", "in.json", "-o", "out.ion"]).args(flags.split_whitespace());
        command.current_dir(self.0.path()).envs(variables.iter().copied()).output().unwrap()
    }

    fn output(&self) -> Vec<u8> {
        fs::read(self.0.path().join("out.ion")).unwrap()
    }

    #[track_caller]
    fn assert_same_as_scalar(&self, flags: &str) {
        let converted = |backend: &str, variables| {
            let run = self.convert(&format!("{backend} {flags}"), variables);
            assert!(run.status.success(), "{backend}: {}", String::from_utf8_lossy(&run.stderr));
            self.output()
        };
        let expected = converted("--backend scalar", &[]);
        for adapter in adapters() {
            for variables in [&[][..], &[("TAPEMILL_GPU_SUBGROUPS", "0")]] {
                let found = converted(&format!("--backend gpu --adapter {adapter} -j 3"), variables);
                assert!(found == expected, "adapter {adapter} with {variables:?} writes other bytes");
            }
        }
    }

    #[track_caller]
    fn assert_fails(&self, flags: &str, variables: &[(&str, &str)], cause: &str) {
        let run = self.convert(flags, variables);
        let message = String::from_utf8_lossy(&run.stderr);
        assert_eq!(run.status.code(), Some(1), "{message}");
        assert!(message.contains(cause) && !message.contains("panicked"), "{message}");
        assert_eq!(self.output(), OLD_OUTPUT);
        assert_eq!(fs::read_dir(self.0.path()).unwrap().count(), 2);
    }
}

#[test]
fn lines_convert_as_on_the_cpu() {
    Job::new(records(10 << 20, "\n")).assert_same_as_scalar("--verify full");
}

#[test]
fn an_array_on_one_line_converts_as_on_the_cpu() {
    Job::new(format!(r#"{{"data":[{}],"next":1}}"#, records(10 << 20, ","))).assert_same_as_scalar("--records data");
}

#[test]
fn damage_is_passed_as_on_the_cpu() {
    let mut text = records(5 << 20, "\n").into_bytes();
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        text[rng.usize(10_000..5 << 20)] = rng.choice([0xFF, b'\t', b'"', b'\\']).unwrap();
    }
    let job = Job::new(text);
    job.assert_same_as_scalar("--recover");
    job.assert_same_as_scalar("--recover --replace-invalid");
}

#[cfg(target_os = "linux")]
#[test]
fn no_adapter_is_an_error_and_not_a_fallback() {
    let no_drivers = [("VK_DRIVER_FILES", "absent.json"), ("VK_ICD_FILENAMES", "absent.json")];
    Job::new("{}").assert_fails("--backend gpu", &no_drivers, "no Vulkan, Metal or DX12 adapter");
}

#[cfg(target_os = "linux")]
#[test]
fn a_cpu_run_loads_no_driver() {
    let loader_speaks = |flags| !Job::new("{}").convert(flags, &[("VK_LOADER_DEBUG", "all")]).stderr.is_empty();
    assert!(!loader_speaks("--backend auto"));
    assert!(adapters().is_empty() || loader_speaks("--backend gpu"));
}
