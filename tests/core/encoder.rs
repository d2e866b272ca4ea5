//! The Ion encoder guesses header sizes and caches timestamps, and the parser predicts glue. None of it may show in the
//! bytes, which are compared between backends.

use fastrand::Rng;
use tapemill::hints::Hints;
use tapemill::ion::{Dialect, IonOptions};
use tapemill::{Backend, Format, Options, Records, Rules, Verify};

use crate::awkward::{Json, damage, pick, seeded};
use crate::backends;
use crate::generator::{Kind, Layout};
use crate::run::{Route, aligned, cat, convert, place_and_cause, recovering};

/// Holds the bytes and the report of every backend against the reference's.
#[track_caller]
fn assert_same(rng: &mut Rng, inputs: &[&[u8]], ion: IonOptions, options: &Options) {
    let window = pick(rng, &[3000, 50_000, 4 << 20]);
    let outcome = |route: Route| {
        let done = Route { window, ..route }.split(inputs, ion, options).map_err(|error| place_and_cause(&error));
        done.map(|(bytes, report)| (bytes, report.records, report.rejected, report.warnings))
    };
    let wanted = outcome(Route::PLAIN);
    for backend in backends().into_iter().skip(1) {
        let route = Route { backend, verify: pick(rng, &[Verify::Off, Verify::Sample]), ..Route::random(rng) };
        assert!(outcome(route) == wanted, "{ion:?} {route:?} ");
    }
}

/// Records with new keys and indexed numbers, some of a size near `align` or a part of it.
fn records(rng: &mut Rng, align: usize) -> Vec<String> {
    let count = rng.usize(1..200);
    let family = Json::family(rng, count);
    let record = |(n, json): (usize, Json)| {
        let filler = if rng.u8(..12) == 0 { pick(rng, &[align / 8, align / 3, align]) - rng.usize(..120) } else { 0 };
        let (key, number, text) = (rng.usize(..=n), rng.i32(..), "x".repeat(filler));
        format!(
            r#"{{"k{key}":{{"n":{number}}},"n":{n},"at":"2024-01-01T00:00:{:02}Z","s":"{text}","v":{json}}}"#,
            n % 60
        )
    };
    family.into_iter().enumerate().map(record).collect()
}

fn any_ion(rng: &mut Rng) -> IonOptions {
    let dialect = pick(rng, &[Dialect::Standard, Dialect::Standard, Dialect::Sneller]);
    IonOptions { dialect, ..aligned(pick(rng, &[2048, 8192, 1 << 16])) }
}

#[test]
fn large_records_come_out_the_same_however_they_are_laid_out() {
    for mut rng in seeded(300) {
        let ion = any_ion(&mut rng);
        let (open, gap, close) = pick(
            &mut rng,
            &[("", "\n", ""), ("", "\r\n", "\r\n"), ("", " ", ""), ("[", ",", "]"), ("[\n", ",\n  ", "]")],
        );
        let inside = pick(&mut rng, &[",\"s\"", ",\n\"s\""]);
        let text = format!("{open}{}{close}", records(&mut rng, ion.align).join(gap).replace(",\"s\"", inside));
        assert_same(&mut rng, &[text.as_bytes()], ion, &Options::default());
    }
}

#[test]
fn a_bad_line_leaves_no_key_range_or_warning_behind() {
    let hints = [None, Some(r#"{"n": "unix_seconds", "s": "int", "?.n": "no_index", "v.*": "ignore"}"#)];
    for mut rng in seeded(300) {
        let (ion, mut text) = (any_ion(&mut rng), Vec::new());
        for record in records(&mut rng, ion.align) {
            let mut line = record.into_bytes();
            match rng.u8(..20) {
                0 => damage(&mut rng, &mut line),
                1 => line.truncate(line.len() - 1),
                2 => line.extend(pick(&mut rng, &[" x", " ", "{}", ",", "\r"]).bytes()),
                _ => {}
            }
            text.extend(line.into_iter().chain(*b"\n"));
        }
        let hints = pick(&mut rng, &hints).map(|hints| Hints::parse(hints.as_bytes()).unwrap());
        assert_same(&mut rng, &[&text], ion, &Options { hints, ..recovering(Some(true)) });
    }
}

#[test]
fn hints_give_the_same_on_every_backend() {
    let paths = ["n", "at", "s", "v", "v.?", "v.*", "v.?.?", "v.?.*", "?.n", "?", "*"];
    let names = ["ignore", "default", "no_index", "string", "number", "int", "bool", "datetime", "unix_milli_seconds"];
    for mut rng in seeded(400) {
        let mut rule =
            |_| format!(r#"{{"path": "{}", "hints": "{}"}}"#, pick(&mut rng, &paths), pick(&mut rng, &names));
        let rules = format!("[{}]", [(); 3].map(&mut rule).join(","));
        let options = Options { hints: Some(Hints::parse(rules.as_bytes()).unwrap()), ..Options::default() };
        let text = records(&mut rng, 1 << 16).join("\n");
        assert_same(&mut rng, &[text.as_bytes()], aligned(1 << 16), &options);
    }
}

#[test]
fn glue_with_a_newline_is_not_taken_in_a_later_input_of_lines() {
    let (pretty, lines) =
        ("{\n\"a\":1,\n\"b\":2}".repeat(3), "{\"c\":0}\n{\"c\":1}\n{\n\"a\":1,\n\"b\":2}\n{\"c\":2}\n");
    for backend in backends() {
        let done = Route { backend, ..Route::PLAIN }.run(&[pretty.as_bytes(), lines.as_bytes()], &recovering(None));
        assert_eq!(done.map(|done| (done.records, done.rejected)), Ok((6, 3)), "{backend}");
    }
}

#[test]
fn crowded_paths_change_no_byte() {
    // Any hint keeps paths from being shared. The ids come twice, so that some with an index slot recur.
    let unshared = Options { hints: Some(Hints::parse(br#"{"absent": "int"}"#).unwrap()), ..Options::default() };
    for name in ["ids", "deep"] {
        let part = |seed| Kind::named(name).unwrap().generate(400_000, seed, Layout::LINES);
        let text = [1, 2, 2, 3, 4, 1].map(part).concat();
        for format in [Format::Ion(aligned(1 << 16)), Format::Ion(aligned(8 << 20)), Format::Ndjson { zstd: false }] {
            let wanted = convert(&text, &format, &Route::PLAIN.options(&unshared));
            for backend in backends() {
                let options = Options { backend, ..Options::default() };
                assert!(convert(&text, &format, &options) == wanted, "{name} {format:?} {backend}");
            }
        }
    }
}

#[test]
fn a_large_body_may_lie_very_deep() {
    let text = format!("{}1{}\n", "[".repeat(200_000), "]".repeat(200_000));
    let rules = Rules { max_depth: 200_000, ..Rules::default() };
    let options = Options { rules, records: Records::None, ..Options::default() };
    assert_same(&mut Rng::with_seed(0), &[text.as_bytes()], aligned(1 << 20), &options);
}

#[test]
fn a_string_that_differs_in_one_byte_from_the_last_time_is_judged_anew() {
    for time in ["2024-02-29T23:59:59Z", "2024-02-29T23:59:09.125+05:30", "0001-01-01T00:00:00.123456789-00:00"] {
        let mut text = String::new();
        for (at, byte) in (0..=time.len()).flat_map(|at| b"0569:;/.-+TZ".map(|byte| (at, byte))) {
            let changed = format!("{}{}{}", &time[..at], char::from(byte), time.get(at + 1..).unwrap_or_default());
            text += &format!("{{\"t\":\"{time}\"}}\n{{\"t\":\"{changed}\"}}\n");
        }
        // A full check decodes each record, and holds a timestamp against the general parser.
        for (backend, verify) in
            [(Backend::Auto, Verify::Full), (Backend::Auto, Verify::Off), (Backend::Scalar, Verify::Full)]
        {
            let ion = convert(&text.as_bytes(), &Format::default(), &Options { backend, verify, ..Options::default() });
            assert!(cat(&ion) == text.replace("+00:00\"", "Z\""), "{time} {backend}");
        }
    }
}

#[test]
fn a_record_that_casts_make_large_is_parted_from_those_before() {
    let options =
        Options { hints: Some(Hints::parse(br#"{"a.?": "unix_nano_seconds"}"#).unwrap()), ..Options::default() };
    for mut rng in seeded(30) {
        let align = pick(&mut rng, &[1 << 12, 1 << 14]);
        let line = |_| format!("{{\"a\":[{}1]}}\n", "1,".repeat(pick(&mut rng, &[0, 0, 1, align / 17])));
        let text: String = (0..200).map(line).collect();
        assert_same(&mut rng, &[text.as_bytes()], aligned(align), &options);
    }
}
