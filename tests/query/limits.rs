//! `--limit` gives the same on any number of threads, stops reading, and does not mind what comes after.

use std::io::{self, Read};

use tapemill::ion::{IonOptions, SimpleWriter};
use tapemill::source::Reader;
use tapemill::{Options, Records, Recover, Splitter};

use crate::{convert, events, picking, store, try_convert};

#[test]
fn threads_change_nothing_wherever_the_limit_falls() {
    let json = events(3000) + "{oops";
    let mut file = store(&events(3000), 1024);
    file.pop();
    for (input, limit) in [json.as_bytes(), &file].into_iter().flat_map(|input| [0, 1, 700, 2000].map(|n| (input, n))) {
        let run = |threads| {
            let (output, ion) = (SimpleWriter::new(Vec::new()), IonOptions { align: 1024, ..IonOptions::default() });
            let options = Options { threads, limit: Some(limit), ..picking(&["n >= 500", "a.tags.? = true"], "n,x") };
            let report = Splitter { window_size: Some(5000), ion, options, output: &output }.split(&input).unwrap();
            (output.into_inner(), report)
        };
        let (chunks, report) = run(1);
        let numbers = ion_rs::Element::read_all(&chunks[..]).unwrap();
        let numbers = numbers.iter().map(|record| record.as_struct().unwrap().get("n").unwrap().as_i64().unwrap());
        assert!(numbers.eq(500..500 + limit as i64) && report.records == limit);
        assert!((2..8).all(|threads| run(threads) == (chunks.clone(), report.clone())), "limit {limit}");
    }
}

/// An input without end.
struct Endless(usize);

impl Read for Endless {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        buffer.iter_mut().zip(self.0..).for_each(|(byte, at)| *byte = b"{\"a\":1}\n"[at % 8]);
        self.0 += buffer.len();
        Ok(buffer.len())
    }
}

#[test]
fn reading_stops() {
    let options = Options { limit: Some(2), threads: 3, ..Options::default() };
    assert_eq!(try_convert(&Reader::new("endless", Endless(0)), &options).unwrap().0, "{\"a\":1}\n{\"a\":1}\n");
}

#[test]
fn only_faults_before_the_last_record_count() {
    let limited = |limit| Options { limit: Some(limit), ..Options::default() };
    let json = "{\"n\":1}\n{\"n\":2}\n{oops\n{\"n\":3}\n{oops\n{\"n\":4}\n";
    assert_eq!(convert(json, &limited(2)).1.records, 2);
    assert_eq!(try_convert(&json.as_bytes(), &limited(3)).unwrap_err().data().unwrap().line, 3);
    let report = convert(json, &Options { recover: Some(Recover::default()), ..limited(3) }).1;
    assert_eq!((report.records, report.rejected), (3, 1));

    let (clash, flatten) = (r#"{"n":1} {"a.b":1,"a":{"b":2}} {"n":2}"#, Some(Default::default()));
    assert_eq!(convert(clash, &Options { flatten: flatten.clone(), ..limited(1) }).0, "{\"n\":1}\n");
    assert!(try_convert(&clash.as_bytes(), &Options { flatten, ..limited(2) }).is_err());
}

#[test]
fn the_search_for_records_is_not_limited() {
    let json = r#"{"first": [1, 2], "data": [{"n": 1}, {"n": 2}]}"#;
    assert_eq!(
        convert(json, &Options { records: Records::Auto, limit: Some(1), ..Options::default() }).0,
        "{\"n\":1}\n"
    );
}
