//! From a chunk's records to NDJSON.

use super::Filter;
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
    /// Appends the records that pass all `filters`. It gives `None`, and keeps only whole lines, at damage or if `spill` does.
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
    unsafe fn run<V: U8x64>(self) -> Option<()> {
        self.print(
            #[inline(always)]
            |block| {
                // SAFETY: the caller vouches for the CPU, and the block has 64 bytes.
                let specials = unsafe {
                    let bytes = V::load(block.as_ptr());
                    bytes.simd_eq(V::splat(b'"')) | bytes.simd_eq(V::splat(b'\\')) | bytes.simd_le(V::splat(0x1F))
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
            if self.line(record, &mut open, &plain).and_then(|()| self.check_line()).is_none() {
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

    /// ASCII stands between any two strings, so one look at the line checks them all.
    #[inline(always)]
    fn check_line(&self) -> Option<()> {
        simdutf8::basic::from_utf8(&self.printer.text[self.line_start..]).ok().map(drop)
    }

    /// `open` holds the end of each enclosing container, and whether it is a struct.
    #[inline(always)]
    fn line(
        &mut self,
        mut item: Item<'a>,
        open: &mut Vec<(usize, bool)>,
        plain: &impl Fn(&[u8; 64]) -> usize,
    ) -> Option<()> {
        // The rest of the innermost container, which at the top is nothing.
        let (mut rest, mut in_struct) = (item.body, false);
        rest.at = rest.end;
        loop {
            let text = &mut self.printer.text;
            let mut is_first = false;
            match item.value()? {
                Value::Null => text.extend_from_slice(b"null"),
                Value::Bool(bool) => put(if bool { b"true " } else { b"false" }, 5 - usize::from(bool), text),
                Value::Int(int) => push_int(int, text),
                Value::Float(float) => push_float(float, text),
                Value::Long(long) => push_long(long, text),
                Value::Time(time) => {
                    let (bytes, len) = time.text();
                    text.push(b'"');
                    put(&bytes, len, text);
                    text.push(b'"');
                }
                Value::String(content) => push_string(content, plain, text),
                value @ (Value::List(body) | Value::Struct(body)) => {
                    open.push((rest.end, in_struct));
                    (rest, in_struct, is_first) = (body, matches!(value, Value::Struct(_)), true);
                    text.push(if in_struct { b'{' } else { b'[' });
                }
            }
            while rest.is_empty() {
                let Some(outer) = open.pop() else {
                    text.push(b'\n');
                    return Some(());
                };
                text.push(if in_struct { b'}' } else { b']' });
                ((rest.end, in_struct), is_first) = (outer, false);
            }
            put(b",", usize::from(!is_first), text);
            if in_struct {
                let id = rest.var_uint()?;
                match self.printer.leads.get(id.wrapping_sub(1))? {
                    Lead { len: 0, .. } => self.unusual_key(id)?,
                    lead => put(&lead.bytes, lead.len.into(), text),
                }
            }
            item = rest.item()?;
        }
    }

    #[cold]
    fn unusual_key(&mut self, id: usize) -> Option<()> {
        if self.printer.text.len() - self.line_start >= MOST_TEXT {
            self.check_line()?;
            self.line_start = 0;
            (self.spill)(&mut self.printer.text, true)?;
        }
        let text = &mut self.printer.text;
        text.push(b'"');
        escape::write(self.records.symbols.name(id)?, text);
        text.extend_from_slice(b"\":");
        Some(())
    }
}

/// Appends the first `len` of `bytes`. Copying all of them needs no call and no branch.
#[inline(always)]
fn put<const N: usize>(bytes: &[u8; N], len: usize, text: &mut Vec<u8>) {
    let end = text.len() + len;
    text.extend_from_slice(bytes);
    text.truncate(end);
}

#[inline(always)]
fn push_string(mut content: Cursor<'_>, plain: &impl Fn(&[u8; 64]) -> usize, text: &mut Vec<u8>) {
    text.push(b'"');
    loop {
        let Some(block) = content.ahead() else {
            cold_path();
            break escape::write(content.rest(), text);
        };
        let len = plain(block);
        if len >= content.len() {
            break put(block, content.len(), text);
        }
        put(block, len, text);
        content.at += len;
        if let Some(special) = block.get(len..=len) {
            escape::write(special, text);
            content.at += 1;
        }
    }
    text.push(b'"');
}

#[inline(always)]
fn push_int(int: i64, text: &mut Vec<u8>) {
    text.extend_from_slice(itoa::Buffer::new().format(int).as_bytes());
}

/// The shortest text that reads back as the same float, and as a float. What is not finite is as `--allow-nan` reads it.
#[inline(always)]
pub(super) fn push_float(float: f64, text: &mut Vec<u8>) {
    match float {
        _ if float.is_finite() => text.extend_from_slice(zmij::Buffer::new().format_finite(float).as_bytes()),
        f64::INFINITY => text.extend_from_slice(b"Infinity"),
        f64::NEG_INFINITY => text.extend_from_slice(b"-Infinity"),
        _ => text.extend_from_slice(b"NaN"),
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
    push_int(exponent, text);
}
