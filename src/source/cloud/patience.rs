//! How long to wait for a server that is busy or silent, and what to tell the user meanwhile.
//!
//! Every span is a share of the one limit. The comments give them for the default of 300 s.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::error::printable;
use crate::option_names::cloud::PATIENCE;
use crate::sequencer::lock;
use crate::source::credentials::OnWait;
use crate::source::{Credentials, without_secrets};

/// Shared by the requests for one input or output.
#[derive(Debug)]
pub(crate) struct Patience {
    name: String,
    pub limit: Duration,
    on_wait: Option<OnWait>,
    last_told: Mutex<Option<Instant>>,
    /// Until a request succeeds again, none is retried, so that a failed job does not wait anew for each.
    is_spent: AtomicBool,
}

impl Patience {
    pub fn new(url: &str, credentials: &Credentials) -> Arc<Self> {
        Arc::new(Self {
            name: printable(&without_secrets(url)),
            limit: credentials.patience,
            on_wait: credentials.on_wait.clone(),
            last_told: Mutex::default(),
            is_spent: AtomicBool::default(),
        })
    }

    /// The silence after which a download starts over on a new connection: 120 s.
    pub fn longest_silence(&self) -> Duration {
        self.limit / 5 * 2
    }

    /// A wait that needs no explaining: 10 s.
    pub fn moment(&self) -> Duration {
        self.limit / 30
    }

    pub fn renew(&self) {
        self.is_spent.store(false, Relaxed);
    }

    /// Runs `work` until it ends, or until nothing has `moved` for `most`.
    pub async fn watch<T>(
        &self,
        moved: &Mutex<Instant>,
        most: Duration,
        work: impl Future<Output = T>,
    ) -> io::Result<T> {
        let (mut work, mut silence) = (pin!(work), Duration::ZERO);
        loop {
            if let Ok(done) = tokio::time::timeout(self.moment().min(most - silence), &mut work).await {
                return Ok(done);
            }
            silence = lock(moved).elapsed();
            if silence >= most {
                return Err(io::Error::new(io::ErrorKind::TimedOut, "the server does not answer"));
            }
            if silence >= self.moment() {
                self.tell(format_args!("nothing from the server for {} s; still waiting", silence.as_secs()));
            }
        }
    }

    /// At most once in 30 s.
    fn tell(&self, news: std::fmt::Arguments<'_>) {
        let mut last_told = lock(&self.last_told);
        if let Some(OnWait(tell)) = &self.on_wait
            && last_told.is_none_or(|told| told.elapsed() >= self.limit / 10)
        {
            *last_told = Some(Instant::now());
            tell(&format!("{}: {news}", self.name));
        }
    }
}

/// The tries of one request, with exponential backoff.
pub(super) struct Retries<'a> {
    patience: &'a Patience,
    /// When the request last made progress.
    since: Instant,
    pause: Duration,
}

impl<'a> Retries<'a> {
    pub fn new(patience: &'a Patience, since: Instant) -> Self {
        Self { patience, since, pause: patience.limit / 3000 }
    }

    pub fn waited(&self) -> Duration {
        self.since.elapsed()
    }

    /// Waits before the next try, for at least as long as the server `asked`. Fails when time is up.
    pub async fn pause(&mut self, cause: io::Error, asked: Duration) -> io::Result<()> {
        let (patience, waited) = (self.patience, self.waited());
        if waited >= patience.limit || patience.is_spent.load(Relaxed) {
            patience.is_spent.store(true, Relaxed);
            let limit = patience.limit.as_secs_f64();
            return Err(io::Error::other(format!("{cause}; gave up after {limit} s ({PATIENCE})")));
        }
        let left = patience.limit - waited;
        if waited.saturating_add(asked) >= patience.limit / 150 {
            patience.tell(format_args!("{cause}; trying again for up to {:.0} s", left.as_secs_f64()));
        }
        // Jitter keeps parallel requests from coming back all at once.
        let jitter = self.pause / 256 * u32::from(RandomState::new().hash_one(()) as u8);
        tokio::time::sleep((self.pause / 2 + jitter).max(asked).min(left)).await;
        self.pause = (self.pause * 2).min(patience.moment());
        Ok(())
    }
}
