//! The walker's steps to a value whose lead was not as predicted.

use super::buffer::TapeBuffer;
use super::cursor::{Cursor, HASHED, lead_hash};
use super::follower::Follower;
use super::keys::Spelling;
use super::path_id::PathPlace;
use super::walk::Walk;
use crate::simd::{U8x64, cold_path};

/// Once there are this many keys, a new one is probably an id, and is not expected until it comes again.
const FEW_KEYS: usize = 256;

impl<F: Follower> Walk<'_, F> {
    /// Goes from the bracket to a container's first value and says so, or else past its end.
    #[inline(always)]
    pub unsafe fn first_child<V: U8x64>(&mut self, cursor: &mut Cursor<F>) -> Option<bool> {
        // SAFETY: see the cursor's rule.
        unsafe {
            let (container, opener, lead) = (cursor.place, cursor.byte(), cursor.at() + 1);
            cursor.advance(1);
            cursor.skip_space::<V>(self)?;
            if cursor.byte() == opener + 2 {
                let end = self.close(cursor);
                return self.show(cursor, &mut { end }).map(|()| false);
            }
            if opener == b'{' {
                self.learn::<V>(cursor, lead, container, None)?;
            } else {
                cursor.place = PathPlace::of(self.tape.paths.element(container.path()));
                cursor.meet_paths(self);
            }
        }
        Some(true)
    }

    /// Goes from a comma to the next value.
    #[inline(always)]
    pub unsafe fn next_child<V: U8x64>(&mut self, cursor: &mut Cursor<F>) -> Option<()> {
        // SAFETY: a container is open, and see the cursor's rule.
        unsafe {
            cursor.advance(1);
            let lead = cursor.at();
            if cursor.shape().closer == b'}' {
                return self.learn::<V>(cursor, lead, (*self.top.sub(1)).place, Some(cursor.place));
            }
            cursor.skip_space::<V>(self)?;
            self.tape.paths.shapes.keep_lead(cursor.place, self.text.get(lead..)?, cursor.at() - lead);
            Some(())
        }
    }

    /// Reads a key, and expects it from now on: after `previous`, or else first in `object`.
    #[inline(always)]
    unsafe fn learn<V: U8x64>(
        &mut self,
        cursor: &mut Cursor<F>,
        lead: usize,
        object: PathPlace,
        previous: Option<PathPlace>,
    ) -> Option<()> {
        // SAFETY: see the cursor's rule.
        unsafe {
            cursor.skip_to::<V>(b'"', self)?;
            let (start, side) = (cursor.at(), self.tape.side.len());
            while !cursor.go_to_stop() {
                cursor.ensure(self)?;
            }
            if cursor.byte() != b'"' {
                cold_path();
                self.unescape(cursor, start)?;
            }
            let spelling =
                Spelling::new(self.text.get(start..).filter(|_| cursor.at() <= self.text.len())?, cursor.at() - start);
            cursor.advance(1);
            cursor.skip_to::<V>(b':', self)?;
            let colon = cursor.at() - 1;
            cursor.skip_space::<V>(self)?;
            let TapeBuffer { paths, side: decoded, .. } = &mut *self.tape;
            let name = || if decoded.len() > side { str::from_utf8(&decoded[side..]).ok() } else { spelling.as_name() };
            let keys = paths.key_count();
            let path = PathPlace::of(paths.member_by(object.path(), &spelling, name)?);
            decoded.truncate(side);
            if keys >= FEW_KEYS && paths.key_count() > keys {
                paths.shapes.pass_on_inside(path);
            } else if paths.shapes.keep_lead(path, self.text.get(lead..)?, cursor.at() - lead) {
                let last = self.text.get(..colon).and_then(<[u8]>::last_chunk).unwrap_or(&[0; HASHED]);
                paths.shapes.remember(path, object, lead_hash(last, colon - lead, object));
                paths.shapes.predict(path, object, previous);
            }
            cursor.place = path;
            cursor.meet_paths(self);
            Some(())
        }
    }
}
