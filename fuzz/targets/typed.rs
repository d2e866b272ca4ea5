//! Deserialization agrees with serde_json, and an error's path and offset name the same value.
#![no_main]

#[path = "../../benches/peers/differential/types.rs"]
mod types;

// All types share a parser, so all but the first meet what it has learned.
libfuzzer_sys::fuzz_target!(|json: &[u8]| {
    types::compare(&mut tapemill::Parser::new(), json);
});
