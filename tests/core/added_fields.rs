//! `--members`, `?` and the fields that are added to records, where they fail or have nothing to take.

use tapemill::sink::Output;
use tapemill::source::{ByteSource, Positioned};
use tapemill::{AddedField, Error, Format, Options, Records, Rules};

use crate::awkward::seeded;
use crate::run::{Route, convert, recovering};

fn with_parents(records: &str, parents: &[&str]) -> Options {
    let added_fields = parents.iter().map(|path| AddedField::Parent(path.parse().unwrap())).collect();
    Options { records: Records::Arrays(records.parse().unwrap()), added_fields, ..Options::default() }
}

fn members(path: &str, key_name: &str) -> Options {
    Options {
        records: Records::Members { path: path.parse().unwrap(), key_name: key_name.into() },
        ..Options::default()
    }
}

/// The lines or the error, which must be the same on every route.
#[track_caller]
fn run(text: &str, options: &Options) -> Result<String, String> {
    let done = Route::PLAIN.run(&[text.as_bytes()], options);
    for mut rng in seeded(10) {
        let route = Route::random(&mut rng);
        assert_eq!(route.run(&[text.as_bytes()], options), done, "{route:?}");
    }
    done.map(|done| done.lines)
}

#[track_caller]
fn assert_fails(text: &str, options: &Options, words: &[&str]) {
    let error = run(text, options).unwrap_err();
    assert!(words.iter().all(|word| error.contains(word)), "{error}");
}

fn lines(source: &dyn ByteSource, options: &Options) -> String {
    String::from_utf8(convert(source, &Format::Ndjson { zstd: false }, options)).unwrap()
}

#[test]
fn a_name_that_is_taken_is_a_data_error() {
    let text = "{\"a\":{\"n\":{\"key\":1}},\n\"b\":{\"n\":1,\"\\u006bey\":[2]},\"c\":3}";
    assert_fails(text, &members(".", "key"), &["Unfit at 2:1", "`key`", "`key_name`"]);
    assert_fails(text, &members(".", "value"), &["Unfit at 2:28", "`value`"]);
    let kept = run(text, &Options { records: members(".", "key").records, ..recovering(None) });
    assert_eq!(kept.unwrap(), "{\"key\":\"a\",\"n\":{\"key\":1}}\n{\"key\":\"c\",\"value\":3}\n");
    assert_fails(r#"{"r":[{},{"id":1}],"id":2}"#, &with_parents("r", &["id"]), &["Unfit at 1:10", "`id`"]);
    assert_eq!(run(r#"{"r":[{"id":1},2]}"#, &with_parents("r", &["id"])).unwrap(), "{\"id\":1}\n2\n");
    assert_fails(
        r#"{"r":[{}],"id":1,"m":{"id":2}}"#,
        &with_parents("r", &["id", "m.id"]),
        &["Unfit", "two of", "`id`"],
    );
    assert_fails(r#"{"r":[1],"id":2}"#, &with_parents("r", &["id"]), &["Unfit at 1:7", "not an object"]);
}

#[test]
fn a_wildcard_passes_over_what_is_absent_but_not_over_what_may_be_a_record() {
    let options = with_parents("h.?.s", &[]);
    assert_eq!(run(r#"{"h":[{},1,{"s":null},{"s":[2]}]} {"h":[]}"#, &options).unwrap(), "2\n");
    assert_fails(r#"{"h":[{"s":[1]},{"s":{"v":2}}]}"#, &options, &["Unfit at 1:22", "`h.?.s`"]);
    assert_fails(r#"{"h":[{"S":[1]}]}"#, &options, &["Unfit at 1:17", "no array"]);
    assert_eq!(run(r#"{"a":[1],"n":"x","b":[2]}"#, &with_parents("?", &[])).unwrap(), "1\n2\n");
    assert_fails(r#"{"a":[]}"#, &members("a", "key"), &["no object", "`Records::Members`"]);
}

#[test]
fn a_parent_must_be_beside_the_records() {
    let default = Options { records: Records::Default, ..with_parents(".", &["id"]) };
    let cases = [("a.r", "a"), ("a.r", "a.r"), ("r", "r.?.id"), ("r", "m.?.id"), ("a.?.r", "a.?"), (".", "id")];
    for options in cases.map(|(records, parent)| with_parents(records, &[parent])).into_iter().chain([default]) {
        assert!(matches!(tapemill::validate(b"{}", &options), Err(Error::Usage(_))), "{:?}", options.added_fields);
    }
    assert_eq!(run(r#"{"a":[{}],"n":1}"#, &with_parents("?", &["n"])).unwrap(), "{\"n\":1}\n");
    assert_fails(r#"{"a":[{}],"n":[{}]}"#, &with_parents("?", &["n"]), &["Unfit at 1:15", "among the records"]);
    let auto = Options { records: Records::Auto, ..with_parents(".", &["n", "typo"]) };
    let done = Route::PLAIN.run(&[br#"{"a":[{}],"n":1}"#], &auto).unwrap();
    assert_eq!(
        (done.lines.as_str(), done.warnings[0].as_str()),
        ("{\"n\":1}\n", "`AddedField::Parent(typo)` matched nothing; the nearest path is `n`")
    );
}

#[test]
fn a_parent_is_within_the_size_limit() {
    let options = Options { rules: Rules { max_record_size: 20, ..Rules::default() }, ..with_parents("r", &["m"]) };
    let error =
        Route::PLAIN.run(&[format!(r#"{{"r":[],"m":[{}1]}}"#, "1,".repeat(20)).as_bytes()], &options).unwrap_err();
    assert!(error.starts_with("Limit") && error.contains("`AddedField::Parent(m)`"), "{error}");
}

#[test]
fn recovery_copies_only_parents_that_were_read_whole() {
    let options = |ndjson| Options { recover: recovering(None).recover, ndjson, ..with_parents("r", &["p"]) };
    for (rest, wanted) in [("12", "{}\n"), ("12,", "{\"p\":12}\n"), ("[1,2", "{}\n"), ("[1,2]?", "{\"p\":[1,2]}\n")] {
        assert_eq!(run(&format!(r#"{{"r":[{{}}],"p":{rest}"#), &options(Some(false))).unwrap(), wanted);
    }
    let text = "{\"p\":1,\"r\":[{}]}\n{\"p\":2,\"r\":[{}]\n{\"r\":[{}]}\n";
    assert_eq!(run(text, &options(Some(true))).unwrap(), "{\"p\":1}\n{}\n");
}

#[test]
fn records_wait_for_their_parent_through_many_batches() {
    let document = |n: usize| format!(r#"{{"r":[{}{{}}],"p":{n}}}"#, r#"{"a":"0123456789"},"#.repeat(n));
    let sizes = [20_000, 3, 9000, 30_000];
    let text: String = sizes.map(document).concat();
    let wanted = sizes.map(|n| format!("{{\"a\":\"0123456789\",\"p\":{n}}}\n").repeat(n) + &format!("{{\"p\":{n}}}\n"));
    for mut rng in seeded(4) {
        let route = Route { window: rng.usize(50_000..900_000), ..Route::random(&mut rng) };
        assert!(
            route.run(&[text.as_bytes()], &with_parents("r", &["p"])).unwrap().lines == wanted.concat(),
            "{route:?}"
        );
    }
}

#[test]
fn the_name_of_the_input_gives_fields_in_the_order_asked_for() {
    let text = &b"{\"n\":1}\n{}\n"[..];
    let options =
        Options { added_fields: vec![AddedField::Hive, AddedField::Source("f".into())], ..Options::default() };
    let name = r#"d/a%3Db=S%C3%A3o "P"=/x=__HIVE_DEFAULT_PARTITION__/=1/e=/y=2.json"#;
    let added = format!(r#""a=b":"São \"P\"=","x":null,"e":"","f":{name:?}}}"#);
    let (source, wanted) = (Positioned::new(name, text, text.len() as u64), format!("{{\"n\":1,{added}\n{{{added}\n"));
    assert_eq!(lines(&source, &options), wanted);
    let splits = tapemill::splits(&source, 8, &options).unwrap();
    assert_eq!(
        splits.iter().map(|split| lines(split, &options)).collect::<Vec<_>>(),
        wanted.split_inclusive('\n').collect::<Vec<_>>()
    );
    let undecodable = Positioned::new("k=%FF/a", text, text.len() as u64);
    let error = tapemill::convert(&undecodable, Output::writer(Vec::new()), &Format::default(), &options).unwrap_err();
    assert!(matches!(error, Error::Unfit(_)) && error.to_string().contains("`k=%FF`"), "{error}");
}

#[test]
fn one_object_of_many_like_members_is_pointed_out() {
    let object = |count, member: &dyn Fn(usize) -> String| {
        format!("{{{}}}", (0..count).map(|n| format!("\"u{n}\":{}", member(n))).collect::<Vec<_>>().join(","))
    };
    let warnings = |text: String| Route::PLAIN.run(&[text.as_bytes()], &Options::default()).unwrap().warnings.concat();
    let users = object(300, &|n| format!("{{\"n\":{n}}}"));
    assert!(warnings(users.clone()).contains("`Records::Members(.)`"));
    assert!(warnings(format!("{{\"v\":1,\"users\":{users}}}")).contains("`Records::Members(users)`"));
    assert_eq!(warnings(users.repeat(2)), "");
    assert_eq!(warnings(object(30, &|_| "{\"n\":1}".to_owned())), "");
    assert_eq!(warnings(object(300, &|n| ["1", "\"a\"", "[]"][n % 3].to_owned())), "");
    let limited = Options { rules: Rules { max_record_size: 100, ..Rules::default() }, ..Options::default() };
    assert_fails(&users, &limited, &["Limit", "`Records::Members`"]);
}
