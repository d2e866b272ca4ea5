//! Lets all workers fill one file at once. Linux holds a lock on the file for each `write`, but not for a page fault.
//!
//! No code here touches the mapping. The kernel copies into it, so a page that cannot be had is an error, never SIGBUS.

use std::fs::File;
use std::io::{self, IoSlice, Seek, SeekFrom};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::sync::{Arc, mpsc};

use memmap2::{Advice, MmapOptions, MmapRaw, UncheckedAdvice};

use super::destination::write_gathered;

/// A huge page. Only in these does a mapping cost as little as `write`. The file's first is not mapped, so a small
/// file never is.
const PAGE: u64 = 2 << 20;
/// How much is allocated and mapped at a time. Both take locks that all threads share.
const EXTENT: u64 = 64 << 20;
/// Mapping is given up once it has taken a fault for each so many bytes, and [`SPARE_FAULTS`] more.
const BYTES_FOR_A_FAULT: u64 = 32 << 10;
const SPARE_FAULTS: i64 = 256;

/// Gives out the rooms of a file, whose cursor stays at the end of the last one.
pub(super) struct Mapper {
    /// A lone thread does better with plain writes, which still gain from room that has been allocated.
    pub is_wanted: bool,
    /// The file will be synced, so the disk may as well start on it.
    writes_back: bool,
    is_unfit: bool,
    extent: Option<Arc<Extent>>,
    /// The receiver hangs up when no room is left.
    shared: Option<(Arc<Shared>, mpsc::Receiver<()>)>,
}

struct Shared {
    file: File,
    writes_back: bool,
    faults_left: AtomicI64,
    _in_use: mpsc::Sender<()>,
}

struct Extent {
    shared: Arc<Shared>,
    /// Where `map` starts in the file. Both of its ends are multiples of [`PAGE`].
    start: u64,
    map: MmapRaw,
}

/// A part of a file that has been set aside for certain bytes, and that any thread may fill.
pub(crate) struct Reservation {
    extent: Arc<Extent>,
    range: Range<u64>,
    /// So many of the bytes come before `range`, and have been written.
    written: usize,
}

impl Mapper {
    pub fn new(writes_back: bool) -> Self {
        Self { is_wanted: false, writes_back, is_unfit: false, extent: None, shared: None }
    }

    /// A plain write would now give a page of the mapping small pages.
    pub fn is_active(&self) -> bool {
        self.is_wanted && self.extent.is_some()
    }

    /// As [`Destination::place`](super::Destination::place).
    pub fn place(&mut self, mut file: &File, slices: &[&[u8]]) -> io::Result<Option<Reservation>> {
        let start = file.stream_position()?;
        let range = start.max(PAGE)..start + slices.iter().map(|slice| slice.len() as u64).sum::<u64>();
        self.is_wanted &= self.shared.as_ref().is_none_or(|(shared, _)| shared.faults_left.load(Relaxed) >= 0);
        let Some(extent) = self.cover(file, &range).filter(|_| self.is_wanted) else {
            return write_gathered(file, slices).map(|()| None);
        };
        let written = (range.start - start) as usize;
        write_gathered(file, &cut(slices, 0..written).collect::<Vec<_>>())?;
        file.seek(SeekFrom::Start(range.end))?;
        Ok(Some(Reservation { extent, range, written }))
    }

    /// Waits until every room has been filled or dropped, and cuts off what was allocated beyond the cursor.
    pub fn finish(&mut self, mut file: &File) -> io::Result<()> {
        self.extent = None;
        let Some((shared, in_use)) = self.shared.take() else { return Ok(()) };
        drop(shared);
        let _ = in_use.recv();
        file.set_len(file.stream_position()?)
    }

    fn cover(&mut self, file: &File, range: &Range<u64>) -> Option<Arc<Extent>> {
        if range.is_empty() || self.is_unfit {
            return None;
        }
        if self.extent.as_ref().is_none_or(|extent| range.end > extent.start + extent.map.len() as u64) {
            // Whatever is wrong, such as a disk that has no room for a whole extent, is for plain writes to report.
            self.extent = self.map(file, range).ok();
        }
        self.is_unfit = self.extent.is_none();
        self.extent.clone()
    }

    fn map(&mut self, file: &File, range: &Range<u64>) -> io::Result<Arc<Extent>> {
        let (shared, _) = match &mut self.shared {
            Some(shared) => shared,
            None if !can_allocate_ahead(file) => return Err(io::ErrorKind::Unsupported.into()),
            none => {
                let ((_in_use, receiver), faults_left) = (mpsc::channel(), SPARE_FAULTS.into());
                let shared = Shared { file: file.try_clone()?, writes_back: self.writes_back, faults_left, _in_use };
                none.insert((Arc::new(shared), receiver))
            }
        };
        let start = range.start / PAGE * PAGE;
        let len = (range.end.next_multiple_of(PAGE) - start).max(EXTENT);
        // SAFETY: the call takes only numbers.
        if unsafe { libc::fallocate(file.as_raw_fd(), 0, start as i64, len as i64) } != 0 {
            return Err(io::Error::last_os_error());
        }
        let map = MmapOptions::new().offset(start).len(len as usize).map_raw(file)?;
        map.advise(Advice::HugePage)?;
        // Without this, a fault also clears the next page, which has left the cache when its turn comes.
        map.advise(Advice::Random)?;
        Ok(Arc::new(Extent { shared: shared.clone(), start, map }))
    }
}

impl Reservation {
    /// `slices` must be the ones that were placed.
    pub fn fill(self, slices: &[&[u8]]) -> io::Result<()> {
        let (Self { extent, range, written }, faults) = (&self, page_faults());
        let Shared { file, writes_back, faults_left, .. } = &*extent.shared;
        let len = (range.end - range.start) as usize;
        let mut rest: Vec<_> = cut(slices, *written..written + len).map(IoSlice::new).collect();
        let (mut rest, mut at) = (&mut rest[..], range.start);
        while let Some(first) = rest.first() {
            let len = match extent.copy(rest, at..range.end) {
                Some(len) => len,
                // A plain write either does it or tells why not.
                None => {
                    faults_left.store(i64::MIN / 2, Relaxed);
                    file.write_all_at(first, at).map(|()| first.len())?
                }
            };
            IoSlice::advance_slices(&mut rest, len);
            at += len as u64;
        }
        faults_left.fetch_add((len as u64 / BYTES_FOR_A_FAULT) as i64 - (page_faults() - faults), Relaxed);

        let pages = range.start / PAGE * PAGE..range.end.next_multiple_of(PAGE);
        let (offset, len) = ((pages.start - extent.start) as usize, (pages.end - pages.start) as usize);
        // SAFETY: the mapping is shared, so its pages stay in the file as they are. They only leave this process.
        let _ = unsafe { extent.map.unchecked_advise_range(UncheckedAdvice::DontNeed, offset, len) };
        // The next room has the rest of the last page. A failure here is reported again by the sync.
        if let (true, len @ 1..) = (writes_back, range.end / PAGE * PAGE - pages.start) {
            // SAFETY: the call takes only numbers.
            unsafe {
                libc::sync_file_range(file.as_raw_fd(), pages.start as i64, len as i64, libc::SYNC_FILE_RANGE_WRITE)
            };
        }
        Ok(())
    }
}

impl Extent {
    /// Has the kernel copy some of `slices` to the start of `range`, and gives how many bytes it did.
    fn copy(&self, slices: &[IoSlice<'_>], range: Range<u64>) -> Option<usize> {
        assert!(self.start <= range.start && range.end <= self.start + self.map.len() as u64);
        let to = libc::iovec {
            iov_base: self.map.as_mut_ptr().wrapping_add((range.start - self.start) as usize).cast(),
            iov_len: (range.end - range.start) as usize,
        };
        let count = slices.len().min(libc::UIO_MAXIOV as usize);
        // SAFETY: `to` lies in the mapping, to which no reference exists. An `IoSlice` has the layout of an `iovec`.
        let len = unsafe { libc::process_vm_readv(libc::getpid(), &to, 1, slices.as_ptr().cast(), count as _, 0) };
        usize::try_from(len).ok().filter(|&len| len > 0)
    }
}

/// The bytes in `range` of the slices end to end, with no empty slice.
fn cut<'a>(slices: &[&'a [u8]], range: Range<usize>) -> impl Iterator<Item = &'a [u8]> {
    let part = move |start: &mut usize, slice: &&'a [u8]| {
        let [from, to] = [range.start, range.end].map(|at| at.saturating_sub(*start).min(slice.len()));
        *start += slice.len();
        Some(&slice[from..to])
    };
    slices.iter().scan(0, part).filter(|slice| !slice.is_empty())
}

/// On other file systems that is slow or turns compression off, and passing a limit on a file's size is a signal.
fn can_allocate_ahead(file: &File) -> bool {
    let (mut system, mut limit) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each call gets room for its result, which is read only if it succeeds.
    unsafe {
        libc::fstatfs(file.as_raw_fd(), system.as_mut_ptr()) == 0
            && [libc::EXT4_SUPER_MAGIC, libc::XFS_SUPER_MAGIC, libc::OVERLAYFS_SUPER_MAGIC]
                .contains(&(system.assume_init().f_type as _))
            && libc::getrlimit(libc::RLIMIT_FSIZE, limit.as_mut_ptr()) == 0
            && limit.assume_init().rlim_cur == libc::RLIM_INFINITY
    }
}

/// Those of this thread so far.
fn page_faults() -> i64 {
    // SAFETY: the struct holds only numbers, and the call gets room for one.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_THREAD, &mut usage);
        usage
    };
    usage.ru_minflt + usage.ru_majflt
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    fn content(mut file: &File) -> Vec<u8> {
        let mut bytes = Vec::new();
        file.rewind().and_then(|()| file.read_to_end(&mut bytes)).unwrap();
        bytes
    }

    #[test]
    fn rooms_may_be_filled_in_any_order() {
        let (mut rng, mut bytes) = (fastrand::Rng::with_seed(1), vec![0; 70 << 20]);
        rng.fill(&mut bytes[..1 << 16]);
        (1..bytes.len() >> 16).for_each(|n| bytes.copy_within(n..1 << 16, n << 16));
        for (threads, writes_back) in [(1, false), (2, false), (2, true)] {
            let (file, mut mapper) = (tempfile::tempfile().unwrap(), Mapper::new(writes_back));
            mapper.is_wanted = threads > 1;
            let (mut rest, mut rooms) = (&bytes[..], Vec::new());
            while !rest.is_empty() {
                let (count, most) = rng.choice([(0, 1), (1, 9), (3000, 99), (3, 3 << 20)]).unwrap();
                let slice = |_| rest.split_off(..rng.usize(..most).min(rest.len())).unwrap();
                let slices: Vec<_> = (0..count).map(slice).collect();
                rooms.extend(mapper.place(&file, &slices).unwrap().map(|room| (room, slices)));
            }
            assert_eq!(!rooms.is_empty(), threads > 1 && can_allocate_ahead(&file));
            rng.shuffle(&mut rooms);
            std::thread::scope(|scope| {
                scope.spawn(|| rooms.into_iter().for_each(|(room, slices)| room.fill(&slices).unwrap()));
                mapper.finish(&file).unwrap();
                assert!(content(&file) == bytes);
            });
        }
    }

    /// A page beyond the file's end fails as one on a full disk does.
    #[test]
    fn a_page_that_cannot_be_had_is_written_plainly() {
        let (file, bytes) = (tempfile::tempfile().unwrap(), b"0123456789".repeat(1 << 19));
        let mut mapper = Mapper { is_wanted: true, ..Mapper::new(false) };
        if let Some(room) = mapper.place(&file, &[&bytes]).unwrap() {
            file.set_len(3 << 20).unwrap();
            room.fill(&[&bytes]).unwrap();
        }
        assert!(mapper.place(&file, &[&bytes]).unwrap().is_none());
        mapper.finish(&file).unwrap();
        assert!(content(&file) == bytes.repeat(2));
    }
}
