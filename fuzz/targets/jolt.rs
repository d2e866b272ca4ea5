//! Any spec is refused or runs, and what it writes is JSON, the same each time. The input's first line is the spec, its
//! second the context, and the rest are the records.
#![no_main]

use tapemill::transform::Jolt;
use tapemill::{Backend, Rules, Tape};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [spec, context, records] = input.splitn(3, |&byte| byte == b'\n').collect::<Vec<_>>()[..] else { return };
    let jolt =
        Jolt::compile(spec).and_then(|jolt| if context.is_empty() { Ok(jolt) } else { jolt.with_context(context) });
    let Ok(jolt) = jolt else { return };
    let Ok(output) = jolt.apply(records) else { return };

    let rules = Rules { max_depth: usize::MAX, ..Rules::default() };
    let tape = Tape::parse_with(output.as_bytes(), Backend::Scalar, rules).expect("the output is JSON");
    assert_eq!(tape.values().count(), output.lines().count());

    // Nothing carries over from one record to the next.
    if !is_unrepeatable(spec) {
        // A byte-order mark may only start an input.
        let again = records.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(records);
        let twice = jolt.apply(&[records, b"\n", again].concat()).unwrap();
        assert!(twice.lines().eq(output.lines().chain(output.lines())), "{output} became {twice}");
    }
});

/// Whether the spec may call for the time or a random value, perhaps in escapes.
fn is_unrepeatable(spec: &[u8]) -> bool {
    let spec = String::from_utf8_lossy(spec);
    ["now", "uuid", "\\u"].iter().any(|word| spec.contains(word))
}
