//! The page index, encoding statistics and the size of row groups.

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use bytes::Bytes;
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder, RowSelection, RowSelector};
use parquet::basic::Encoding;
use parquet::file::metadata::PageIndexPolicy;
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use tapemill::{Format, TableOptions};

use crate::files::metadata;
use crate::support::*;

fn indexed(file: Vec<u8>) -> ParquetRecordBatchReaderBuilder<Bytes> {
    let options = ArrowReaderOptions::new().with_page_index_policy(PageIndexPolicy::Required);
    ParquetRecordBatchReaderBuilder::try_new_with_options(Bytes::from(file), options).unwrap()
}

#[test]
fn an_hour_of_a_sorted_day_lies_in_a_tenth_of_the_pages() {
    const MIDNIGHT: i64 = 1_714_953_600;
    let json = lines(86_400, |n| {
        format!(r#"{{"at":"2024-05-06 {:02}:{:02}:{:02}Z","n":{n}}}{:1400}"#, n / 3600, n / 60 % 60, n % 60, "")
    });
    let reader = indexed(parquet(&json, None).unwrap());
    assert_eq!(reader.metadata().num_row_groups(), 1);
    let index = reader.metadata().page_index_for_row_group(0);
    let Some(ColumnIndexMetaData::INT64(times)) = index.column_index(0) else { panic!("no index of times") };
    let overlaps = |page: usize, hour: i64| {
        let start = (MIDNIGHT + hour * 3600) * 1_000_000;
        *times.max_value(page).unwrap() >= start && *times.min_value(page).unwrap() < start + 3_600_000_000
    };
    let pages = index.offset_index(0).unwrap().page_locations();
    assert!((0..24).all(|hour| (0..pages.len()).filter(|&page| overlaps(page, hour)).count() * 10 <= pages.len()));

    let select = |page: usize| {
        let rows = pages.get(page + 1).map_or(86_400, |next| next.first_row_index) - pages[page].first_row_index;
        if overlaps(page, 13) { RowSelector::select(rows as usize) } else { RowSelector::skip(rows as usize) }
    };
    let selection: RowSelection = (0..pages.len()).map(select).collect();
    let batches = reader.with_row_selection(selection).build().unwrap().map(Result::unwrap);
    let found: Vec<_> = batches.flat_map(|batch| batch["n"].as_primitive::<Int64Type>().values().to_vec()).collect();
    assert!(found.iter().copied().filter(|n| n / 3600 == 13).eq(13 * 3600..14 * 3600));
}

#[test]
fn each_page_has_its_own_bounds_and_place() {
    let json = lines(60_000, |n| {
        let late = if n > 50_000 { format!(r#""{}{n}""#, "z".repeat(70)) } else { "null".to_owned() };
        format!(r#"{{"few":"k{}","late":{late},"mixed":[{n},"x"]}}"#, n / 10_000)
    });
    let table = TableOptions { row_group_size: Some(256 << 10), ..TableOptions::default() };
    let file = convert(&json, Format::Parquet(table), &each_value()).unwrap().0;
    let groups = metadata(&file).row_groups().to_vec();
    assert!(groups.len() > 3 && groups.iter().all(|group| group.total_byte_size() < 384 << 10));
    assert!(groups[0].column(0).page_encoding_stats_mask().unwrap().is_only(Encoding::RLE_DICTIONARY));

    let (reader, mut first_row) = (indexed(file), 0);
    for (at, group) in groups.iter().enumerate() {
        let index = reader.metadata().page_index_for_row_group(at);
        let Some(ColumnIndexMetaData::BYTE_ARRAY(few)) = index.column_index(0) else { panic!("no index of strings") };
        let pages = index.offset_index(0).unwrap().page_locations();
        for (page, place) in pages.iter().enumerate() {
            let end = first_row + pages.get(page + 1).map_or(group.num_rows(), |next| next.first_row_index);
            let [min, max] = [first_row + place.first_row_index, end - 1].map(|n| format!("k{}", n / 10_000));
            assert_eq!((few.min_value(page), few.max_value(page)), (Some(min.as_bytes()), Some(max.as_bytes())));
            assert_eq!(index.column_index(1).unwrap().is_null_page(page), end - 1 <= 50_000);
        }
        // JSON text has no order.
        assert!(group.column(2).column_index_offset().is_none() && group.column(2).offset_index_offset().is_some());
        first_row += group.num_rows();
    }
    assert_rows(&reader.build().unwrap().map(Result::unwrap).collect::<Vec<_>>(), &json);
}
