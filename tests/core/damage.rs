//! Errors and `--recover` on damaged input.

use tapemill::sink::Output;
use tapemill::{Backend, Format, Options, Records, Recover, Rules, Tape};

use crate::awkward::{Json, assert_agree, damage, document_stream, pick, seeded};
use crate::nested_model::Case;
use crate::run::{Route, printed, recovering};
use crate::{backends, model};

/// Compares random routes with the plain one on damaged inputs for every way of finding records.
fn compare_routes(options: &Options) {
    for mut rng in seeded(1500) {
        let (records, added_fields, documents) = if rng.u8(..3) > 0 {
            let (records, inputs) = model::case(&mut rng);
            (records, Vec::new(), inputs.concat())
        } else {
            let case = Case::random(&mut rng);
            (case.options().records, case.options().added_fields, case.documents)
        };
        let mut text = match rng.u8(..8) {
            0 => documents.iter().map(|document| format!("{document},\n")).collect(),
            1 => documents.iter().map(|document| format!("\x1E{document}\n")).collect(),
            _ => document_stream(&mut rng, &documents),
        }
        .into_bytes();
        (0..rng.u8(1..3)).for_each(|_| damage(&mut rng, &mut text));
        let options = Options { records, added_fields, envelope: true, ..options.clone() };
        let route = Route::random(&mut rng);
        assert_agree((&options.records, &options.added_fields, route), &text, |text| {
            [route, Route::PLAIN].map(|by| by.run(&[text], &options))
        });
    }
}

#[test]
fn the_first_fault_is_the_same_on_every_route() {
    compare_routes(&Options::default());
}

#[test]
fn limits_and_lenience_are_the_same_on_every_route() {
    let rules = Rules { allow_nan: true, replace_invalid: true, max_depth: 3, max_record_size: 400 };
    compare_routes(&Options { rules, ..Options::default() });
}

#[test]
fn documents_are_recovered_the_same_on_every_route() {
    compare_routes(&recovering(Some(false)));
}

#[test]
fn lines_are_recovered_the_same_on_every_route() {
    compare_routes(&recovering(Some(true)));
}

/// Whether the first fault that a tape finds is a separator that only the pipeline takes between records.
fn has_own_separator(text: &[u8]) -> bool {
    let error = Tape::parse_with(text, Backend::Scalar, Rules::default()).err();
    let at = error.as_ref().and_then(|error| error.data()).map(|place| place.offset as usize);
    at.is_some_and(|at| matches!(text.get(at), Some(b',' | 0x1E)) && Tape::parse(&text[..at]).is_ok())
}

#[test]
fn the_pipeline_refuses_what_the_tape_refuses() {
    let options = Options { records: Records::None, ..Options::default() };
    for mut rng in seeded(1000) {
        let values: Vec<_> = (0..4).map(|_| Json::any(&mut rng, 2)).collect();
        let mut text = document_stream(&mut rng, &values).into_bytes();
        damage(&mut rng, &mut text);
        let route = Route::random(&mut rng);
        assert_agree(route, &text, |text| {
            if has_own_separator(text) {
                return [None, None];
            }
            let piped = tapemill::validate(&route.source(&[text]), &route.options(&options)).err();
            let parsed = Tape::parse_with(text, Backend::Scalar, Rules::default()).err();
            [piped, parsed].map(|error| error.map(|error| error.data().map(|place| place.offset)))
        });
    }
}

#[test]
fn lines_in_are_records_out_plus_rejects() {
    for mut rng in seeded(300) {
        let (mut text, mut good, mut bad) = (Vec::new(), Vec::new(), Vec::new());
        for (number, record) in (1..).zip(Json::family(&mut rng, 40)) {
            let mut line = record.to_string().into_bytes();
            if rng.u8(..4) == 0 {
                damage(&mut rng, &mut line);
                line.retain(|&byte| byte != b'\n');
            }
            // Damage can make an exponent beyond 64 bits, which is sound JSON that Ion cannot hold.
            let digits = |rest: &[u8]| rest.iter().take_while(|byte| b"+-0123456789".contains(byte)).count();
            if line.split(|byte| b"eE".contains(byte)).skip(1).any(|rest| digits(rest) > 18) {
                line = b"?".to_vec();
            }
            if has_own_separator(&line) {
                line = b"?".to_vec();
            }
            match Tape::parse_with(&line, Backend::Scalar, Rules::default()) {
                Ok(tape) => good.extend(tape.values().map(|value| value.to_string())),
                Err(_) => bad.push((number, text.len() as u64)),
            }
            text.extend([&line, pick(&mut rng, &["\n", "\r\n"]).as_bytes()].concat());
        }
        let options = Options { records: Records::None, ..recovering(Some(true)) };
        for backend in backends() {
            let route = Route { backend, window: rng.usize(20..5000), ..Route::random(&mut rng) };
            let done = route.run(&[&text], &options).unwrap();
            assert_eq!(done.lines, printed(&good), "{route:?}");
            assert_eq!(done.rejects.iter().map(|reject| (reject.0, reject.1)).collect::<Vec<_>>(), bad, "{route:?}");
            assert_eq!((done.records, done.rejected), (good.len() as u64, bad.len() as u64));
            assert_eq!((done.truncated, done.warnings.is_empty()), (false, bad.is_empty()));
        }
    }
}

#[test]
fn a_line_far_over_the_size_limit_is_set_aside() {
    let long = format!("\"{}\"", "a".repeat(700_000));
    let text = format!("1\n{long}\n2\n?\n{long}\r\n{long}\n3\n{long}");
    let starts: Vec<_> = text.match_indices('\n').map(|(at, _)| at as u64 + 1).collect();
    let bad = [2, 4, 5, 6, 8].map(|line| (line, starts[line as usize - 2]));
    let options = Options { rules: Rules { max_record_size: 100, ..Rules::default() }, ..recovering(Some(true)) };
    for mut rng in seeded(10) {
        let route = Route { window: rng.usize(1000..400_000), ..Route::random(&mut rng) };
        let done = route.run(&[text.as_bytes(), b"4"], &options).unwrap();
        assert_eq!((done.lines.as_str(), done.rejected, done.truncated), ("1\n2\n3\n4\n", 5, false), "{route:?}");
        assert_eq!(done.rejects.iter().map(|reject| (reject.0, reject.1)).collect::<Vec<_>>(), bad, "{route:?}");
    }
    let array = format!("[{}{{}}]", "{},".repeat(200_000));
    let error = Route { window: 1000, ..Route::PLAIN }.run(&[array.as_bytes()], &options).unwrap_err();
    assert!(error.contains("`ndjson: Some(false)`"), "{error}");
}

#[test]
fn a_bad_first_line_before_scalars_names_the_flag_that_recover_needs() {
    let error = Route::PLAIN.run(&[b"id\n1\n2\n"], &recovering(None)).unwrap_err();
    assert!(error.contains("`ndjson: Some(true)`"), "{error}");
}

#[test]
fn text_in_another_format_is_named() {
    let cases = [
        ("$ion_1_0\n{a:1}", "Ion text"),
        ("{\n  name: \"a\"\n}", "Ion text"),
        ("{\"a\":degrees::1}", "Ion text"),
        ("id,name\n1,a\n", "CSV"),
        ("\u{FEFF}\"id\";\"json\"\r\n1;\"{\"\"a\"\":1}\"\r\n", "CSV"),
        ("1\tann\n2\tbo\n", "CSV"),
        ("2030-01-01T00:00:00Z stdout F {\"a\":1,\"b\":2}\n", "prefix"),
        ("[INFO] {\"a\":1}\n[INFO] {\"a\":2}\n", "prefix"),
        ("Jan  1 00:00:00 host app[7]: {\"a\":1}\n", "prefix"),
    ];
    for ((text, format), mut rng) in cases.into_iter().cycle().zip(seeded(45)) {
        let error = Route::random(&mut rng).run(&[text.as_bytes()], &Options::default()).unwrap_err();
        assert!(error.contains(format) && !error.contains("`Options::recover`"), "{error}");
    }
    let error = Route::PLAIN.run(&[b"id,name\nx,a\n"], &recovering(Some(true))).unwrap_err();
    assert!(error.contains("CSV") && error.contains("no sound record"), "{error}");
    for text in ["{\"a\":1,}", "[1,x,{\"a\":1}]", "[{\"a\":x},{\"a\":1}]", "{}\nid,name\n", "nul"] {
        let error = Route::PLAIN.run(&[text.as_bytes()], &Options::default()).unwrap_err();
        assert!(!error.contains("looks like") && !error.contains("prefix"), "{error}");
    }
}

#[test]
fn a_small_envelope_is_pointed_out() {
    let warnings = |text: &[u8]| Route::PLAIN.run(&[text], &Options::default()).unwrap().warnings.concat();
    assert!(warnings(br#"{"items":[{"a":1},{"a":2}]}"#).contains("`Records::Path(items)`"));
    assert_eq!(warnings(br#"{"point":[1000,2000,3000]}"#), "");
}

#[test]
fn a_document_cut_short_keeps_the_records_that_were_finished() {
    let text = br#"{"n":1,"data":[{"a":"]"},{"a":[2]} ,{"a":3}],"z":0}"#;
    let options = Options { records: Records::Path("data".parse().unwrap()), ..recovering(None) };
    for (len, mut rng) in (1..text.len()).zip(seeded(10_000)) {
        let route = Route::random(&mut rng);
        let finished = [24, 34, 43].into_iter().filter(|&end| end <= len).count() as u64;
        let found = route.run(&[&text[..len]], &options).map(|done| (done.records, done.truncated));
        assert_eq!(found.ok(), (finished > 0).then_some((finished, true)), "{len} {route:?}");
    }
}

#[test]
fn a_number_that_the_cut_may_have_shortened_is_not_a_finished_record() {
    let options = Options { records: Records::Path("data".parse().unwrap()), ..recovering(None) };
    for mut rng in seeded(20) {
        let done = Route::random(&mut rng).run(&[br#"{"data":[100,200,30"#], &options).unwrap();
        assert_eq!((done.lines.as_str(), done.truncated), ("100\n200\n", true));
    }
}

#[test]
fn the_input_after_a_truncated_one_is_read_as_usual() {
    for mut rng in seeded(50) {
        let inputs: [&[u8]; 2] = [br#"[{"a":1},{"a":"2},{"a":3},{"a":4}]"#, br#"[{"b":1}]"#];
        let done = Route::random(&mut rng).run(&inputs, &recovering(None)).unwrap();
        assert_eq!((done.lines.as_str(), done.truncated), ("{\"a\":1}\n{\"b\":1}\n", true));
    }
}

#[test]
fn max_errors_allows_exactly_so_many() {
    let allowing =
        |most| Options { recover: Some(Recover { max_errors: Some(most), on_reject: None }), ..Options::default() };
    for mut rng in seeded(50) {
        let (route, text) = (Route::random(&mut rng), b"{}\n{}\n{\n{}\n[1,x]\n{}");
        assert_eq!(route.run(&[text], &allowing(2)).map(|done| (done.records, done.rejected)), Ok((4, 2)));
        let error = route.run(&[text], &allowing(1)).unwrap_err();
        assert!(error.starts_with("Syntax at 5:4, byte 14") && error.contains("`Recover::max_errors`"), "{error}");
    }
}

#[test]
fn an_unclosed_string_is_reported_without_reading_all_that_follows() {
    let endless = std::io::Read::chain(&b"[{\"a\":1},{\"a\":\"x},{\"a\":2}"[..], std::io::repeat(b' '));
    let source = tapemill::source::Reader::new("endless", endless);
    let error = tapemill::validate(&source, &Options::default()).unwrap_err();
    assert_eq!(error.data().map(|place| place.offset), Some(20), "{error}");
}

#[test]
fn a_bad_byte_far_into_a_declined_record_does_not_spoil_the_next() {
    let far = "y".repeat(40_000);
    let unclosed = format!("[1,2]\n{{\"a\":x,\"b\":\"{far}\n [1,2]\n").into_bytes();
    let invalid = [br#"{"a":"\ud800","b":""#, far.as_bytes(), b"\xFF\"}\n{\"a\":1}\n"].concat();
    let replacing =
        Options { rules: tapemill::Rules { replace_invalid: true, ..Default::default() }, ..Options::default() };
    for backend in crate::backends() {
        let counts = |text: &[u8], options: &Options| {
            Route { backend, ..Route::PLAIN }.run(&[text], options).map(|done| (done.records, done.rejected))
        };
        assert_eq!(counts(&unclosed, &recovering(Some(true))), Ok((2, 1)), "{backend}");
        assert_eq!(counts(&invalid, &replacing), Ok((2, 0)), "{backend}");
    }
}

#[test]
fn a_bad_line_says_nothing_about_the_sort_of_arrays() {
    let counts = |text: &str| {
        Route::PLAIN.run(&[text.as_bytes()], &recovering(Some(true))).map(|done| (done.records, done.rejected))
    };
    for text in ["[1]\n[{\"a\":1},x]\n[2]\n", "[1]\n[{}] x\n[2]\n", "[{}]\n[1] x\n[{}]\n"] {
        assert_eq!(counts(text), Ok((2, 1)), "{text}");
    }
    assert!(counts("[1]\n[{}]\n").is_err_and(|error| error.starts_with("Unfit at 2:1")));
}

#[test]
fn rows_are_taken_line_by_line_among_bad_ones() {
    let good = ["[1,2]", "[7]", r#"["a",{}]"#, "[-1]", "[[0]]", r#"{"a":1}"#];
    let bad = ["[1,", "[1] x", "[:]", r#"["a"#, "2]"];
    for mut rng in seeded(100) {
        let mut line = |_| if rng.u8(..9) == 0 { pick(&mut rng, &bad) } else { pick(&mut rng, &good) };
        let lines: Vec<_> = (0..200).map(&mut line).collect();
        let text = lines.join(pick(&mut rng, &["\n", "\r\n"]));
        let done = Route::random(&mut rng).run(&[text.as_bytes()], &recovering(Some(true))).unwrap();
        assert_eq!(done.lines, printed(lines.iter().filter(|line| good.contains(line))));
        assert_eq!(done.records + done.rejected, 200);
        let mixed = Route::random(&mut rng).run(&[format!("{text}\n[{{}}]").as_bytes()], &recovering(Some(true)));
        assert!(mixed.is_err_and(|error| error.starts_with("Unfit at 201:1")));
    }
}

#[test]
fn a_bad_line_is_no_second_text() {
    let options = Options { records: Records::Single, ..recovering(Some(true)) };
    let counts = |text: &[u8]| Route::PLAIN.run(&[text], &options).map(|done| (done.records, done.rejected));
    assert_eq!(counts(b"1\n[{x\n"), Ok((1, 1)));
    assert!(counts(b"1\n2\n").is_err_and(|error| error.starts_with("Syntax at 2:1")));
}

#[test]
fn input_is_line_delimited_if_most_of_its_first_lines_are_objects_or_arrays() {
    let counts = |text: String| {
        let done = Route::PLAIN.run(&[text.as_bytes()], &recovering(None)).ok()?;
        Some((done.records, done.rejected, done.truncated))
    };
    let after_bad_lines = |bad: usize, line: &str| counts("?\n\n".repeat(bad) + &line.repeat(200));
    assert_eq!(counts("{}\n{\"i\":\n".to_owned() + &"{}\n".repeat(200)), Some((201, 1, false)));
    assert_eq!(counts("{},\n{},\n?\n{},\n".to_owned()), Some((3, 1, false)));
    assert_eq!(counts("\x1E{}\n\x1E{\n\x1E{}\n".to_owned()), Some((2, 1, false)));
    assert_eq!(counts("id\n{}\n{}".to_owned()), Some((2, 1, false)));
    assert_eq!(after_bad_lines(49, "{}\r\n"), Some((200, 49, false)));
    assert_eq!(after_bad_lines(1, "[1] \n"), Some((200, 1, false)));
    for (bad, line) in [(50, "{}\n"), (1, " {}\n"), (1, "{},\n"), (1, "{}{}\n"), (1, "1\n")] {
        assert_eq!(after_bad_lines(bad, line), None, "{bad} {line:?}");
    }
    for separator in [",\n", "\n,", "\n,\n"] {
        assert_eq!(counts(format!("[\n{}\n]\n", ["{}"; 200].join(separator))), Some((200, 0, false)));
    }
}

#[test]
fn damage_and_no_sound_record_is_an_error_that_leaves_the_output() {
    for mut rng in seeded(30) {
        let route = Route::random(&mut rng);
        let error = route.run(&[b"", b"\na,b\n1,2\n", b"[]"], &recovering(Some(true))).unwrap_err();
        assert!(error.starts_with("Syntax at 2:1") && error.contains("no sound record"), "{error}");
        assert_eq!(route.run(&[b"a,b\n", b"{}"], &recovering(Some(true))).map(|done| done.records), Ok(1));
        assert_eq!(route.run(&[b"\n"], &recovering(Some(true))).map(|done| done.records), Ok(0));
    }
    let mut old = b"old".to_vec();
    assert!(tapemill::convert(b"?\n", Output::memory(&mut old), &Format::default(), &recovering(Some(true))).is_err());
    assert_eq!(old, b"old");
}

#[test]
fn a_split_may_hold_nothing_but_damage() {
    let options = recovering(Some(true));
    for (size, wanted) in [(2, &[1, 1][..]), (100, &[2])] {
        let splits = tapemill::splits(b"?\n?\n", size, &options).unwrap();
        let rejected = splits.iter().map(|split| tapemill::validate(split, &options).unwrap().rejected);
        assert_eq!(rejected.collect::<Vec<_>>(), wanted);
    }
}

#[test]
fn dropped_bytes_count_from_the_start_of_the_broken_record() {
    let options = Options { records: Records::Path(".".parse().unwrap()), ..recovering(Some(false)) };
    let unclosed = format!("{{\"a\":?{}", "[".repeat(600_000));
    let options = Options { rules: Rules { max_record_size: 100, ..Rules::default() }, ..options };
    for rest in ["{\"a\":?},\n{\"a\":3}]", "{\n\"a\":", "30", "?,{}]  \n", &unclosed] {
        for mut rng in seeded(20) {
            let (route, text) = (Route::random(&mut rng), format!("[{{}}, {rest}"));
            let done = route.run(&[text.as_bytes(), b"[{}]", text.as_bytes()], &options).unwrap();
            assert_eq!((done.records, done.bytes_dropped), (3, 2 * rest.len() as u64), "{route:?}");
            assert_eq!(done.warnings[1], format!("bytes dropped where inputs were cut off: {}", 2 * rest.len()));
        }
    }
}

#[test]
fn losses_are_reported_however_many_other_warnings_there_are() {
    let documents: Vec<_> = (0..150).map(|n| format!("{}[{{}},?", " ".repeat(n))).collect();
    let inputs: Vec<_> = documents.iter().map(String::as_bytes).chain([&b"{}\n{}\nx"[..]]).collect();
    let warnings = Route::PLAIN.run(&inputs, &recovering(None)).unwrap().warnings;
    let [.., set_aside, dropped] = &warnings[..] else { panic!("{warnings:?}") };
    assert!(set_aside.contains("set aside, the first at <memory>:3 ") && dropped.ends_with(": 150"), "{warnings:?}");
}
