//! From a chunk's records to NDJSON.

use super::Filter;
use super::pen::Pen;
use super::records::{Records, Symbols};
use super::value::{Cursor, Item, Long, Value};
use crate::simd::{Isa, Kernel, U8x64, cold_path};
use crate::tape::escape;

/// Text is offered to the spill in pieces of this size, which stay in cache.
const PIECE: usize = 256 << 10;
/// With this much text, the spill must take it. Keys can make text any number of times larger than its Ion.
const MOST_TEXT: usize = 8 << 20;

/// Takes text before its chunk is done. It may leave the text where it is, unless it is told that it must not.
pub(in crate::ion) type Spill<'a> = dyn FnMut(&mut Vec<u8>, bool) -> Option<()> + 'a;

#[derive(Default)]
pub(in crate::ion) struct Printer {
    /// Lines that are not yet written.
    pub text: Vec<u8>,
    pub records: u64,
    leads: Vec<Lead>,
}

/// `"key":` for one symbol.
#[derive(Clone, Copy)]
struct Lead {
    bytes: [u8; Lead::ROOM],
    /// Zero if that does not fit, or needs escapes.
    len: u8,
}

impl Lead {
    const ROOM: usize = 48;

    fn new(name: &[u8]) -> Self {
        let mut lead = Self { bytes: [0; Self::ROOM], len: 0 };
        if let Some([open, inside @ .., close, colon]) = lead.bytes.get_mut(..name.len() + 3)
            && !escape::is_needed(name)
        {
            (*open, *close, *colon, lead.len) = (b'"', b'"', b':', name.len() as u8 + 3);
            inside.copy_from_slice(name);
        }
        lead
    }
}

impl Printer {
    /// Appends the records that pass all `filters`. It gives `None`, and keeps only whole lines, at damage or if
    /// `spill` does.
    pub fn print(&mut self, records: &mut Records<'_>, filters: &[Filter], spill: &mut Spill<'_>) -> Option<()> {
        let job = Job { printer: self, records, filters, spill, line_start: 0 };
        match Isa::best() {
            Some(isa) => isa.run(job),
            None => job.print(|_| 0),
        }
    }
}

struct Job<'j, 'a, 's> {
    printer: &'j mut Printer,
    records: &'j mut Records<'a>,
    filters: &'j [Filter],
    spill: &'j mut Spill<'s>,
    line_start: usize,
}

impl Kernel for Job<'_, '_, '_> {
    type Output = Option<()>;

    #[inline(always)]
    fn run<V: U8x64>(self, cpu: crate::simd::Cpu<V>) -> Option<()> {
        self.print(
            #[inline(always)]
            |block| {
                let specials = {
                    let bytes = cpu.load_at(block, 0);
                    bytes.simd_eq(cpu.splat(b'"')) | bytes.simd_eq(cpu.splat(b'\\')) | bytes.simd_le(cpu.splat(0x1F))
                };
                specials.trailing_zeros() as usize
            },
        )
    }
}

impl<'a> Job<'_, 'a, '_> {
    /// `plain` counts bytes at the start of a block that are sure to need no escape.
    #[inline(always)]
    fn print(mut self, plain: impl Fn(&[u8; 64]) -> usize) -> Option<()> {
        let (mut searched, mut open, mut table, mut offer_at) = (Vec::new(), Vec::new(), 0, PIECE);
        'records: while let Some(record) = self.records.advance()? {
            let symbols: &Symbols<'a> = &self.records.symbols;
            for filter in self.filters {
                if !filter.passes(record, symbols, &mut searched)? {
                    continue 'records;
                }
            }
            if std::mem::replace(&mut table, symbols.table) != table {
                self.printer.leads.clear();
                self.printer.leads.extend(symbols.names().iter().map(|name| Lead::new(name)));
            }
            self.line_start = self.printer.text.len();
            if self.line(record, &mut open, &plain).is_none() {
                self.printer.text.truncate(self.line_start);
                return None;
            }
            self.printer.records += 1;
            let text = &mut self.printer.text;
            if text.len() >= offer_at {
                (self.spill)(text, text.len() >= MOST_TEXT)?;
                offer_at = text.len() + PIECE;
            }
        }
        Some(())
    }

    /// `open` holds the end of each enclosing container, and whether it is a struct.
    #[inline(always)]
    fn line(
        &mut self,
        mut item: Item<'a>,
        open: &mut Vec<(usize, bool)>,
        plain: &impl Fn(&[u8; 64]) -> usize,
    ) -> Option<()> {
        let (mut pen, leads) = (Pen::new(&mut self.printer.text), &self.printer.leads[..]);
        // The rest of the innermost container, which at the top is nothing.
        let (mut rest, mut in_struct) = (item.body, false);
        rest.at = rest.end;
        loop {
            let mut is_first = false;
            match item.value()? {
                Value::Null => pen.put(b"null", 4),
                Value::Bool(bool) => pen.put(if bool { b"true " } else { b"false" }, 5 - usize::from(bool)),
                Value::Int(int) => pen.put_short(itoa::Buffer::new().format(int).as_bytes()),
                Value::Float(float) => pen.put_short(float_text(float, &mut zmij::Buffer::new()).as_bytes()),
                Value::Long(long) => pen.with(|text| push_long(long, text)),
                Value::Time(time) => {
                    let (bytes, len) = time.text();
                    pen.push(b'"');
                    pen.put(&bytes, len);
                    pen.push(b'"');
                }
                Value::String(content) => push_string(content, plain, &mut pen),
                value @ (Value::List(body) | Value::Struct(body)) => {
                    open.push((rest.end, in_struct));
                    (rest.at, rest.end) = (body.at, body.end);
                    (in_struct, is_first) = (matches!(value, Value::Struct(_)), true);
                    pen.push(if in_struct { b'{' } else { b'[' });
                }
            }
            while rest.is_empty() {
                let Some(outer) = open.pop() else {
                    pen.push(b'\n');
                    pen.finish();
                    return check_utf8(&self.printer.text[self.line_start..]);
                };
                pen.push(if in_struct { b'}' } else { b']' });
                ((rest.end, in_struct), is_first) = (outer, false);
            }
            pen.put(b",", usize::from(!is_first));
            if in_struct {
                let id = rest.var_uint()?;
                match leads.get(id.wrapping_sub(1))? {
                    Lead { len: 0, .. } => {
                        let name = self.records.symbols.name(id)?;
                        pen.with(|text| push_unusual_key(name, text, &mut self.line_start, self.spill))?;
                    }
                    lead => pen.put(&lead.bytes, lead.len.into()),
                }
            }
            item = rest.item()?;
        }
    }
}

/// ASCII stands between any two strings, so one look at a line checks them all.
#[inline(always)]
fn check_utf8(text: &[u8]) -> Option<()> {
    simdutf8::basic::from_utf8(text).ok().map(drop)
}

/// Only long keys can make one line far larger than its record, so this is where such a line is written in pieces.
#[cold]
fn push_unusual_key(name: &[u8], text: &mut Vec<u8>, line_start: &mut usize, spill: &mut Spill<'_>) -> Option<()> {
    if text.len() - *line_start >= MOST_TEXT {
        check_utf8(&text[*line_start..])?;
        *line_start = 0;
        spill(text, true)?;
    }
    text.push(b'"');
    escape::write(name, text);
    text.extend_from_slice(b"\":");
    Some(())
}

#[inline(always)]
fn push_string(mut content: Cursor<'_>, plain: &impl Fn(&[u8; 64]) -> usize, pen: &mut Pen<'_>) {
    pen.push(b'"');
    loop {
        let Some(block) = content.ahead() else {
            cold_path();
            let rest = content.rest();
            break pen.with(|text| escape::write(rest, text));
        };
        let len = plain(block);
        if len >= content.len() {
            break pen.put(block, content.len());
        }
        pen.put(block, len);
        content.at += len;
        if let Some(special) = block.get(len..=len) {
            pen.with(|text| escape::write(special, text));
            content.at += 1;
        }
    }
    pen.push(b'"');
}

/// The shortest text that reads back as the same float, and as a float. What is not finite is as `--allow-nan` reads
/// it.
#[inline(always)]
pub(super) fn float_text(float: f64, buffer: &mut zmij::Buffer) -> &str {
    match float {
        _ if float.is_finite() => buffer.format_finite(float),
        f64::INFINITY => "Infinity",
        f64::NEG_INFINITY => "-Infinity",
        _ => "NaN",
    }
}

/// A decimal keeps all its digits, and gets a point or an exponent, so that it reads back as the same decimal.
#[inline(never)]
fn push_long(long: Long<'_>, text: &mut Vec<u8>) {
    text.extend(long.negative.then_some(b'-'));
    let start = text.len();
    long.push_digits(text);
    let Some(power) = long.power else { return };
    let count = (text.len() - start) as i64;
    // How many digits stand before the point.
    let exponent = match power.checked_add(count) {
        Some(whole @ 1..) if power < 0 => return text.insert(start + whole as usize, b'.'),
        Some(whole @ -5..=0) => {
            return drop(text.splice(start..start, b"0.00000"[..2 + whole.unsigned_abs() as usize].iter().copied()));
        }
        Some(whole) if count > 1 => {
            text.insert(start + 1, b'.');
            whole - 1
        }
        _ => power,
    };
    text.push(b'e');
    text.extend_from_slice(itoa::Buffer::new().format(exponent).as_bytes());
}
