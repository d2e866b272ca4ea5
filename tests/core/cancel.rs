//! A job that would never end by itself ends when it is cancelled.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tapemill::source::{Input, Reader};
use tapemill::{Error, Options};

/// Cancels the job, and then gives spaces, or nothing as a stalled pipe does.
struct Endless {
    cancel: Arc<AtomicBool>,
    is_stalled: bool,
}

impl Read for Endless {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.cancel.store(true, Ordering::Relaxed);
        if self.is_stalled { Err(io::ErrorKind::Interrupted.into()) } else { io::repeat(b' ').read(buffer) }
    }
}

#[test]
fn a_cancelled_job_fails_whether_its_input_flows_or_not() {
    for (threads, is_stalled) in [(1, false), (3, false), (1, true), (3, true)] {
        let cancel = Arc::new(AtomicBool::new(false));
        let options = Options { threads, cancel: Some(cancel.clone()), ..Options::default() };
        assert_eq!(tapemill::validate(&Input::bytes("owned", "{} {}".to_owned()), &options).unwrap().records, 2);
        let endless = Reader::new("endless", b"{}\n".chain(Endless { cancel, is_stalled }));
        assert!(matches!(tapemill::validate(&endless, &options), Err(Error::Cancelled)));
    }
}
