//! Which values are records, wherever the windows fall.

use tapemill::{KeyPath, Options, Records, Rules};

use crate::awkward::{Json, document_stream, pick, seeded};
use crate::generator::{Kind, Layout};
use crate::model;
use crate::nested_model::Case;
use crate::run::{Route, printed, recovering};

fn at(path: &str) -> Options {
    Options { records: Records::Path(path.parse().unwrap()), envelope: true, ..Options::default() }
}

/// Whether `auto` would have to choose among keys that the model knows only by their spelling, or that repeat.
fn is_beyond_the_model(first: Option<&Json>) -> bool {
    let Some(Json::Object(members)) = first else { return false };
    let is_repeated = |key: &String| members.iter().filter(|member| member.0 == *key).count() > 1;
    members.iter().any(|(key, _)| key.contains('\\') || is_repeated(key))
}

#[test]
fn every_mode_gives_the_records_and_envelope_of_the_model() {
    for mut rng in seeded(1000) {
        let (records, inputs) = model::case(&mut rng);
        let first = inputs.iter().flatten().next();
        if records == Records::Auto && is_beyond_the_model(first) {
            continue;
        }
        let texts: Vec<_> = inputs.iter().map(|documents| document_stream(&mut rng, documents)).collect();
        let decided = model::decide(&records, &inputs);
        let wanted: Option<Vec<_>> = inputs.iter().map(|documents| model::records_of(&decided, documents)).collect();
        let wanted = wanted.map(|each| printed(each.concat()));
        let envelope = match (&decided, first.cloned()) {
            (Records::Path(path), Some(mut first)) if !path.keys().is_empty() => {
                model::take(&mut first, path.keys());
                first.to_string()
            }
            _ => "null".to_owned(),
        };
        let options = Options { records: records.clone(), envelope: true, ..Options::default() };
        for route in [Route::PLAIN, Route::random(&mut rng), Route::random(&mut rng)] {
            let done = route.run(&texts.iter().map(String::as_bytes).collect::<Vec<_>>(), &options);
            let context = format!("{records:?} {route:?}\n{texts:?}\n{:?}", done.as_ref().err());
            assert_eq!(done.as_ref().ok().map(|done| &done.lines), wanted.as_ref(), "{context}");
            if let Ok(done) = done {
                assert_eq!(done.records, done.lines.lines().count() as u64, "{context}");
                assert_eq!(done.envelope.as_ref(), Some(&envelope), "{context}");
            }
        }
    }
}

#[test]
fn wildcards_members_and_parents_give_the_records_of_the_model() {
    for mut rng in seeded(1000) {
        let case = Case::random(&mut rng);
        let (text, wanted) = (document_stream(&mut rng, &case.documents), printed(case.records()).repeat(2));
        for route in [Route::PLAIN, Route::random(&mut rng), Route::random(&mut rng)] {
            let (options, inputs) = (case.options(), [text.as_bytes(); 2]);
            let lines = route.run(&inputs, &options).map(|done| done.lines);
            assert_eq!(
                lines.as_ref(),
                Ok(&wanted),
                "{:?} {:?} {route:?}\n{text}",
                options.records,
                options.added_fields
            );
        }
    }
}

#[test]
fn values_may_be_separated_by_commas_that_end_lines_and_by_record_separators() {
    let separators = [",\n", " ,\t\r\n\n", "\n\x1E", "\x1E", ",\n\x1E\x1E ", "\n"];
    for mut rng in seeded(300) {
        let values: Vec<_> = (0..8).map(|_| Json::any(&mut rng, 2)).collect();
        let separators = pick(&mut rng, &[&separators[..1], &separators[2..3], &separators]);
        let mut text = pick(&mut rng, &["", "\x1E"]).to_owned();
        text.extend(values.iter().map(|value| format!("{value}{}", pick(&mut rng, separators))));
        let text = if rng.bool() { text.trim_end() } else { &text };
        let options = pick(&mut rng, &[Options::default(), recovering(None), recovering(Some(true))]);
        let (options, route) = (Options { records: Records::None, ..options }, Route::random(&mut rng));
        let done = route.run(&[text.as_bytes()], &options).map(|done| (done.lines, done.warnings));
        assert_eq!(done, Ok((printed(&values), vec![])), "{route:?} {text:?}");
    }
}

#[test]
fn no_other_comma_or_record_separator_is_allowed() {
    let single = Options { records: Records::Single, ..Options::default() };
    let cases = [
        (",\n{}", 0),
        ("{}, {}", 2),
        ("{}\n,\n{}", 3),
        ("{},,\n", 2),
        ("1 ,\n,", 4),
        ("{},\n]", 4),
        ("[{},\x1E{}]", 4),
    ];
    let cases = cases.map(|case| (case, Options::default())).into_iter();
    for ((text, at), options) in cases.chain([(("{},\n", 2), single.clone()), (("\x1E{}", 0), single)]) {
        for (window, mut rng) in (1..=text.len() + 1).zip(seeded(100)) {
            let error = Route { window, ..Route::random(&mut rng) }.run(&[text.as_bytes()], &options).unwrap_err();
            assert!(error.starts_with("Syntax") && error.contains(&format!("byte {at},")), "{text:?} {window} {error}");
        }
    }
}

#[test]
fn a_window_may_end_at_any_byte() {
    let cases = [
        (Options::default(), r#"{"a":"\\"}{"b":"}{\"\\\"{"}12 "x""y"true null{}"#, 8),
        (Options::default(), "[ {\"a\":[1,2]} ,\n{\"a\":\"],[\"} , 3 ]\n[ ]\n[\r\n{}]", 4),
        (Options::default(), "[1,2]\n[[3],{}]  [\n\"é€😀\"\n]", 3),
        (Options::default(), "{} , \r\n\x1E[{},\n{}],\n1,\n\"a\"\x1E2 ,", 6),
        (
            at("d.r"),
            r#"{"x":[{"r":[0,0]},0],"d":{"y":[0,0],"\u0072":[1,[2,2],{"r":[3]}],"z":{"r":0,"s":0}},"r":[0,0]}"#,
            3,
        ),
    ];
    for (options, text, count) in cases {
        let wanted = Route::PLAIN.run(&[text.as_bytes()], &options).unwrap();
        assert_eq!(wanted.records, count, "{text}");
        for (window, mut rng) in (1..=text.len() + 1).zip(seeded(10_000)) {
            let route = Route { window, ..Route::random(&mut rng) };
            assert_eq!(route.run(&[text.as_bytes()], &options).as_ref(), Ok(&wanted), "{route:?} {text}");
        }
    }
}

#[test]
fn arrays_and_envelopes_of_many_sections_give_the_records_of_lines() {
    for (name, mut rng) in ["escapes", "deep", "pretty", "tiny", "unicode"].into_iter().cycle().zip(seeded(10)) {
        let (kind, seed) = (Kind::named(name).unwrap(), rng.u64(..));
        let wanted = Route::PLAIN.run(&[&kind.generate(400_000, seed, Layout::LINES)], &Options::default()).unwrap();
        let array = kind.generate(400_000, seed, Layout::ARRAY);
        let decoyed =
            [br#"{"data":{"x":"#, &array[..], br#","items":"#, &array, br#"},"items":"#, &array, b"}"].concat();
        let enveloped = kind.generate(400_000, seed, Layout::ENVELOPE);
        for (text, options) in [(array, Options::default()), (enveloped, at("data.items")), (decoyed, at("data.items"))]
        {
            let route = Route { window: rng.usize(10_000..150_000), ..Route::random(&mut rng) };
            assert!(route.run(&[&text], &options).unwrap().lines == wanted.lines, "{name} {route:?}");
        }
    }
}

#[test]
fn backslashes_may_fill_whole_sections_and_windows() {
    for mut rng in seeded(40) {
        let mut record = || format!(r#"{{"a":"{}\",{{"}}"#, r"\\".repeat(rng.usize(..40_000)));
        let records = [record(), record(), record()];
        let text = format!("{}[{}]", " ".repeat(rng.usize(..3)), records.join(","));
        let route = Route { window: rng.usize(1000..70_000), ..Route::random(&mut rng) };
        assert!(route.run(&[text.as_bytes()], &Options::default()).unwrap().lines == printed(records), "{route:?}");
    }
}

#[test]
fn a_record_of_many_windows_is_read_whole() {
    let huge = Kind::named("huge").unwrap().generate(9 << 20, 1, Layout::LINES);
    let text = [b"{}\n", &huge[..], b"7"].concat();
    let wanted = Route::PLAIN.run(&[&text], &Options::default()).unwrap();
    assert_eq!(wanted.records, 3);
    for mut rng in seeded(4) {
        let route = Route { window: rng.usize(100_000..1_000_000), ..Route::random(&mut rng) };
        assert!(route.run(&[&text], &Options::default()).unwrap() == wanted, "{route:?}");
    }
}

#[test]
fn the_size_limit_is_for_records_and_not_for_what_holds_them() {
    let rules = Rules { max_record_size: 10, ..Rules::default() };
    let records = vec![r#"{"a":1234}"#; 60_000].join(",");
    let gap = " ".repeat(100_000);
    let texts = [(format!("[{records}]"), vec![]), (format!(r#"{{"r":[{records}]}}"#), vec!["r"])];
    for ((text, path), mut rng) in texts.into_iter().cycle().zip(seeded(6)) {
        let options = Options { rules, records: Records::Path(KeyPath::new(path)), ..Options::default() };
        let route = Route { window: rng.usize(10_000..100_000), ..Route::random(&mut rng) };
        for text in [text.clone(), text.replacen("},{", &format!("}}{gap},{gap}{{"), 1)] {
            assert_eq!(route.run(&[text.as_bytes()], &options).map(|done| done.records), Ok(60_000), "{route:?}");
        }
        let error = route.run(&[text.replace("4}]", "45}]").as_bytes()], &options).unwrap_err();
        assert!(error.starts_with("Limit") && error.contains("`Rules::max_record_size`"), "{error}");
    }
}

#[test]
fn a_record_never_spans_two_inputs() {
    for mut rng in seeded(20) {
        let (route, options) = (Route::random(&mut rng), Options::default());
        assert_eq!(route.run(&[b"1", b"2", b"", b"[3]", b"[{}]"], &options).unwrap().lines, "1\n2\n[3]\n{}\n");
        assert!(route.run(&[b"{\"a\":", b"1}"], &options).unwrap_err().starts_with("Syntax at 1:6"), "{route:?}");
    }
}
