//! No value changes on the way through a table.

use tapemill::RecordBatches;

use crate::generate;
use crate::support::*;

#[test]
fn arbitrary_json_comes_back_unchanged() {
    for seed in 0..400 {
        println!("seed {seed}");
        assert_round_trip(&generate::records(seed, 80).join("\n"));
    }
}

#[test]
fn columns_that_change_between_windows_come_back_unchanged() {
    let rng = &mut fastrand::Rng::with_seed(1);
    let json = lines(130_000, |n| {
        let (early, late) = (n.min(50_000), n.max(70_000));
        let sparse = if n > 100_000 { r#","late":[{"x":[null,true]},{}]"# } else { "" };
        let (run, pick) = (n / 300, rng.u16(..30_000));
        format!(
            r#"{{"id":{n},"early":"e{early}","later":{late}.5,"run":{run},"pick":{pick},"m":{{"k{run}{}":{n}}}{sparse}}}"#,
            n % 2
        )
    });
    assert!(json.len() > 10 << 20 && infer(&json).to_string().contains("m: map"));
    assert_round_trip(&json);
}

#[test]
fn sparse_columns_are_cut_into_batches_of_bounded_size() {
    let json = lines(6000, |n| format!(r#"{{"c{}":{{"n":{n},"s":"v{n}","l":[[{n}],[]]}}}}"#, n * 7 % 600));
    assert_rows(&read_parquet(parquet(&json, None).unwrap()), &json);
    let batches = RecordBatches::new(json.clone().into_bytes(), None, each_value()).unwrap();
    let batches: Vec<_> = batches.map(Result::unwrap).collect();
    assert!(batches.len() > 1 && batches.iter().all(|batch| batch.get_array_memory_size() < 48 << 20));
    assert_rows(&batches, &json);
}

#[test]
fn the_deepest_columns_can_be_read() {
    let ids: String = (0..513).map(|n| format!(r#""k{n}":null,"#)).collect();
    for (open, close) in [(r#"{"a":"#, "}"), ("[", "]"), (&format!(r#"{{{ids}"a":"#), "}")] {
        assert_round_trip(&format!("{}1{}", open.repeat(40), close.repeat(40)));
    }
}

#[test]
fn repeated_keys_keep_the_last_value_and_are_counted() {
    let json = r#"{"a":"x","b":{"c":1,"\u0063":2},"a":1} {"a":2,"a":null,"b":{"gone":1,"gone":2},"b":{"c":3}}"#;
    assert_eq!(infer(json).to_string(), "a: int64\nb: struct\n  c: int64\n");
    let (file, report) = convert(json, tapemill::Format::Parquet(Default::default()), &each_value()).unwrap();
    assert_rows(&read_parquet(file), json);
    assert_eq!(report.warnings, ["repeated keys, of which the last value was kept: 4"]);
}

#[test]
fn the_reader_ends_with_a_report_or_an_error() {
    let json = lines(900_000, |n| format!(r#"{{"n":{n}}}"#));
    let read =
        |json: &str| RecordBatches::new(json.as_bytes().to_vec(), Some(infer(r#"{"n":1}"#)), each_value()).unwrap();
    let mut whole = read(&json);
    assert_rows(&whole.by_ref().map(Result::unwrap).collect::<Vec<_>>(), &json);
    assert_eq!(whole.report().map(|report| report.records), Some(900_000));

    let mut broken = read(&(json + "{\"n\":true}\n"));
    assert!(broken.next().unwrap().is_ok());
    let error = broken.by_ref().find_map(Result::err).unwrap().to_string();
    assert!(error.contains(":900001:6: "), "{error}");
    assert!(broken.next().is_none() && broken.report().is_none());
    assert!(matches!(RecordBatches::new(b"{".to_vec(), None, each_value()), Err(tapemill::Error::Syntax(_))));
}

#[test]
fn full_verification_reads_back_every_page_and_changes_no_byte() {
    let options = tapemill::Options { verify: tapemill::Verify::Full, ..each_value() };
    for seed in 400..500 {
        let json = generate::records(seed, 300).join("\n");
        let verified = |format| convert(&json, format, &options).unwrap().0;
        assert!(verified(tapemill::Format::Parquet(Default::default())) == parquet(&json, None).unwrap());
        assert!(verified(tapemill::Format::Arrow(Default::default())) == arrow(&json, None).unwrap());
    }
}
