//! Real exports: a first look with `schema`, type wrappers, and JSON inside strings.

mod parse;
mod summary;
mod unwrap;

use std::process::Command;

use tapemill::sink::Output;
use tapemill::{Format, Options, Result, Verify};

/// Gives NDJSON without its last newline, and the warnings. The same records must come back from Ion.
fn convert(json: &str, options: Options) -> Result<(String, Vec<String>)> {
    let run = |input: &Vec<u8>, format: Format, options: &Options| {
        let mut output = Vec::new();
        tapemill::convert(input, Output::memory(&mut output), &format, options).map(|report| (output, report.warnings))
    };
    let (input, options) = (json.as_bytes().to_vec(), Options { verify: Verify::Full, ..options });
    let (lines, warnings) = run(&input, Format::Ndjson { zstd: false }, &options)?;
    let plain = Options { rules: options.rules, records: tapemill::Records::None, ..Options::default() };
    let through_ion =
        |input, options| run(&run(input, Format::default(), options)?.0, Format::Ndjson { zstd: false }, &plain);
    assert_eq!(through_ion(&input, &options)?.0, through_ion(&lines, &plain)?.0);
    Ok((String::from_utf8(lines).unwrap().trim_end().to_owned(), warnings))
}

/// Runs the binary on a file of `json`, and gives the exit status and both outputs.
fn run(json: &str, arguments: &str) -> (i32, String, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, json).unwrap();
    let done =
        Command::new(env!("CARGO_BIN_EXE_tapemill")).args(arguments.split(' ')).arg(file.path()).output().unwrap();
    (done.status.code().unwrap(), String::from_utf8(done.stdout).unwrap(), String::from_utf8(done.stderr).unwrap())
}

/// A random value as compact JSON, and as a DynamoDB attribute value. Its keys are the names of DynamoDB's types.
fn random_value(random: &mut fastrand::Rng, depth: u32) -> (String, String) {
    let wrapped = |kind: &str, plain: &str, inner: &str| (plain.to_owned(), format!(r#"{{"{kind}":{inner}}}"#));
    match random.u32(..if depth == 0 { 5 } else { 9 }) {
        0 => wrapped("S", r#""a\"\\é""#, r#""a\"\\é""#),
        1 => wrapped("N", "-1.50", r#""-1.50""#),
        2 => wrapped("NULL", "null", "true"),
        3 => wrapped("BOOL", "false", "false"),
        4 => wrapped("NS", "[1,2]", r#"["1","2"]"#),
        5 | 6 => {
            let (plain, typed): (Vec<_>, Vec<_>) =
                (0..random.u32(..3)).map(|_| random_value(random, depth - 1)).unzip();
            wrapped("L", &format!("[{}]", plain.join(",")), &format!("[{}]", typed.join(",")))
        }
        _ => {
            let (plain, typed) = random_members(random, depth - 1);
            wrapped("M", &format!("{{{}}}", plain.join(",")), &format!("{{{}}}", typed.join(",")))
        }
    }
}

fn random_members(random: &mut fastrand::Rng, depth: u32) -> (Vec<String>, Vec<String>) {
    let keys: Vec<_> = ["M", "S", "L", "N", "Item"].into_iter().filter(|_| random.u32(..3) == 0).collect();
    let member = |key| {
        let (plain, typed) = random_value(random, depth);
        (format!(r#""{key}":{plain}"#), format!(r#""{key}":{typed}"#))
    };
    keys.into_iter().map(member).unzip()
}
