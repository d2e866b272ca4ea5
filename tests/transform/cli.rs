//! The flags, through the binary.

use std::process::Command;

use crate::chain;

/// Converts `in.ndjson` among these files to NDJSON, and gives the exit status and both outputs.
fn convert(files: &[(&str, &[u8])], flags: &str) -> (i32, String, String) {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, content)| std::fs::write(folder.path().join(name), content).unwrap());
    let mut command = Command::new(env!("CARGO_BIN_EXE_tapemill"));
    let arguments = ["convert", "in.ndjson", "--format", "ndjson"].into_iter().chain(flags.split(' '));
    let run = command.current_dir(&folder).args(arguments).output().unwrap();
    (run.status.code().unwrap(), String::from_utf8(run.stdout).unwrap(), String::from_utf8(run.stderr).unwrap())
}

#[test]
fn jolt_with_a_context_comes_before_flatten() {
    let spec = format!("\u{feff}{}", chain(&[("modify-default", r#"{"a":{"unit":"^units"}}"#)]));
    let utf16: Vec<_> = spec.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files = [("in.ndjson", &br#"{"x":1,"x":2}"#[..]), ("spec", &utf16), ("context", br#"{"units":["m"]}"#)];
    let (status, out, warnings) =
        convert(&files, "--flatten-lists --flatten-separator - --jolt spec --jolt-context context");
    assert_eq!((status, &*out), (0, "{\"x\":2,\"a-unit-0\":\"m\"}\n"));
    assert!(warnings.contains("repeated keys"), "{warnings}");
}

#[test]
fn a_bad_spec_is_refused_before_input_is_read() {
    let (status, _, message) = convert(&[("spec", chain(&[("shift", "{}")]).as_bytes())], "--jolt spec");
    assert!(status == 2 && message.contains("spec: bad Jolt spec: step 1"), "{message}");
    assert_eq!(convert(&[("in.ndjson", b"1"), ("context", b"{}")], "--jolt-context context").0, 2);
}

#[test]
fn a_record_that_fails_is_named_or_set_aside() {
    let spec = chain(&[("shift", r#"{"bad":"&9","*":"&"}"#)]);
    let input = b"{\"a\":1}\n{\"bad\":1}\n{\"a\":{\"b\":1},\"a.b\":2}\n{\"a\":{\"b\":3}}\n";
    let files = [("in.ndjson", &input[..]), ("spec", spec.as_bytes())];
    let (status, _, message) = convert(&files, "--jolt spec --flatten");
    assert!(status == 1 && message.contains("in.ndjson:2:1: Jolt step 1 (shift)"), "{message}");
    let (status, out, stats) = convert(&files, "--jolt spec --flatten --recover --stats");
    assert_eq!((status, &*out), (0, "{\"a\":1}\n{\"a.b\":3}\n"));
    assert_eq!(serde_json::from_str::<serde_json::Value>(stats.lines().last().unwrap()).unwrap()["rejected"], 2);
}

#[test]
fn a_call_that_can_never_work_is_counted() {
    let spec = chain(&[("modify-overwrite", r#"{"a":"=split('(',@0)","b":"=fromEpochMilli(0,yyyy,Mars)"}"#)]);
    let (status, _, warnings) = convert(&[("in.ndjson", br#"{"a":""}"#), ("spec", spec.as_bytes())], "--jolt spec");
    assert!(status == 0 && warnings.contains("does not compile: 1") && warnings.contains("unknown: 1"), "{warnings}");
}
