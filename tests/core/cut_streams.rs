//! `--recover` on compressed input that is cut short.

use std::io::Write;

use tapemill::{Options, Records, Recover};

use crate::awkward::seeded;
use crate::run::{Route, printed, recovering};

/// A gzip and a zstd stream that give all of `text`, and then break off.
fn cut_after(text: &[u8]) -> [Vec<u8>; 2] {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    let mut zstd = zstd::Encoder::new(Vec::new(), 1).unwrap();
    for encoder in [&mut gzip as &mut dyn Write, &mut zstd] {
        encoder.write_all(text).and_then(|()| encoder.flush()).unwrap();
    }
    [gzip.get_ref().clone(), zstd.get_ref().clone()]
}

#[test]
fn a_cut_at_any_byte_keeps_the_whole_records_and_the_next_input() {
    let records = [r#"{"a":true,"é":"\ud83d\ude00"}"#, "-12.5e3", r#"{"b":[null]}"#, "1234", r#""x""#];
    for (opener, separator, ndjson) in [("", "\n", Some(true)), ("", "\n", None), ("", " ", None), ("[", ",", None)] {
        let text = format!("{opener}{}", records.join(separator));
        for (len, mut rng) in (1..=text.len()).zip(seeded(1000)) {
            // A number is only known to be whole once something follows it.
            let end =
                |record: &str| text.find(record).unwrap() + record.len() + usize::from(record.parse::<f64>().is_ok());
            let whole = records.iter().take_while(|record| end(record) <= len);
            let broken = records.get(whole.clone().count()).map_or(len, |record| text.find(record).unwrap().min(len));
            let wanted = printed(whole.chain([&"{}"]));
            for stored in cut_after(&text.as_bytes()[..len]) {
                let route = Route::random(&mut rng);
                let context = format!("{len} bytes of {text:?} by {route:?}");
                let done = route.run(&[&stored, b"{}"], &recovering(ndjson)).expect(&context);
                assert_eq!((&done.lines, done.truncated, done.rejected), (&wanted, true, 0), "{context}");
                assert!(len == 1 || done.bytes_dropped == (len - broken) as u64, "{context}: {done:?}");
                assert!(done.warnings[0].contains("stream is cut short") && done.rejects.len() == 1, "{done:?}");
            }
        }
    }
}

#[test]
fn a_cut_is_an_error_without_recovery_or_a_sound_record_or_errors_to_spare() {
    let strict = Options { recover: Some(Recover { max_errors: Some(0), on_reject: None }), ..Options::default() };
    for (text, options, advice) in [
        ("{}\n{}\n", Options::default(), "`Options::recover` keeps"),
        ("{\"a\":", recovering(None), "no sound record"),
        ("{}\n{}\n", strict, "`Recover::max_errors`"),
    ] {
        for stored in cut_after(text.as_bytes()) {
            let error = Route::PLAIN.run(&[&stored], &options).unwrap_err();
            assert!(error.contains("stream is cut short") && error.contains(advice), "{error}");
        }
    }
}

#[test]
fn a_cut_does_not_excuse_damage_before_the_first_record() {
    for (stored, mut rng) in cut_after(br#"[{"a":?},{"a":2},{"a"#).iter().cycle().zip(seeded(20)) {
        let error = Route::random(&mut rng).run(&[stored, b"{}"], &recovering(None)).unwrap_err();
        assert!(error.starts_with("Syntax at 1:7"), "{error}");
    }
}

#[test]
fn a_failed_checksum_is_not_recovered() {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(b"{}\n{}\n").unwrap();
    let mut stored = gzip.finish().unwrap();
    *stored.iter_mut().nth_back(5).unwrap() ^= 1;
    assert!(Route::PLAIN.run(&[&stored], &recovering(None)).unwrap_err().contains("gzip stream is damaged"));
}

#[test]
fn an_input_that_is_cut_before_its_text_does_not_choose_the_records() {
    let [gzip, _] = cut_after(b"");
    let options = Options { records: Records::Auto, ..recovering(None) };
    let done = Route::PLAIN.run(&[&gzip[..5], br#"{"rows":[1,2]}"#], &options).unwrap();
    assert_eq!((done.lines.as_str(), done.truncated), ("1\n2\n", true));
}
