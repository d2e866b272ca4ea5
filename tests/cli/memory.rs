//! Peak resident memory, mapped pages included.
#![cfg(target_os = "linux")]

use std::io::{self, Read};

use crate::Folder;

/// The peak in MiB of converting `json` to NDJSON, taken when all but the last 2 MiB of `output_len` have come out.
fn peak(json: &[u8], flags: &str, output_len: usize) -> u64 {
    let folder = Folder::with(&[("in.ndjson", json)]);
    let mut child = folder.start(&format!("convert in.ndjson --format ndjson -j 2 {flags}"));
    let mut output = child.stdout.take().unwrap();
    let first = io::copy(&mut output.by_ref().take(output_len as u64 - (2 << 20)), &mut io::sink()).unwrap();
    let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
    assert_eq!(first + io::copy(&mut output, &mut io::sink()).unwrap(), output_len as u64);
    assert!(child.wait().unwrap().success());
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<u64>().unwrap() / 1024
}

fn good_lines(len: usize) -> String {
    format!("{{\"text\":\"{}\"}}\n", "x".repeat(116)).repeat(len / 128)
}

#[test]
fn a_mapped_file_is_let_go_of_as_it_is_read() {
    let json = good_lines(256 << 20);
    let peak = peak(json.as_bytes(), "", json.len());
    assert!(peak < 100, "{peak} MiB");
}

#[test]
fn millions_of_bad_lines_take_little_memory() {
    let good = good_lines(4 << 20);
    let peak = peak(("x\n".repeat(4 << 20) + &good).as_bytes(), "--recover", good.len());
    assert!(peak < 200, "{peak} MiB");
}
