//! What goes to standard error: progress, notes, warnings, the summary and `--stats`.

use std::io::{IsTerminal, Write};
use std::sync::Arc;
use std::time::Instant;

use indicatif::{DecimalBytes, HumanCount, ProgressBar, ProgressStyle};

use crate::clock::CpuTimes;
use crate::{Options, Report};

#[derive(clap::Args)]
pub struct ReportArgs {
    /// Show no progress and no summary
    #[arg(short, long)]
    quiet: bool,
    /// End standard error with a line of JSON that counts what was done
    #[arg(long)]
    pub stats: bool,
}

/// Writes a line to standard error. There is nowhere to report a failure to.
pub fn say(line: impl AsRef<str>) {
    let _ = writeln!(std::io::stderr(), "{}", line.as_ref());
}

impl ReportArgs {
    /// Whether a person is watching.
    pub fn is_watched(&self) -> bool {
        !self.quiet && std::io::stderr().is_terminal()
    }

    pub fn print(&self, report: &Report, (seconds, started): (f64, CpuTimes)) {
        let Report {
            records,
            records_read,
            rejected,
            truncated,
            bytes_in,
            bytes_dropped,
            bytes_out,
            backend,
            verified_bytes,
            ..
        } = *report;
        report.notes.iter().for_each(|note| say(format!("note: {note}")));
        report.warnings.iter().for_each(|warning| say(format!("warning: {warning}")));
        if self.is_watched() {
            let written = if bytes_out > 0 { format!(" to {}", DecimalBytes(bytes_out)) } else { String::new() };
            let (read, rate) = (DecimalBytes(bytes_in), DecimalBytes((bytes_in as f64 / seconds) as u64));
            say(format!("{} records, {read}{written} in {seconds:.2} s ({rate}/s, {backend})", HumanCount(records)));
        }
        if self.stats {
            let times = started.elapsed();
            say(format!(
                "{{\"records\":{records},\"records_read\":{records_read},\"rejected\":{rejected},\
                 \"truncated\":{truncated},\"bytes_in\":{bytes_in},\"bytes_dropped\":{bytes_dropped},\
                 \"bytes_out\":{bytes_out},\"backend\":\"{backend}\",\"verified_bytes\":{verified_bytes},\
                 \"cpu_seconds\":{:.6},\"ordered_seconds\":{:.6}}}",
                times.all, times.ordered
            ));
        }
    }
}

/// A clock, and a bar if a person is watching.
pub struct Progress {
    started: Instant,
    cpu: CpuTimes,
    bar: Option<ProgressBar>,
}

impl Progress {
    pub fn start(args: &ReportArgs, options: &mut Options) -> Self {
        let (started, bar) = (Instant::now(), args.is_watched().then(ProgressBar::no_length));
        if let Some(bar) = bar.clone() {
            let style =
                |template| ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
            let with_total = style("{wide_bar} {decimal_bytes}/{decimal_total_bytes} {decimal_bytes_per_sec} {eta}");
            bar.set_style(style("{decimal_bytes} {decimal_bytes_per_sec}"));
            options.progress = Some(Arc::new(move |done, total| {
                // A short job shows no bar, which would only get between its lines of output.
                if started.elapsed().as_millis() > 200 {
                    if let (Some(total), None) = (total, bar.length()) {
                        bar.set_style(with_total.clone());
                        bar.set_length(total);
                    }
                    bar.set_position(done);
                }
            }));
        }
        Self { started, cpu: CpuTimes::now(), bar }
    }

    /// Removes the bar, and gives the seconds since the start, and the CPU times at it.
    pub fn finish(self) -> (f64, CpuTimes) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
        (self.started.elapsed().as_secs_f64(), self.cpu)
    }
}
