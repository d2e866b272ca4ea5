//! Every backend gives the scalar reference's bitmaps, or its error.
#![no_main]

use tapemill::{Backend, Bitmaps};
use tapemill_fuzz::{Choices, FAST_BACKENDS};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((mut choices, text)) = Choices::split(input) else { return };
    let text = text.repeat(choices.among([1, 2, 5, 40]));
    let text = choices.placed(&text);
    let bitmaps = |backend| Bitmaps::of(&text, backend).map_err(|error| error.to_string());
    let expected = bitmaps(Backend::Scalar);
    assert!(expected.is_err() || str::from_utf8(&text).is_ok(), "invalid UTF-8 was accepted");
    for &backend in FAST_BACKENDS.iter() {
        assert_eq!(bitmaps(backend), expected, "{backend}");
    }
});
