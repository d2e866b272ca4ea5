//! Bounds what transforms make, in proportion to their input.

/// A record may always take this many bytes for each of its own.
pub(super) const GROWTH: u64 = 64;

/// The bytes that one record may take beyond its own share, and that the records of one window may between them.
const FOR_A_RECORD: u64 = 4 << 20;
const FOR_A_WINDOW: u64 = 512 << 20;

/// Room for the odd small record with a large result. A window's output is held in memory, so not all can have it.
pub(super) struct Reserve(u64);

impl Default for Reserve {
    fn default() -> Self {
        Self(FOR_A_WINDOW)
    }
}

impl Reserve {
    /// What the next record may take beyond its share.
    #[inline]
    pub fn headroom(&self) -> u64 {
        self.0.min(FOR_A_RECORD)
    }

    /// Charges a record that has left so much of its share and the headroom.
    #[inline]
    pub fn settle(&mut self, left: u64) {
        self.0 -= self.headroom().saturating_sub(left);
    }
}
