//! One function for each kind of record.

use super::text::Text;

pub type WriteRecord = fn(&mut Text) -> &mut Text;

pub fn log(t: &mut Text) -> &mut Text {
    t.raw(r#"{"time":"#).time().raw(r#","level":""#).pick(&["info", "debug", "warn", "error"]);
    t.raw(r#"","host":"web-"#).int(1..60).raw(r#"","client":""#).repeat(4..5, ".", |t| t.int(1..255));
    t.raw(r#"","method":""#).pick(&["GET", "POST", "PUT", "DELETE"]);
    t.raw(r#"","path":"/"#).repeat(1..5, "/", Text::word);
    t.raw(r#"","status":"#).pick(&["200", "204", "304", "404", "500"]).raw(r#","bytes":"#).magnitude(22);
    t.raw(r#","seconds":"#).fixed(0..3, 4).raw(r#","request":"#).uuid().raw(r#","user":"#);
    if t.one_in(3) {
        t.raw("null")
    } else {
        t.int(1..5_000_000)
    };
    if t.one_in(10) {
        t.raw(r#","error":""#).words(2..6).raw(r#" \""#).word().raw(r#"\"\n\tat "#).word().raw("\"");
    }
    t.raw(r#","message":""#).words(3..14).raw("\"}")
}

pub fn event(t: &mut Text) -> &mut Text {
    t.raw(r#"{"id":"#).uuid().raw(r#","at":"#).time().raw(r#","actor":{"id":"#).int(1..90_000_000);
    t.raw(r#","login":""#).word().int(0..1000).raw(r#"","verified":"#).bool();
    if !t.one_in(4) {
        t.raw(r#","place":{"city":""#).word().raw(r#"","lat":"#).fixed(-80..80, 5);
        t.raw(r#","lon":"#).fixed(-179..180, 5).raw("}");
    }
    t.raw(r#"},"device":{"os":""#).pick(&["android", "ios", "windows", "linux"]);
    t.raw(r#"","version":""#).repeat(3..4, ".", |t| t.int(0..20)).raw(r#""},"type":"#);
    match t.skewed(4) {
        0 => t.raw(r#""view","payload":{"url":"https://example.com/"#).repeat(1..5, "/", Text::word).raw("\""),
        1 => t.raw(r#""search","payload":{"query":""#).words(1..5).raw(r#"","hits":"#).magnitude(16),
        2 => t.raw(r#""order","payload":{"currency":"EUR","items":["#).repeat(1..6, ",", order_item).raw("]"),
        _ => t.raw(r#""review","payload":{"stars":"#).int(1..6).raw(r#","text":""#).words(5..50).raw("\""),
    };
    t.raw(r#"},"tags":["#).repeat(0..5, ",", |t| t.cell(1)).raw("]}")
}

fn order_item(t: &mut Text) -> &mut Text {
    t.raw(r#"{"sku":""#).hex(10).raw(r#"","count":"#).int(1..9).raw(r#","price":"#).fixed(1..500, 2).raw("}")
}

pub fn prose(t: &mut Text) -> &mut Text {
    t.raw(r#"{"id":"#).magnitude(40).raw(r#","title":""#).words(2..9).raw(r#"","body":""#);
    t.repeat(1..7, r"\n\n", |t| t.repeat(1..7, " ", sentence)).raw("\"}")
}

fn sentence(t: &mut Text) -> &mut Text {
    let quote = if t.one_in(12) { r#"\""# } else { "" };
    t.raw(quote).repeat(1..4, ", ", |t| t.words(3..9)).pick(&[".", ".", "?", "!"]).raw(quote)
}

pub fn numbers(t: &mut Text) -> &mut Text {
    t.raw(r#"{"sensor":"#).int(0..10_000).raw(r#","nanos":"#).int(1 << 60..1 << 61);
    t.raw(r#","counts":["#).repeat(4..20, ",", |t| t.magnitude(34));
    t.raw(r#"],"deltas":["#).repeat(4..12, ",", |t| t.int(-500..500));
    t.raw(r#"],"prices":["#).repeat(4..20, ",", |t| t.fixed(0..2000, 2));
    t.raw(r#"],"track":["#).repeat(2..10, ",", |t| t.raw("[").double(180.0).raw(",").double(90.0).raw("]"));
    t.raw(r#"],"errors":["#).repeat(0..4, ",", |t| t.fixed(1..10, 6).raw("e").int(-40..30)).raw("]}")
}

pub fn unicode(t: &mut Text) -> &mut Text {
    const SCRIPTS: [(&str, WriteRecord); 5] = [
        ("ru", |t| t.repeat(2..10, "", |t| t.char(0x430..0x450))),
        ("zh", |t| t.repeat(4..16, "", |t| t.char(0x4E00..0x9FA0))),
        ("ar", |t| t.repeat(2..8, "", |t| t.char(0x627..0x63B))),
        ("hi", |t| t.repeat(2..8, "", |t| t.char(0x905..0x93A))),
        ("fr", |t| t.word().char(0xE0..0xF0).word()),
    ];
    let (language, word) = SCRIPTS[t.rng.usize(..SCRIPTS.len())];
    t.raw(r#"{"id":"#).magnitude(50).raw(r#","lang":""#).raw(language).raw(r#"","имя":""#).repeat(1..3, " ", word);
    t.raw(r#"","本文":""#).repeat(4..40, " ", word);
    t.raw(r#"","mood":""#).repeat(0..4, "", |t| t.char(0x1F600..0x1F650)).raw("\"}")
}

/// An object with a member for each of `columns`.
fn row<'t>(t: &'t mut Text, columns: &[usize]) -> &'t mut Text {
    for (index, &column) in columns.iter().enumerate() {
        t.raw(if index == 0 { "{\"" } else { ",\"" }).word_of_rank(column + 100).raw("_").exactly(column as i64);
        t.raw("\":").cell(column);
    }
    t.raw("}")
}

pub fn shuffled(t: &mut Text) -> &mut Text {
    let mut columns: [usize; 20] = std::array::from_fn(|column| column);
    t.rng.shuffle(&mut columns);
    row(t, &columns)
}

pub fn columns(t: &mut Text) -> &mut Text {
    let mut columns: Vec<_> = (0..t.rng.usize(10..50)).map(|_| t.rng.usize(..5000)).collect();
    columns.sort_unstable();
    columns.dedup();
    row(t, &columns)
}

pub fn ids(t: &mut Text) -> &mut Text {
    t.raw(r#"{"at":"#).time().raw(r#","sessions":{"#).repeat(1..6, ",", |t| {
        t.uuid().raw(r#":{"user":"#).cell(1).raw(r#","clicks":"#).magnitude(10).raw(r#","open":"#).bool().raw("}")
    });
    t.raw(r#"},"scores":{"#).repeat(1..8, ",", |t| t.raw("\"u").int(0..1 << 40).raw("\":").cell(2)).raw("}}")
}

pub fn deep(t: &mut Text) -> &mut Text {
    let mut closers = vec!["}"];
    t.raw(r#"{"tree":"#);
    for _ in 1..t.rng.usize(20..120) {
        match t.rng.u8(..4) {
            0 => t.raw("["),
            1 => t.raw(r#"{"id":"#).magnitude(16).raw(r#","child":"#),
            _ => t.raw("{\"").pick(&["left", "right", "next"]).raw("\":"),
        };
        closers.push(if t.bytes.ends_with(b"[") { "]" } else { "}" });
    }
    closers.iter().rev().fold(t.cell(1), |t, closer| t.raw(closer))
}

pub fn escapes(t: &mut Text) -> &mut Text {
    t.raw(r#"{"id":"#).magnitude(30).raw(r#","text":""#).repeat(10..120, "", |t| match t.rng.u8(..8) {
        0 => t.raw(r"\ud83d\ude").hex(2),
        1 | 2 => t.raw(r"\u").pick(&["00", "04", "4e", "30"]).hex(2),
        _ => t.pick(&[r#"\""#, r"\\", r"\n", r"\/", r"\t", r"\r", r"\b", r"\f"]),
    });
    t.raw("\"}")
}

pub fn tiny(t: &mut Text) -> &mut Text {
    t.raw(r#"{"n":"#).magnitude(16).raw("}")
}

pub fn huge(t: &mut Text) -> &mut Text {
    event(t.raw(r#"{"name":"export","events":["#));
    while t.bytes.len() < t.size {
        event(t.raw(","));
    }
    t.raw("]}")
}

/// An event has no escapes, so every quote opens or closes a string.
pub fn pretty(t: &mut Text) -> &mut Text {
    let start = t.bytes.len();
    let compact = event(t).bytes.split_off(start);
    let (mut depth, mut in_string) = (0, false);
    for (at, &byte) in compact.iter().enumerate() {
        t.bytes.push(byte);
        in_string ^= byte == b'"';
        let (opens, closes_next) = (matches!(byte, b'{' | b'['), matches!(compact.get(at + 1), Some(b'}' | b']')));
        if !in_string && (opens != closes_next || byte == b',') {
            depth = depth + usize::from(opens) - usize::from(closes_next);
            t.raw("\n").bytes.extend(std::iter::repeat_n(b' ', 2 * depth));
        } else if !in_string && byte == b':' {
            t.raw(" ");
        }
    }
    t
}

/// As Python's `json.dumps` writes by default.
pub fn python(t: &mut Text) -> &mut Text {
    t.raw(r#"{"id": "#).magnitude(30).raw(r#", "text": ""#);
    t.repeat(3..30, " ", |t| t.repeat(2..10, "", |t| t.raw(r"\u04").pick(&["3", "4"]).hex(1)));
    t.raw(r#"", "tokens": ["#).repeat(5..40, ", ", |t| t.cell(1));
    t.raw(r#"], "ids": ["#).repeat(5..40, ", ", |t| t.magnitude(16)).raw("]}")
}

pub fn exponents(t: &mut Text) -> &mut Text {
    t.raw(r#"{"values":["#).repeat(10..50, ",", |t| t.fixed(1..10, 6).raw("e").int(-20..20)).raw("]}")
}

pub fn decimals(t: &mut Text) -> &mut Text {
    t.raw(r#"{"ring":["#);
    t.repeat(4..40, ",", |t| t.raw("[").fixed(-125..-100, 15).raw(",").fixed(30..50, 15).raw("]")).raw("]}")
}

pub fn times(t: &mut Text) -> &mut Text {
    t.raw(r#"{"id":"#).int(0..1_000_000).raw(r#","created":"#).any_time().raw(r#","updated":"#).any_time().raw("}")
}

pub fn labels(t: &mut Text) -> &mut Text {
    for column in 0..12 {
        t.raw(if column == 0 { "{" } else { "," }).raw(r#""resource.attributes.cluster.workload.labels.example.com/"#);
        t.word_of_rank(column + 100).raw("_").exactly(column as i64).raw("\":").cell(column);
    }
    t.raw("}")
}
