//! `tapemill backends`.

use crate::{Backend, Result};

#[derive(clap::Args)]
pub struct Args {
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let auto = Backend::Auto.resolve();
    let entries = Backend::ALL.map(|backend| {
        let (available, is_auto) = (backend.is_available(), backend == auto);
        let adapters = matches!(backend, Backend::Gpu { .. }).then(|| adapters(args.json));
        if args.json {
            let adapters = adapters.map_or(String::new(), |all| format!(r#","adapters":[{}]"#, all.join(",")));
            format!(r#"{{"name":"{backend}","available":{available},"auto":{is_auto}{adapters}}}"#)
        } else {
            let state = if available { "available" } else { "not available" };
            let choice = if is_auto { "; auto takes it" } else { "" };
            format!("{backend:8}{state}{choice}\n{}", adapters.unwrap_or_default().concat())
        }
    });
    super::print(if args.json { format!("[{}]\n", entries.join(",")) } else { entries.concat() })
}

/// A JSON object or a line for each adapter.
#[cfg(feature = "gpu")]
fn adapters(json: bool) -> Vec<String> {
    // The library has already turned control characters into text.
    let escaped = |text: &str| text.replace('\\', r"\\").replace('"', r#"\""#);
    let entry = |(index, adapter): (usize, crate::gpu::Adapter)| {
        let crate::gpu::Adapter { name, api, kind, driver, subgroups, .. } = &adapter;
        if json {
            let names = format!(r#""name":"{}","driver":"{}""#, escaped(name), escaped(driver));
            format!(r#"{{"index":{index},{names},"api":"{api}","kind":"{kind}","subgroups":{subgroups}}}"#)
        } else {
            format!("  --adapter {index}: {adapter}\n")
        }
    };
    crate::gpu::adapters().into_iter().enumerate().map(entry).collect()
}

#[cfg(not(feature = "gpu"))]
fn adapters(_: bool) -> Vec<String> {
    Vec::new()
}
