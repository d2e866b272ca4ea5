//! Whole texts through the library.

use tapemill::{Backend, Bitmaps, Error};

use crate::{adapters, records};

#[track_caller]
fn assert_same_bitmaps(text: &[u8], adapter: usize) {
    let bitmaps = |backend| Bitmaps::of(text, backend).map_err(|error| error.to_string());
    let (found, expected) = (bitmaps(Backend::Gpu { adapter: Some(adapter) }), bitmaps(Backend::Scalar));
    assert_eq!(found.as_ref().err(), expected.as_ref().err());
    assert!(found == expected, "the bitmaps of {} bytes differ", text.len());
}

#[test]
fn every_short_length() {
    let text = records(300, "\n");
    for adapter in adapters() {
        (0..300).for_each(|len| assert_same_bitmaps(&text.as_bytes()[..len], adapter));
    }
}

/// Its batches are copied on all threads, and have more sections than a workgroup has invocations.
#[test]
fn a_large_text_with_and_without_a_late_fault() {
    for adapter in adapters() {
        let mut text = records(1 << 20, "\n").repeat(35).into_bytes();
        assert_same_bitmaps(&text, adapter);
        text[(33 << 20) + 1] = 0xFF;
        assert_same_bitmaps(&text, adapter);
    }
}

#[test]
fn backslashes_that_fill_many_batches() {
    for adapter in adapters() {
        for count in [5 << 20, (5 << 20) + 1] {
            assert_same_bitmaps(&[b"[\"", &b"\\".repeat(count)[..], b"\",\"]"].concat(), adapter);
        }
    }
}

#[test]
fn threads_share_a_device() {
    for adapter in adapters() {
        std::thread::scope(|scope| {
            for thread in 0..8 {
                let text = records(40_000 << thread, "\n");
                scope.spawn(move || (0..3).for_each(|_| assert_same_bitmaps(text.as_bytes(), adapter)));
            }
        });
    }
}

#[test]
fn an_adapter_that_is_not_there_is_an_error() {
    let result = Bitmaps::of(b"[]", Backend::Gpu { adapter: Some(tapemill::gpu::adapters().len()) });
    assert!(matches!(result, Err(Error::Backend(cause)) if cause.contains("not available")));
}
