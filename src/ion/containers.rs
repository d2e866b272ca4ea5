//! Structs and lists. Ion puts a length before each, whose size is guessed. The body moves if that was wrong.

use super::binary::{self, code};
use super::fields::Field;
use super::scalars::Out;
use super::values::Values;
use crate::simd::{LOOSE, cold_path};
use crate::tape::{Entry, Note, Tag};

impl Values {
    /// Gives where the body starts, and the type code with the size of the header.
    #[inline(always)]
    pub(super) unsafe fn open(&mut self, field: *mut Field, entry: Entry, out: &mut Out) -> Note {
        let code = if entry.tag == Tag::Object { code::STRUCT } else { code::LIST };
        // SAFETY: the caller has made room.
        unsafe {
            if entry.value == 1 {
                out.put([code], 1);
                return Note::default();
            }
            let mut header_len = (*field).header_len;
            if entry.len >= 24_000 {
                cold_path();
                // Ion is shorter than JSON, unless it is nearly all brackets.
                header_len = binary::header(0, (entry.len as usize / 4 * 3).max(entry.value as usize * 2)).1 as u8;
            }
            out.put([code | code::LONG], header_len.into());
            (self.offset(*out), header_len.into())
        }
    }

    #[inline(always)]
    pub(super) unsafe fn close<const SNELLER: bool>(
        &mut self,
        field: *mut Field,
        (body, header_len): Note,
        mut out: Out,
        may_call: bool,
    ) -> Option<Out> {
        let data = self.fields.encoded.data.as_mut_ptr();
        // SAFETY: `open` left room for the header before `body`.
        unsafe {
            let (body, header_len) = (data.add(body), header_len as usize);
            if SNELLER && !self.sneller.is_in_order() {
                may_call.then_some(())?;
                out.0 = data.add(self.sneller.reorder(std::slice::from_raw_parts_mut(data, self.offset(out))));
            }
            let len = out.0.offset_from_unsigned(body);
            match (header_len, len) {
                (2, 14..128) => body.sub(1).write(len as u8 | 0x80),
                (3, 128..0x4000) => body.sub(2).cast::<[u8; 2]>().write([(len >> 7) as u8, len as u8 | 0x80]),
                (1, ..14) => *body.sub(1) ^= code::LONG ^ len as u8,
                _ => {
                    cold_path();
                    out = Self::move_body(field, body.sub(header_len), body, len, may_call)?;
                }
            }
            if SNELLER {
                self.sneller.leave();
            }
        }
        Some(out)
    }

    /// Closes a container of `len` bytes, whose header may not have the size that was guessed.
    #[inline(always)]
    unsafe fn move_body(field: *mut Field, start: *mut u8, body: *mut u8, len: usize, may_call: bool) -> Option<Out> {
        // SAFETY: the body moves by less than a step, and there is more room than that after it.
        unsafe {
            let (code, mut needed) = (*start & 0xF0, 1 + usize::from(len >= 14));
            if len < LOOSE {
                start.add(needed).copy_from(body, LOOSE);
                // A header of one byte overwrites the length.
                start.add(needed - 1).write(len as u8 | 0x80);
                start.write(code | len.min(code::LONG.into()) as u8);
            } else {
                may_call.then_some(())?;
                let header;
                (header, needed) = binary::header(code, len);
                if start.add(needed) != body {
                    start.add(needed).copy_from(body, len);
                }
                start.copy_from_nonoverlapping(header.to_le_bytes().as_ptr(), needed);
            }
            (*field).header_len = needed as u8;
            Some(Out(start.add(needed + len)))
        }
    }
}
