//! Output bytes depend on the input and the options that shape it, and on nothing else.

use tapemill::ion::{Dialect, IonOptions};
use tapemill::{Backend, Format, Options, Verify};

use crate::awkward::{Json, document_stream, pick, seeded};
use crate::backends;
use crate::generator::{KINDS, Kind, Layout};
use crate::run::{Route, aligned, convert};

#[test]
fn ion_is_the_same_on_every_route_with_the_same_windows() {
    for (kind, mut rng) in KINDS.into_iter().cycle().zip(seeded(2 * KINDS.len() as u64)) {
        let layout = pick(&mut rng, &[Layout::LINES, Layout::ARRAY]);
        let text = kind.generate(300_000, rng.u64(..), layout);
        let mut ion = aligned(pick(&mut rng, &[4096, 10_000, 1 << 16, 1 << 20]));
        if !["deep", "huge", "columns"].contains(&kind.name) && ion.align > 10_000 && rng.bool() {
            ion.dialect = Dialect::Sneller;
        }
        let window = rng.usize(2000..80_000);
        let bytes = |route| Route { window, ..route }.split(&[&text], ion, &Options::default()).unwrap().0;
        let wanted = bytes(Route::PLAIN);
        for backend in backends() {
            let route = Route { backend, window, ..Route::random(&mut rng) };
            assert!(bytes(route) == wanted, "{} {ion:?} {route:?}", kind.name);
        }
    }
}

#[test]
fn ion_of_awkward_records_in_many_inputs_is_the_same_on_every_route() {
    for mut rng in seeded(150) {
        let input = |_| {
            let count = rng.usize(..60);
            let records = Json::family(&mut rng, count);
            document_stream(&mut rng, &records)
        };
        let texts: Vec<_> = (0..5).map(input).collect();
        let inputs: Vec<_> = texts.iter().map(String::as_bytes).collect();
        let route = Route { window: rng.usize(100..20_000), ..Route::random(&mut rng) };
        let [found, wanted] = [route, Route { window: route.window, ..Route::PLAIN }]
            .map(|route| route.split(&inputs, aligned(2048), &Options::default()).unwrap().0);
        assert!(found == wanted, "{route:?}");
    }
}

#[test]
fn files_pipes_and_memory_give_the_same_bytes_with_the_usual_windows() {
    let text =
        ["logs", "ids", "prose"].map(|name| Kind::named(name).unwrap().generate(3 << 20, 3, Layout::LINES)).concat();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, &text).unwrap();
    let compressed = IonOptions { zstd: true, ..IonOptions::default() };
    for format in [Format::default(), Format::Ion(compressed), Format::Ndjson { zstd: false }] {
        let wanted = convert(&text, &format, &Route::PLAIN.options(&Options::default()));
        let route = Route { backend: Backend::Auto, threads: 3, verify: Verify::Sample, is_piped: true, window: 0 };
        assert!(convert(&route.source(&[&text]), &format, &route.options(&Options::default())) == wanted, "{format:?}");
        assert!(convert(&file.path(), &format, &Options::default()) == wanted, "{format:?}");
        assert!(matches!(format, Format::Ion(_)) || wanted == text, "NDJSON keeps the text of compact input");
    }
}

#[test]
fn the_report_says_how_much_was_verified() {
    let text = Kind::named("logs").unwrap().generate(9 << 20, 1, Layout::LINES);
    let [off, sample, full] = [Verify::Off, Verify::Sample, Verify::Full]
        .map(|verify| tapemill::validate(&text, &Options { verify, ..Options::default() }).unwrap());
    let len = text.len() as u64;
    assert_eq!((off.bytes_in, off.verified_bytes, full.verified_bytes), (len, 0, len));
    assert!((1..len / 100).contains(&sample.verified_bytes), "{}", sample.verified_bytes);
}

#[test]
fn ndjson_is_compact_wherever_the_first_space_stands() {
    let record = r#"{"a b":[1,{},[]],"c":{"d":" "}}"#;
    let between_tokens = [1, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 20, 21, 22, 25, 26, 29, 30];
    let line = format!("{record}\n");
    for (backend, at) in backends().into_iter().flat_map(|backend| between_tokens.map(|at| (backend, at))) {
        let text = format!("{}{} {}\n{line}", line.repeat(3), &record[..at], &record[at..]);
        let options = Options { backend, verify: Verify::Off, ..Options::default() };
        let lines = convert(&text.as_bytes(), &Format::Ndjson { zstd: false }, &options);
        assert_eq!(String::from_utf8(lines).unwrap(), line.repeat(5), "{backend}, a space at {at}");
    }
}
