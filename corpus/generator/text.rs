//! Appends random JSON values to a buffer.

use std::io::Write;
use std::ops::Range;

use fastrand::Rng;

const VOCABULARY: usize = 5000;
/// The first instant of 2025, in milliseconds.
const FIRST_TIME: i64 = 1_735_689_600_000;

pub struct Text {
    pub bytes: Vec<u8>,
    pub rng: Rng,
    /// The size of the whole corpus.
    pub size: usize,
    words: Vec<String>,
    clock: i64,
}

impl Text {
    pub fn new(seed: u64, size: usize) -> Self {
        let mut rng = Rng::with_seed(seed);
        // As in a real language, the commonest words are the shortest.
        let mut word = |rank: usize| (0..rng.usize(2..5 + rank.min(400) / 50)).map(|_| rng.lowercase()).collect();
        let words = (0..VOCABULARY).map(&mut word).collect();
        Self { bytes: Vec::new(), rng, size, words, clock: FIRST_TIME }
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    /// A number below `limit`, where small ones are far likelier.
    pub fn skewed(&mut self, limit: usize) -> usize {
        let even = self.rng.f64();
        (even * even * even * limit as f64) as usize
    }

    pub fn raw(&mut self, text: &str) -> &mut Self {
        self.bytes.extend_from_slice(text.as_bytes());
        self
    }

    /// Some number of items with `separator` between them.
    pub fn repeat(&mut self, count: Range<usize>, separator: &str, item: fn(&mut Self) -> &mut Self) -> &mut Self {
        for index in 0..self.rng.usize(count) {
            item(self.raw(if index == 0 { "" } else { separator }));
        }
        self
    }

    /// One of `choices`, mostly an early one.
    pub fn pick(&mut self, choices: &[&str]) -> &mut Self {
        let index = self.skewed(choices.len());
        self.raw(choices[index])
    }

    pub fn word_of_rank(&mut self, rank: usize) -> &mut Self {
        self.bytes.extend_from_slice(self.words[rank % VOCABULARY].as_bytes());
        self
    }

    pub fn word(&mut self) -> &mut Self {
        let rank = self.skewed(VOCABULARY);
        self.word_of_rank(rank)
    }

    pub fn words(&mut self, count: Range<usize>) -> &mut Self {
        self.repeat(count, " ", Self::word)
    }

    pub fn char(&mut self, codes: Range<u32>) -> &mut Self {
        let code = char::from_u32(self.rng.u32(codes)).expect("no range holds a surrogate");
        self.raw(code.encode_utf8(&mut [0; 4]))
    }

    /// `value` as `count` digits, padded with zeros.
    pub fn digits(&mut self, value: u64, base: u64, count: u32) -> &mut Self {
        let start = self.bytes.len();
        self.bytes.resize(start + count as usize, 0);
        let mut left = value;
        for digit in self.bytes[start..].iter_mut().rev() {
            *digit = b"0123456789abcdef"[(left % base) as usize];
            left /= base;
        }
        self
    }

    pub fn hex(&mut self, count: u32) -> &mut Self {
        let value = self.rng.u64(..);
        self.digits(value, 16, count)
    }

    pub fn uuid(&mut self) -> &mut Self {
        self.raw("\"").hex(8).raw("-").hex(4).raw("-4").hex(3).raw("-a").hex(3).raw("-").hex(12).raw("\"")
    }

    pub fn exactly(&mut self, value: i64) -> &mut Self {
        self.raw(itoa::Buffer::new().format(value))
    }

    pub fn int(&mut self, range: Range<i64>) -> &mut Self {
        let value = self.rng.i64(range);
        self.exactly(value)
    }

    /// A positive integer whose length, up to `bits`, is random too.
    pub fn magnitude(&mut self, bits: u32) -> &mut Self {
        let limit = 1 << self.rng.u32(1..=bits);
        self.int(0..limit)
    }

    /// A float with `places` digits after the point.
    pub fn fixed(&mut self, whole: Range<i64>, places: u32) -> &mut Self {
        let fraction = self.rng.u64(..);
        self.int(whole).raw(".").digits(fraction, 10, places)
    }

    /// A double within `scale` of zero, which takes up to 17 digits.
    pub fn double(&mut self, scale: f64) -> &mut Self {
        let value = (self.rng.f64() * 2.0 - 1.0) * scale;
        self.raw(zmij::Buffer::new().format(value))
    }

    pub fn bool(&mut self) -> &mut Self {
        self.pick(&["true", "false"])
    }

    /// A quoted time, never before the last one.
    pub fn time(&mut self) -> &mut Self {
        self.clock += self.rng.i64(0..40);
        let time = jiff::Timestamp::from_millisecond(self.clock).expect("no corpus reaches the year 9999");
        write!(self.bytes, "\"{time:.3}\"").expect("memory takes every write");
        self
    }

    /// A quoted time in whole seconds, anywhere in one year.
    pub fn any_time(&mut self) -> &mut Self {
        let second = FIRST_TIME / 1000 + self.rng.i64(0..365 * 86_400);
        let time = jiff::Timestamp::from_second(second).expect("that is in 2025");
        write!(self.bytes, "\"{time}\"").expect("memory takes every write");
        self
    }

    /// A value of the type that `column` stands for.
    pub fn cell(&mut self, column: usize) -> &mut Self {
        match column % 6 {
            0 => self.magnitude(32),
            1 => self.raw("\"").word().raw("\""),
            2 => self.fixed(0..1000, 2),
            3 => self.raw("\"").words(1..6).raw("\""),
            4 => self.bool(),
            _ => self.raw("\"").hex(12).raw("\""),
        }
    }
}
