//! `schema --summary`.

use tapemill::Options;

use crate::run;

const RECORDS: &str = r#"{"id":9007199254740993,"at":"2024-05-06T10:00:00.5Z","user":{"name":"","vip":true},"tags":[{"k":"a"},{},null],"x":[1,{"y":2}]}
{"id":9007199254740992,"at":"2024-05-06T10:00:00Z","user":{"name":"Zo\u00eb","vip":false},"tags":[],"x":"s"}
{"id":-4,"at":null,"user":null}
{"id":7,"user":{"vip":false},"tags":[{"k":"bb"}]}
"#;

/// The lines, with `|` between cells.
fn cells(table: &str) -> Vec<String> {
    let row = |line: &str| {
        let cells: Vec<_> = line.split("  ").map(str::trim).filter(|cell| !cell.is_empty()).collect();
        line[..line.len() - line.trim_start().len()].to_owned() + &cells.join("|")
    };
    table.lines().map(row).collect()
}

#[test]
fn each_path_has_its_share_range_and_example() {
    let expected = [
        "4 records",
        "",
        "path|type|filled|range|example",
        "id|int64|100%|-4 to 9007199254740993|9007199254740993",
        r#"at|timestamp(us, UTC)|50%|2024-05-06T10:00:00Z to 2024-05-06T10:00:00.5Z|"2024-05-06T10:00:00.5Z""#,
        "user|struct|75%",
        r#"  name|string|50%|0 to 3 characters|"Zo\u00eb""#,
        "  vip|bool|75%|33% true|true",
        "tags|list|75%|0 to 3 items",
        "  ?|struct|75%",
        r#"    k|string|50%|1 to 2 characters|"a""#,
        r#"x|json|50%|mixed kinds: string, list|[1,{"y":2}]"#,
    ];
    assert_eq!(cells(&run(RECORDS, "schema --summary").1), expected);
    assert_eq!(run("", "schema --summary").1, "0 records\n");
    assert_eq!(cells(&run("1 null", "schema --summary").1)[3], "value|int64|50%|1|1");
}

#[test]
fn depth_folds_the_rest() {
    let folded = cells(&run(RECORDS, "schema --depth 1").1);
    assert_eq!(folded[5..7], ["user|struct|75%|(2 paths inside)", "tags|list|75%|0 to 3 items|(2 paths inside)"]);
    assert_eq!(folded.len(), 8);
    for arguments in ["schema --depth 0", "schema --depth 1 --json", "schema --summary --json"] {
        assert_eq!(run(RECORDS, arguments).0, 2, "{arguments}");
    }
}

#[test]
fn windows_and_threads_do_not_show() {
    let padding = "x".repeat(400);
    let record = |n: u32| {
        format!("{{\"m\":{{\"k{n}\":{n}}},\"s\":\"{n}{padding}\",\"r\":{}}}\n", if n == 29_000 { "1" } else { "null" })
    };
    let json: Vec<u8> = (0..30_000).map(record).collect::<String>().into();
    let summarize = |threads| tapemill::summarize(&json, &Options { threads, ..Options::default() }).unwrap().0;
    let (summary, example) = (summarize(1), format!("s|string|100%|401 to 405 characters|\"0{}…", &padding[..38]));
    assert_eq!(summary.to_string(), summarize(3).to_string());
    let rows = cells(&summary.to_string());
    assert_eq!(rows[0], "30,000 records");
    assert_eq!(rows[3..], ["m|map|100%|1 key", "  ?|int64|100%|0 to 29999|0", &example, "r|int64|<1%|1|1"]);
    assert!(!summary.schema().to_json().contains("xxx"));
}

#[test]
fn keys_and_values_stay_text() {
    let (_, table, warnings) =
        run("{\"\\u001b[2J\\n\u{9b}\":\"{\\\"\\u001b\u{7f}\u{9b}\u{202e}\\n\\\":1}\"}", "schema --summary");
    assert!(table.lines().count() == 4 && warnings.lines().count() == 1, "{table}{warnings}");
    assert!(warnings.contains("the hint `parse`"), "{warnings}");
    assert!([table, warnings].concat().chars().all(|c| c == '\n' || c == ' ' || c.is_ascii_graphic() || c == '…'));
}
