//! Our side of `scripts/compare_parsers`. Its one argument is the number of threads.

#[path = "../../benches/common/jobs.rs"]
mod jobs;
mod protocol;

use std::time::Instant;

use tapemill::{Backend, Bitmaps, Format, Options};

fn main() -> protocol::Outcome<()> {
    let threads = std::env::args().nth(1).ok_or("run scripts/compare_parsers instead")?.parse()?;
    let (mut bitmaps, mut out) = (Bitmaps::default(), Vec::new());
    let mut touched = 0;
    Ok(protocol::serve(|json, job, variant| {
        let (backend, query) = variant.split_once(' ').unwrap_or((variant, ""));
        let mut backends = Backend::ALL.into_iter().chain([Backend::Auto]);
        let backend = backends.find(|known| known.name() == backend).ok_or("unknown backend")?.resolve();
        let mut options = Options { backend, threads, ..Options::default() };
        match job {
            "select" => options.select = Some(query.parse()?),
            "where" => options.filters = vec![query.parse()?],
            _ => {}
        }
        // The first use of a page costs more than converting what goes into it.
        let room = json.len() + json.len() / 4;
        if matches!(job, "ion" | "select" | "where") && touched < room {
            out.resize(room, 1);
            touched = room;
        }
        let start = Instant::now();
        match job {
            "index" => jobs::index(json, &options, &mut bitmaps)?,
            "tape" => jobs::tape(json, &options)?,
            "ion" => jobs::convert(json, &Format::default(), &options, &mut out)?,
            "select" | "where" => jobs::convert(json, &Format::Ndjson { zstd: false }, &options, &mut out)?,
            _ => return Err("unknown job".into()),
        }
        let time = start.elapsed();
        let lines =
            if query.is_empty() { String::new() } else { format!(" {}", memchr::memchr_iter(b'\n', &out).count()) };
        Ok((time, format!("{backend}{lines}")))
    })?)
}
