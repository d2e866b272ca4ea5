//! The tape against serde_json, and the Ion against ion-rs.

#[allow(dead_code, reason = "shared with other tests")]
#[path = "../../corpus/generator/awkward.rs"]
mod awkward;
#[allow(dead_code, reason = "shared with examples and benchmarks")]
#[path = "../../corpus/generator/mod.rs"]
mod generator;

use awkward::{Json, assert_agree, damage, document_stream, pick, seeded};
use generator::{KINDS, Layout};
use ion_rs::{Element, IonData, Sequence, Struct};
use serde_json::Value as Serde;
use tapemill::ion::{self, IonOptions};
use tapemill::sink::Output;
use tapemill::source::ByteSource;
use tapemill::{Format, Item, Options, Records, Tape, Value, Verify};

fn as_serde(value: Value<'_>) -> Serde {
    match value.item() {
        Item::Null => Serde::Null,
        Item::Bool(bool) => bool.into(),
        Item::String(text) => text.into(),
        Item::List(items) => items.map(as_serde).collect(),
        Item::Object(members) => members.map(|member| (member.key().unwrap(), as_serde(member))).collect(),
        _ => serde_json::from_str(value.number_text().unwrap()).unwrap(),
    }
}

#[test]
fn serde_json_gives_the_same_verdict_and_values() {
    let single = Options { records: Records::Single, ..Options::default() };
    for mut rng in seeded(20_000) {
        let value = Json::any(&mut rng, 3);
        let mut text = document_stream(&mut rng, &[value]).into_bytes();
        (0..rng.u8(..3)).for_each(|_| damage(&mut rng, &mut text));
        assert_agree("serde_json", &text, |text| {
            let ours = tapemill::validate(&text, &single)
                .ok()
                .and_then(|_| Tape::parse(text).unwrap().values().next().map(as_serde));
            [ours, serde_json::from_slice(text).ok()]
        });
    }
}

/// The Ion that a value must become. ion-rs's text reader decides what is a real time, and reads the numbers.
fn as_ion(value: Value<'_>) -> Element {
    let read = |text: &str| Element::read_one(text).unwrap();
    match value.item() {
        Item::Null | Item::Bool(_) | Item::Int(_) | Item::BigInt(_) => read(&value.to_string()),
        Item::Float(_) => value.number_text().unwrap().parse::<f64>().unwrap().into(),
        Item::Decimal(text) => read(&text.replace(['e', 'E'], "d")),
        Item::String(text) => as_time(text).unwrap_or_else(|| Element::string(text)),
        Item::List(items) => ion_rs::List::from(items.map(as_ion).collect::<Sequence>()).into(),
        Item::Object(members) => {
            members.map(|member| (member.key().unwrap(), as_ion(member))).collect::<Struct>().into()
        }
    }
}

fn as_time(text: &str) -> Option<Element> {
    let fraction = text.get(19..)?.split(['Z', '+', '-']).next()?;
    let has_the_form = text.as_bytes()[10] == b'T' && text.as_bytes()[16] == b':' && fraction.len() <= 10;
    let time = Some(text).filter(|_| has_the_form).and_then(|text| Element::read_one(text).ok())?;
    // Binary Ion stores a time in UTC, where it must be in the years 1 to 9999 too.
    let local = time.as_timestamp()?;
    let utc_minute = (local.hour() * 60 + local.minute()) as i32 - local.offset().unwrap_or(0);
    let is_out_of_range =
        text.starts_with("0001-01-01") && utc_minute < 0 || text.starts_with("9999-12-31") && utc_minute >= 1440;
    (!is_out_of_range).then_some(time)
}

/// Ion's equivalence ignores the order of fields.
fn keys_in_order(element: &Element) -> Vec<&str> {
    let fields = element.as_struct().into_iter().flat_map(Struct::fields);
    let named = fields.flat_map(|(name, value)| [vec![name.text().unwrap()], keys_in_order(value)].concat());
    named.chain(element.as_list().into_iter().flatten().flat_map(keys_in_order)).collect()
}

fn check_ion(text: &[u8], align: usize) {
    let options = Options { records: Records::None, verify: Verify::Full, ..Options::default() };
    let (format, mut file) = (Format::Ion(IonOptions { align, ..IonOptions::default() }), Vec::new());
    tapemill::convert(&text, Output::writer(&mut file), &format, &options).unwrap();
    let whole = Element::read_all(&file).unwrap();
    let mut by_chunk = Vec::new();
    for chunk in ion::inspect(&file.validate().unwrap().inputs[0]).unwrap().map(Result::unwrap) {
        by_chunk.extend(Element::read_all(&file[chunk.offset as usize..][..chunk.len as usize]).unwrap());
    }
    let tape = Tape::parse(text).unwrap();
    assert_eq!([whole.len(), by_chunk.len()], [tape.values().count(); 2]);
    for ((record, found), alone) in tape.values().zip(whole.iter()).zip(&by_chunk) {
        let wanted = as_ion(record);
        assert!(
            IonData::eq(found, &wanted) && IonData::eq(alone, &wanted),
            "{record}\nbecame {found}\n   not {wanted}"
        );
        assert_eq!(keys_in_order(found), keys_in_order(&wanted));
    }
}

#[test]
fn ion_rs_reads_awkward_values_back_from_the_file_and_from_each_chunk_alone() {
    for mut rng in seeded(400) {
        let mut values = Json::family(&mut rng, 30);
        values.extend((0..30).map(|_| Json::any(&mut rng, 3)));
        check_ion(document_stream(&mut rng, &values).as_bytes(), pick(&mut rng, &[1024, 5000, 1 << 20]));
    }
}

#[test]
fn ion_rs_reads_every_corpus_back() {
    for kind in KINDS {
        check_ion(&kind.generate(100_000, 11, Layout::LINES), 16 << 10);
    }
}

#[test]
fn ion_rs_reads_containers_whose_headers_change_size() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut len = || pick(&mut rng, &[0_usize, 14, 128, 16_384]).saturating_sub(rng.usize(..12));
    let mut record = |_| format!(r#"{{"a":{{"b":["{}"],"c":"{}"}}}}"#, "x".repeat(len()), "y".repeat(len()));
    let text: String = (0..1000).map(&mut record).collect();
    check_ion((text + &format!(r#"[["{}"]] [[1]]"#, "z".repeat(1 << 21))).as_bytes(), 1 << 20);
}

#[test]
fn ion_rs_reads_records_with_many_thousands_of_keys() {
    let members: Vec<_> = (0..70_000).map(|n| format!(r#""k{n}":{n}"#)).collect();
    let text = format!(r#"{{"k1":0}} [{{{}}}] {{"k1":{{"k2":1}}}}"#, members.join("},{"));
    check_ion(text.as_bytes(), 1 << 16);
}
