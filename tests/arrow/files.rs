//! Row groups, statistics, compression, and bytes that do not depend on threads.

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use bytes::Bytes;
use parquet::basic::ColumnOrder;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use tapemill::arrow::Compression;
use tapemill::sink::Output;
use tapemill::{Error, Format, Options, Rules, TableOptions};

use crate::support::*;

pub fn metadata(file: &[u8]) -> ParquetMetaData {
    ParquetMetaDataReader::new().parse_and_finish(&Bytes::copy_from_slice(file)).unwrap()
}

#[test]
fn row_groups_are_bounded_and_the_same_on_any_threads() {
    let padding = "x".repeat(1000);
    let json = lines(90_000, |n| format!(r#"{{"n":{n},"few":{},"text":"{n}{padding}"}}"#, n % 7));
    let table = TableOptions { compression: Compression::Snappy, ..Default::default() };
    let write =
        |threads| convert(&json, Format::Parquet(table.clone()), &Options { threads, ..each_value() }).unwrap().0;
    let file = write(1);
    assert!(file == write(2) && file == write(5));
    let groups = metadata(&file).row_groups().to_vec();
    assert_eq!(groups.len(), 2);
    assert!((60 << 20..72 << 20).contains(&groups[0].total_byte_size()));
    assert!(groups.iter().all(|group| group.column(1).compressed_size() < group.num_rows()));
    assert_rows(&read_parquet(file), &json);
}

#[test]
fn arrow_files_are_the_same_on_any_threads() {
    let json = lines(400_000, |n| format!(r#"{{"n":{n},"s":["{n}"]}}"#));
    let write =
        |threads| convert(&json, Format::Arrow(Default::default()), &Options { threads, ..each_value() }).unwrap().0;
    assert!(write(1) == write(3));
}

#[test]
fn statistics_bound_the_values() {
    let (low, high) = ("a".repeat(63) + "éa", "z".repeat(63) + "éz");
    let json = format!(
        r#"{{"i":-5,"u":18446744073709551615,"f":-1.5,"d":-0.10000000000000000001,"s":"{low}","j":1,"l":[true,null]}}
           {{"i":3,"u":1,"f":-0.0,"d":2,"s":"{high}","j":"1","l":[]}} {{"i":3}} {{"i":3}}"#
    );
    let metadata = metadata(&parquet(&json, None).unwrap());
    let found = metadata.row_group(0).columns().iter().map(|column| {
        let statistics = column.statistics().unwrap();
        let range = statistics.min_bytes_opt().zip(statistics.max_bytes_opt());
        (range.map(|(min, max)| (min.to_vec(), max.to_vec())), statistics.null_count_opt().unwrap())
    });
    let range = |min: &[u8], max: &[u8]| Some((min.to_vec(), max.to_vec()));
    let wanted = [
        (range(&(-5i64).to_le_bytes(), &3i64.to_le_bytes()), 0),
        (range(&1u64.to_le_bytes(), &u64::MAX.to_le_bytes()), 2),
        (range(&(-1.5f64).to_le_bytes(), &0.0f64.to_le_bytes()), 2),
        (range(&(-10i128.pow(19) - 1).to_be_bytes(), &(2 * 10i128.pow(20)).to_be_bytes()), 2),
        (range(&[b'a'; 63], ("z".repeat(62) + "{").as_bytes()), 2),
        (None, 2),
        (range(&[1], &[1]), 4),
    ];
    assert_eq!(found.collect::<Vec<_>>(), wanted);
    let orders = metadata.file_metadata().column_orders().unwrap();
    assert!(orders.len() == 7 && orders.iter().all(|order| matches!(order, ColumnOrder::TYPE_DEFINED_ORDER(_))));
}

#[test]
fn the_bounds_of_strings_hold_whatever_they_start_with() {
    for seed in 0..300 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let start = "a".repeat(rng.usize(..10));
        let mut word = |_| start.chars().chain((0..rng.u8(..6)).map(|_| ['\0', 'a', 'é'][rng.usize(..3)])).collect();
        let words: Vec<String> = (0..20).map(&mut word).collect();
        let json = lines(words.len(), |n| serde_json::to_string(&words[n]).unwrap());
        let metadata = metadata(&parquet(&json, None).unwrap());
        let statistics = metadata.row_group(0).column(0).statistics().unwrap();
        let bytes = words.iter().map(String::as_bytes);
        assert_eq!((statistics.min_bytes_opt(), statistics.max_bytes_opt()), (bytes.clone().min(), bytes.max()));
    }
}

#[test]
fn nan_and_infinity_are_kept_and_give_no_range() {
    let options = Options { rules: Rules { allow_nan: true, ..Rules::default() }, ..each_value() };
    let (file, _) = convert("1 NaN -Infinity", Format::Parquet(Default::default()), &options).unwrap();
    assert_eq!(metadata(&file).row_group(0).column(0).statistics().unwrap().min_bytes_opt(), None);
    let batches = read_parquet(file);
    assert_eq!(format!("{:?}", &batches[0].column(0).as_primitive::<Float64Type>().values()[..]), "[1.0, NaN, -inf]");
}

#[test]
fn each_codec_can_be_read_but_arrow_has_no_snappy() {
    let json = lines(1000, |n| format!(r#"{{"s":"line {n}"}}"#));
    for compression in [Compression::Zstd, Compression::Snappy, Compression::None] {
        let table = TableOptions { compression, ..Default::default() };
        assert_rows(&read_parquet(convert(&json, Format::Parquet(table.clone()), &each_value()).unwrap().0), &json);
        match convert(&json, Format::Arrow(table), &each_value()) {
            Ok((file, _)) if compression != Compression::Snappy => assert_rows(&read_arrow(file), &json),
            result => assert!(compression == Compression::Snappy && matches!(result, Err(Error::Usage(_)))),
        }
    }
}

#[test]
fn integers_of_every_spread_survive_delta_encoding() {
    let rng = &mut fastrand::Rng::with_seed(2);
    for (count, shift) in
        [2, 33, 129, 130, 1000].into_iter().flat_map(|count| (0..64).step_by(3).map(move |shift| (count, shift)))
    {
        let json = lines(count, |n| {
            let spike = if n == 70 { rng.i64(..) >> shift } else { n as i64 };
            let wraps = (i64::MAX as u64 - 50) + n as u64;
            format!(r#"{{"any":{},"spike":{spike},"wraps":{wraps}}}"#, rng.i64(..) >> shift)
        });
        let file = parquet(&json, None).unwrap();
        assert!(count < 1000 || metadata(&file).row_group(0).column(2).uncompressed_size() < 200);
        assert_rows(&read_parquet(file), &json);
    }
}

#[test]
fn each_part_is_a_complete_file() {
    let json = lines(300_000, |n| format!(r#"{{"n":{n},"s":"{:032x}"}}"#, n * 2_654_435_761));
    let table = TableOptions::default();
    let formats: [(_, fn(_) -> _); 2] =
        [(Format::Parquet(table.clone()), read_parquet), (Format::Arrow(table), read_arrow)];
    for (format, read) in formats {
        let folder = tempfile::tempdir().unwrap();
        let output = Output::parts(folder.path(), 64 << 10, "table", &Default::default()).unwrap();
        tapemill::convert(&json.clone().into_bytes(), output, &format, &each_value()).unwrap();
        let part = |n| std::fs::read(folder.path().join(format!("part-{n:05}.table"))).ok();
        let parts: Vec<Vec<_>> = (0..).map_while(part).map(read).collect();
        assert!(parts.len() > 2 && parts.iter().all(|batches| !batches.is_empty()));
        assert_rows(&parts.concat(), &json);
    }
}

#[test]
fn a_footer_lists_any_number_of_row_groups() {
    // A part's size also bounds its row groups, before compression. Thrift spells lists of 15 and more another way.
    let line = format!("{{\"f\":0.5,\"s\":\"{}\"}}\n", "x".repeat(1 << 16));
    let mut counts = Vec::new();
    for rows in [14 * 64 - 32, 15 * 64 - 32, 16 * 64 - 32] {
        let folder = tempfile::tempdir().unwrap();
        let output = Output::parts(folder.path(), 64 << 10, "table", &Default::default()).unwrap();
        let format = Format::Parquet(Default::default());
        tapemill::convert(&line.repeat(rows).into_bytes(), output, &format, &each_value()).unwrap();
        let file = std::fs::read(folder.path().join("part-00000.table")).unwrap();
        let metadata = metadata(&file);
        assert_eq!(metadata.file_metadata().num_rows(), rows as i64);
        assert_eq!(read_parquet(file).iter().map(|batch| batch.num_rows()).sum::<usize>(), rows);
        counts.push(metadata.num_row_groups());
    }
    assert_eq!(counts, [14, 15, 16]);
}
