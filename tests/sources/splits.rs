//! Splits give every record once.

use tapemill::source::{ByteSource, Split};
use tapemill::{Error, Options};

use crate::support::{Scratch, assert_fails, gzip, ndjson, ndjson_with, rows};

fn plan(source: &dyn ByteSource, size: u64) -> Vec<Split<'_>> {
    tapemill::splits(source, size, &Options::default()).unwrap()
}

fn joined(splits: &[Split<'_>]) -> String {
    let options = Options { threads: 1, ..Options::default() };
    splits.iter().map(|split| ndjson_with(split, &options).unwrap()).collect()
}

#[test]
fn every_record_comes_once_wherever_the_cuts_fall() {
    let text = "\u{feff}{\"a\":1}\r\n\n\n[1,2]\n\"é\\n\" 5\n  \n{\"b\":\"🎉\"}".as_bytes();
    for size in 1..=text.len() {
        let splits = plan(&text, size as u64);
        assert_eq!(splits.len(), text.len().div_ceil(size));
        assert_eq!(joined(&splits), ndjson(&text).unwrap(), "size {size}");
    }
}

#[test]
fn lines_may_be_longer_than_splits_and_than_the_search_for_their_end() {
    for len in (65_530..65_545).chain([400_000]) {
        let text = format!("1\n2\n\"{}\"\n3\n", "x".repeat(len + 70_000 - 7)).into_bytes();
        assert!(joined(&plan(&text, 70_000)).as_bytes() == text, "length {len}");
    }
}

#[test]
fn compressed_wide_and_pretty_input_stays_whole() {
    let utf16 = "\u{feff}1\n2\n3\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for stored in [gzip(rows(0..9)), utf16, b"[\n{},\n{}\n]".to_vec()] {
        let splits = plan(&stored, 4);
        assert_eq!((splits.len(), joined(&splits)), (1, ndjson(&stored).unwrap()));
    }
}

#[test]
fn a_line_carries_a_split_until_its_file_changes() {
    let (scratch, text) = (Scratch::new(), rows(0..1000));
    let path = scratch.write("[x] é.ndjson", &text);
    let parsed: Vec<Split<'_>> =
        plan(&path, 9000).iter().map(|split| split.to_line().unwrap().parse().unwrap()).collect();
    assert_eq!((parsed.len(), joined(&parsed)), (text.len().div_ceil(9000), text));
    let file = std::fs::File::options().write(true).open(&path).unwrap();
    file.set_modified(std::time::SystemTime::UNIX_EPOCH).unwrap();
    assert_fails(ndjson(&parsed[1]), "has changed");
    assert_fails(plan(b"1\n2\n", 2)[0].to_line(), "memory");
}

#[test]
fn an_error_in_a_split_gives_the_offset_in_the_file() {
    let text = b"{}\n{}\n{}\n{}\n{\"a\":\n1}\n";
    let error = ndjson(&plan(text, 8)[1]).unwrap_err();
    let place = error.data().unwrap();
    assert_eq!((place.input.as_str(), place.line, place.offset), ("<memory> (lines counted from byte 9)", 2, 17));
}

#[test]
fn a_malformed_line_is_a_usage_error() {
    let with = |range| format!(r#"{{"input":"a","size":9,"version":"1"{range}}}"#);
    assert!(with(r#","start":0,"end":9"#).parse::<Split<'_>>().is_ok());
    let ranges = [r#","start":1"#, r#","start":5,"end":4"#, r#","start":0,"end":10"#, r#","start":-1,"end":4"#];
    for line in ranges.map(with).into_iter().chain([String::new(), "[]".to_owned(), with("").repeat(2)]) {
        assert!(matches!(line.parse::<Split<'_>>(), Err(Error::Usage(_))), "{line}");
    }
}
