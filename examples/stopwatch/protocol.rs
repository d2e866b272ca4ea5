//! How `scripts/compare_parsers` talks to a parser. Each line on standard input gets one line in reply.
//!
//! | Request | Reply |
//! |---|---|
//! | `load PATH` | `ok` |
//! | `run JOB VARIANT` | `ok SECONDS NAME`, where the name says what ran |
//! | `run JOB VARIANT QUERY` | `ok SECONDS NAME LINES`, with the number of lines that the query gave |
//!
//! A failure is `error MESSAGE`.

use std::error::Error;
use std::fs::File;
use std::io::{self, Read};
use std::time::Duration;

pub type Outcome<T> = Result<T, Box<dyn Error>>;

/// Answers requests until standard input ends. `run` gets the file's bytes, the job and the variant.
pub fn serve(mut run: impl FnMut(&[u8], &str, &str) -> Outcome<(Duration, String)>) -> io::Result<()> {
    let mut json = Vec::new();
    let mut answer = |request: &str| -> Outcome<String> {
        if let Some(path) = request.strip_prefix("load ") {
            json.clear();
            File::open(path)?.read_to_end(&mut json)?;
            return Ok("ok".to_owned());
        }
        let (job, variant) = request.strip_prefix("run ").and_then(|rest| rest.split_once(' ')).ok_or("bad request")?;
        let (time, name) = run(&json, job, variant)?;
        Ok(format!("ok {} {name}", time.as_secs_f64()))
    };
    for request in io::stdin().lines() {
        let reply = answer(&request?).unwrap_or_else(|error| format!("error {error}"));
        println!("{}", reply.lines().next().unwrap_or_default());
    }
    Ok(())
}
