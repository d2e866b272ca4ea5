use tapemill::Error;
use tapemill::transform::Flatten;

fn flatten(lists: bool, input: &str) -> tapemill::Result<String> {
    Flatten { lists, ..Flatten::default() }.apply(input.as_bytes())
}

#[test]
fn lists_and_empty_containers_stay() {
    let input = r#"{"a":{"b":1.50,"l":[{"x":{"y":1}}],"o":{},"e":[]},"":{"":null}}"#;
    assert_eq!(flatten(false, input).unwrap(), r#"{"a.b":1.50,"a.l":[{"x":{"y":1}}],"a.o":{},"a.e":[],".":null}"#);
    assert_eq!(flatten(true, input).unwrap(), r#"{"a.b":1.50,"a.l.0.x.y":1,"a.o":{},"a.e":[],".":null}"#);
}

#[test]
fn records_that_are_not_objects() {
    let input = r#"1 {} [] [{"a":{"b":1}},2]"#;
    assert_eq!(flatten(false, input).unwrap(), input.replace(' ', "\n"));
    assert_eq!(flatten(true, input).unwrap(), "1\n{}\n[]\n{\"0.a.b\":1,\"1\":2}");
}

#[test]
fn a_repeated_key_is_not_a_collision() {
    assert_eq!(flatten(false, r#"{"a":{"k":1,"k":2},"a":{"\u006b":3}}"#).unwrap(), r#"{"a.k":1,"a.k":2,"a.k":3}"#);
}

#[test]
fn two_paths_with_one_name_are_an_error_within_a_record() {
    let error = flatten(false, "{\"a\":{\"b\":1}}\n{\"a.b\":2}\n{\"a.b\":2,\"a\":{\"b\":1}}").unwrap_err();
    assert!(
        matches!(&error, Error::Unfit(data) if data.line == 3 && data.cause.contains(r#"."a.b" and .a.b"#)),
        "{error}"
    );
    assert!(flatten(true, r#"{"a":[1],"a":{"0":2}}"#).unwrap_err().to_string().contains(".a[0] and .a.0"));
}
