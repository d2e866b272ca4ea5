//! Summaries of nesting depth, which let workers find record edges without reading what came before.

/// The bytes that one summary covers.
pub(crate) const SECTION: usize = 16 * 1024;

/// How a stretch of text changes the nesting depth.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Depth {
    /// Opening brackets and braces less closing ones.
    pub change: i32,
    /// The lowest that the change gets on the way, so never above zero.
    pub least: i32,
}

/// What a section does to the state of a scan, whichever side of a quote it starts on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Summary {
    /// Whether the section has an odd number of unescaped quotes.
    pub odd_quotes: bool,
    /// The depth outside strings, if the section starts outside one (index 0) or inside one (index 1).
    pub depth: [Depth; 2],
}

impl Depth {
    /// Takes in one block's opening and closing brackets.
    #[inline(always)]
    pub fn add_block(&mut self, opens: u64, closes: u64) {
        // Few blocks have enough closing brackets to set a new low.
        if self.change - (closes.count_ones() as i32) < self.least {
            let (mut left, mut depth) = (closes, self.change);
            while left != 0 {
                depth -= 1;
                let before = (left & left.wrapping_neg()) - 1;
                self.least = self.least.min(depth + (opens & before).count_ones() as i32);
                left &= left - 1;
            }
        }
        self.change += opens.count_ones() as i32 - closes.count_ones() as i32;
    }
}
