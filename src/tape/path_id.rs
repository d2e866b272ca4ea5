//! The two ways to name a path.

use crate::simd::opaque;

/// An index into [`Paths`](super::Paths). Unless it is shared, a path's id is above its parent's.
pub(crate) type PathId = u32;

/// The path of a record itself.
pub(crate) const ROOT: PathId = 0;

/// A path as hot loops hold it: eight times its id, so that finding its item in a table takes no instruction.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct PathPlace(pub(super) usize);

impl PathPlace {
    pub const ROOT: Self = Self(0);

    #[inline(always)]
    pub fn of(path: PathId) -> Self {
        Self(path as usize * 8)
    }

    #[inline(always)]
    pub fn path(self) -> PathId {
        // A shift would take two instructions, as it overwrites its operand.
        opaque(self.0.rotate_right(3)) as PathId
    }

    /// The address of its item in a table by path, whose items have 8, 16, 32 or 64 bytes.
    #[inline(always)]
    pub fn item<T>(self, table: *mut T) -> *mut T {
        const { assert!(matches!(size_of::<T>(), 8 | 16 | 32 | 64)) };
        table.wrapping_byte_add(self.0 * (size_of::<T>() / 8))
    }
}
