//! Whether the encoder should follow the walker, going by the sizes of the last records.

/// A record's size must be known before it is written, and a walk past the usual size is work thrown away. After a
/// large record, this many are therefore measured first, by the length of their line.
const MEASURED: usize = 1024;
/// That costs too much once the first few turn out to be under this size on average.
const FEW: usize = 64;
const LEAST_MEAN_LEN: usize = 400;
/// Where measuring is no use, this many batches after a large record are written from the tape.
const UNFOLLOWED: u8 = 8;

pub(super) struct Outlook {
    records_to_measure: usize,
    /// Of those that have been measured since the last large record.
    measured_len: usize,
    is_measuring_of_use: bool,
    batches_to_skip: u8,
}

impl Default for Outlook {
    fn default() -> Self {
        Self { records_to_measure: 1, measured_len: 0, is_measuring_of_use: true, batches_to_skip: 0 }
    }
}

impl Outlook {
    /// A record that outlasts a window is the first of the next.
    pub fn start_window(&mut self) {
        self.records_to_measure = self.records_to_measure.max(1);
    }

    pub fn expect_large(&mut self) {
        if self.is_measuring_of_use {
            (self.records_to_measure, self.measured_len) = (MEASURED, 0);
        } else {
            (self.records_to_measure, self.batches_to_skip) = (0, UNFOLLOWED);
        }
    }

    pub fn count_usual(&mut self, len: usize) {
        (self.records_to_measure, self.measured_len) = (self.records_to_measure - 1, self.measured_len + len);
        if self.records_to_measure == MEASURED - FEW && self.measured_len < FEW * LEAST_MEAN_LEN {
            self.give_up_measuring();
        }
    }

    pub fn give_up_measuring(&mut self) {
        // The guess at a window's start says little.
        if std::mem::take(&mut self.records_to_measure) > 1 {
            (self.is_measuring_of_use, self.batches_to_skip) = (false, UNFOLLOWED);
        }
    }

    pub fn is_measuring(&self) -> bool {
        self.records_to_measure > 0
    }

    pub fn is_skipping(&self) -> bool {
        self.batches_to_skip > 0
    }

    pub fn after_batch(&mut self) {
        self.batches_to_skip = self.batches_to_skip.saturating_sub(1);
    }
}
