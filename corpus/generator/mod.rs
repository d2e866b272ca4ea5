//! Seeded JSON corpora that never repeat. Examples, benchmarks and tests include this module with `#[path]`.

mod records;
mod text;

use std::io::{self, Write};

use records::WriteRecord;
use text::Text;

/// A sort of record.
#[derive(Clone, Copy)]
pub struct Kind {
    pub name: &'static str,
    pub about: &'static str,
    record: WriteRecord,
}

const fn kind(name: &'static str, about: &'static str, record: WriteRecord) -> Kind {
    Kind { name, about, record }
}

pub const KINDS: [Kind; 18] = [
    kind("logs", "flat web server logs, in time order", records::log),
    kind("events", "nested events of several types, with optional members", records::event),
    kind("prose", "long strings with a few escapes", records::prose),
    kind("numbers", "integers, short and 17-digit floats, some exponents", records::numbers),
    kind("unicode", "text in characters of two, three and four bytes", records::unicode),
    kind("shuffled", "the same keys in a new order each time", records::shuffled),
    kind("ids", "keys that are ids and never recur", records::ids),
    kind("deep", "objects and lists nested 20 to 120 deep", records::deep),
    kind("escapes", "strings of nothing but escapes", records::escapes),
    kind("tiny", "records of about ten bytes", records::tiny),
    kind("huge", "one record that holds everything", records::huge),
    kind("columns", "a few dozen of 5,000 keys in each record", records::columns),
    kind("pretty", "events, pretty-printed", records::pretty),
    kind("python", "a space after each comma and colon, and Cyrillic as escapes", records::python),
    kind("exponents", "floats that all have an exponent", records::exponents),
    kind("decimals", "coordinates with 15 places, half of them too long for a double", records::decimals),
    kind("times", "an id and two times that are random over a year", records::times),
    kind("labels", "keys of over 60 bytes", records::labels),
];

/// What stands around and between the records.
#[derive(Clone, Copy)]
pub struct Layout {
    pub name: &'static str,
    open: &'static str,
    between: &'static str,
    close: &'static str,
}

impl Layout {
    pub const LINES: Self = Self { name: "lines", open: "", between: "\n", close: "\n" };
    pub const ARRAY: Self = Self { name: "array", open: "[", between: ",", close: "]\n" };
    /// The records are at `data.items`.
    pub const ENVELOPE: Self = Self {
        name: "envelope",
        open: r#"{"page":1,"data":{"source":"corpus","items":["#,
        between: ",",
        close: "]},\"next\":null}\n",
    };
    pub const ALL: [Self; 3] = [Self::LINES, Self::ARRAY, Self::ENVELOPE];
}

impl Kind {
    pub fn named(name: &str) -> Option<Self> {
        KINDS.into_iter().find(|kind| kind.name == name)
    }

    /// Writes whole records until they take `size` bytes. Every layout gets the same records.
    pub fn write(self, size: usize, seed: u64, layout: Layout, mut out: impl Write) -> io::Result<()> {
        let mut text = Text::new(seed, size);
        let mut written = 0;
        out.write_all(layout.open.as_bytes())?;
        loop {
            (self.record)(&mut text);
            if written + text.bytes.len() >= size {
                return out.write_all(&text.raw(layout.close).bytes);
            }
            text.raw(layout.between);
            if text.bytes.len() >= 1 << 20 {
                out.write_all(&text.bytes)?;
                written += text.bytes.len();
                text.bytes.clear();
            }
        }
    }

    pub fn generate(self, size: usize, seed: u64, layout: Layout) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(size + (64 << 10));
        self.write(size, seed, layout, &mut bytes).expect("memory takes every write");
        bytes
    }
}
