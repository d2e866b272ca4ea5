//! The building blocks of Ion 1.0's binary encoding.

pub(crate) const VERSION_MARKER: [u8; 4] = [0xE0, 0x01, 0x00, 0xEA];

/// The high nibble of a value's first byte.
pub(super) mod code {
    pub const PAD: u8 = 0x00;
    pub const BOOL: u8 = 0x10;
    pub const POSITIVE: u8 = 0x20;
    pub const NEGATIVE: u8 = 0x30;
    pub const FLOAT: u8 = 0x40;
    pub const DECIMAL: u8 = 0x50;
    pub const TIMESTAMP: u8 = 0x60;
    pub const STRING: u8 = 0x80;
    pub const BLOB: u8 = 0xA0;
    pub const LIST: u8 = 0xB0;
    pub const STRUCT: u8 = 0xD0;
    pub const ANNOTATION: u8 = 0xE0;
    /// The whole byte of a plain null.
    pub const NULL: u8 = 0x0F;
    /// The low nibble that says the length follows.
    pub const LONG: u8 = 0x0E;
}

/// The symbols with ids 1 to 9, which every table starts with.
pub(super) const SYSTEM_SYMBOLS: [&str; 9] = [
    "$ion",
    "$ion_1_0",
    "$ion_symbol_table",
    "name",
    "version",
    "imports",
    "symbols",
    "max_id",
    "$ion_shared_symbol_table",
];

/// One-byte encodings of the system symbols that a symbol table uses.
pub(super) mod symbol {
    pub const TABLE: u8 = 0x83;
    pub const NAME: u8 = 0x84;
    pub const SYMBOLS: u8 = 0x87;
}

/// Amazon's C reader fails on a pad that crosses a multiple of this.
const PAD_BOUNDARY: u64 = 8 * 1024;

/// The bytes of a symbol table whose one symbol is empty.
pub(super) const LEAST_FILLER: u64 = 7;
/// Readers keep a table's symbols in memory until the next.
const LONGEST_FILLER_SYMBOL: u64 = 4000;

/// A VarUInt of under 56 bits as little-endian bytes, and their count.
#[inline(always)]
pub(super) fn var_uint(mut value: u64) -> (u64, usize) {
    let (mut bytes, mut len) = (0x80 | value & 0x7F, 1);
    while value > 0x7F {
        value >>= 7;
        (bytes, len) = (bytes << 8 | value & 0x7F, len + 1);
    }
    (bytes, len)
}

/// The shortest header for `len` bytes of type `code`, as little-endian bytes, and their count.
#[inline(always)]
pub(super) fn header(code: u8, len: usize) -> (u64, usize) {
    if len >= 1 << 14 {
        let (length, count) = var_uint(len as u64);
        return (u64::from(code | code::LONG) | length << 8, count + 1);
    }
    // Lengths vary from record to record, so these must not be branches.
    let (len, long) = (len as u64, u64::from(code | code::LONG));
    let (one, two, three) =
        (u64::from(code) | len, long | (0x80 | len) << 8, long | len >> 7 << 8 | (0x80 | len & 0x7F) << 16);
    let bytes = std::hint::select_unpredictable(len < 14, one, std::hint::select_unpredictable(len < 128, two, three));
    (bytes, 1 + usize::from(len >= 14) + usize::from(len >= 128))
}

#[inline]
pub(super) fn push_encoded((bytes, len): (u64, usize), out: &mut Vec<u8>) {
    let end = out.len() + len;
    out.extend_from_slice(&bytes.to_le_bytes());
    out.truncate(end);
}

/// Appends a value of type `code` whose body is `bytes`.
#[inline]
pub(super) fn push_value(code: u8, bytes: &[u8], out: &mut Vec<u8>) {
    push_encoded(header(code, bytes.len()), out);
    out.extend_from_slice(bytes);
}

#[inline]
pub(super) fn var_int_len(value: i64) -> usize {
    // The first byte gives up one bit for the sign.
    (u128::from(value.unsigned_abs()) << 1 | 1).ilog2() as usize / 7 + 1
}

#[inline]
pub(super) fn push_var_int(value: i64, out: &mut Vec<u8>) {
    let (magnitude, len, first) = (value.unsigned_abs(), var_int_len(value), out.len());
    out.extend((0..len).rev().map(|n| (magnitude >> (7 * n)) as u8 & 0x7F | if n == 0 { 0x80 } else { 0 }));
    out[first] |= if value < 0 { 0x40 } else { 0 };
}

/// Appends the start of a local symbol table, up to the `list_len` bytes of strings that the caller adds after it.
/// `blob` goes in the field `name`, which readers of a local table ignore. Gives where the blob ends in `out`.
pub(super) fn push_table_start(blob: Option<&[u8]>, list_len: usize, out: &mut Vec<u8>) -> usize {
    let with_header = |len: usize| header(0, len).1 + len;
    let fields_len = blob.map_or(0, |blob| 1 + with_header(blob.len())) + 1 + with_header(list_len);
    push_encoded(header(code::ANNOTATION, 2 + with_header(fields_len)), out);
    out.extend_from_slice(&[0x81, symbol::TABLE]);
    push_encoded(header(code::STRUCT, fields_len), out);
    if let Some(blob) = blob {
        out.push(symbol::NAME);
        push_value(code::BLOB, blob, out);
    }
    let blob_end = out.len();
    out.push(symbol::SYMBOLS);
    push_encoded(header(code::LIST, list_len), out);
    blob_end
}

/// Fills `gap` bytes, none or at least [`LEAST_FILLER`], with symbol tables that no record follows. Every reader passes
/// over those, whereas ion-js takes a NOP pad for a null.
pub(super) fn push_filler(mut gap: u64, out: &mut Vec<u8>) {
    let mut table = Vec::new();
    while gap > 0 {
        // Headers grow in steps, so not every size exists. Those from 7 to 14 do, and they add up to any other.
        for symbol_len in (0..=LONGEST_FILLER_SYMBOL.min(gap) as usize).rev() {
            let string = header(code::STRING, symbol_len);
            table.clear();
            push_table_start(None, string.1 + symbol_len, &mut table);
            push_encoded(string, &mut table);
            table.resize(table.len() + symbol_len, b' ');
            if matches!(gap.checked_sub(table.len() as u64), Some(0 | LEAST_FILLER..)) {
                break;
            }
        }
        out.extend_from_slice(&table);
        gap -= table.len() as u64;
    }
}

/// Appends NOP pads from `at` to `end` of a chunk that starts at `chunk_offset` in its file.
pub(super) fn push_padding(chunk_offset: u64, mut at: u64, end: u64, out: &mut Vec<u8>) {
    while at < end {
        // A chunk may also be read alone, so both ways of counting are respected.
        let to_boundary = |offset: u64| PAD_BOUNDARY - offset % PAD_BOUNDARY;
        let room = (end - at).min(to_boundary(at)).min(to_boundary(chunk_offset + at)) as usize;
        let body = (1..=3).map(|header_len| room - header_len).find(|&body| header(code::PAD, body).1 + body <= room);
        let (start, body) = (out.len(), body.unwrap_or(0));
        push_encoded(header(code::PAD, body), out);
        out.resize(out.len() + body, 0);
        at += (out.len() - start) as u64;
    }
}
