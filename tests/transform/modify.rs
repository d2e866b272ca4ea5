use crate::{check, check_calls, check_failure, check_with, compile};

#[track_caller]
fn overwrite(spec: &str, input: &str, expected: &str) {
    check("modify-overwrite", spec, input, expected);
}

#[test]
fn modes() {
    let (spec, input) = (r#"{"a|n|m":0}"#, r#"{"a":1,"n":null}"#);
    check("modify-overwrite-beta", spec, input, r#"{"a":0,"n":0,"m":0}"#);
    check("modify-default-beta", spec, input, r#"{"a":1,"n":0,"m":0}"#);
    check("modify-define", spec, input, r#"{"a":1,"n":null,"m":0}"#);
    check("modify-define", r#"{"+a|~n|+m?":0}"#, input, r#"{"a":0,"n":0}"#);
    overwrite(
        r#"{"_o":{"k":2},"_id":1,"\\_id":2,"q\\?":3,"?":4}"#,
        r#"{"o":{"k":1}}"#,
        r#"{"o":{"k":2},"id":1,"_id":2,"q?":3,"?":4}"#,
    );
}

#[test]
fn branches_make_the_container_that_their_keys_expect() {
    let spec =
        r#"{"o":{"k":"@(1,no)"},"p":{"a*":1},"l":{"[1]?":1},"any":{"*":1},"_n":{"k":1},"s":{"k":1},"w":{"0":1}}"#;
    overwrite(spec, r#"{"n":null,"s":1,"w":[0]}"#, r#"{"n":null,"s":1,"w":[0],"o":{},"p":{},"l":[]}"#);
    overwrite(r#"{"a":1}"#, "null", "null");
    overwrite("{}", "[1]", "[1]");
}

#[test]
fn arrays_are_padded_and_padding_is_missing() {
    overwrite(r#"{"[3]":3,"[1]?":1,"[0]?":0}"#, "[null]", "[0,null,null,3]");
    overwrite(r#"{"[1]":1,"*":"=toString"}"#, "[0]", r#"["0","1"]"#);
    check("modify-default", r#"{"[2]":2,"*":9}"#, "[null]", "[9,9,2]");
    check("modify-define", r#"{"[2]":"@(1,[1])","*":9}"#, "[null]", "[null,9,9]");
}

#[test]
fn a_star_on_a_scalar_fails_only_if_it_gives_a_value() {
    overwrite(r#"{"*":{"*":"=trim"}}"#, r#"{"a":"x","b":[" y "]}"#, r#"{"a":"x","b":["y"]}"#);
    overwrite(r#"{"*":{"*":{"k":1}}}"#, r#"{"a":"x"}"#, r#"{"a":"x"}"#);
    check_failure(&[("modify-overwrite", r#"{"a":{"*":1}}"#)], r#"{"a":"x"}"#, "matched a scalar");
}

#[test]
fn alternatives_and_constants() {
    let spec = r#"{"a":["@(1,no)","@(7,x)","=noop","@(1,n)",1],"b":[[1,"@0"]],"c":[],"d":{},"e":"'q'","f":1.50}"#;
    overwrite(spec, r#"{"n":null}"#, r#"{"n":null,"a":null,"b":[1,"@0"],"c":[],"d":{},"e":"'q'","f":1.50}"#);
    overwrite(r#"{"*_id":"@(1,names.&)"}"#, r#"{"x_id":0,"names":{"x_id":1}}"#, r#"{"x_id":1,"names":{"x_id":1}}"#);
}

#[test]
fn a_spec_may_have_any_number_of_constants() {
    let members: Vec<_> = (0..200).map(|n| format!(r#""n{n}":{n},"s{n}":"{}""#, "x".repeat(n))).collect();
    let object = format!("{{{}}}", members.join(","));
    overwrite(&object, "{}", &object);
}

#[test]
fn context_is_read_and_never_changed() {
    let read = r#"{"a":"^codes.@(1,k)[1]","*_x":"^codes.&(0,1)","no":"^codes.zz"}"#;
    let jolt = compile(&[("modify-overwrite", read), ("modify-overwrite", r#"{"p_x":{"[1]":"=intSum(@0,1)"}}"#)]);
    let jolt = jolt.with_context(br#"{"codes": {"p": [1, 2]}} // A comment."#).unwrap();
    check_with(&jolt, r#"{"k":"p","p_x":0}"#, r#"{"k":"p","p_x":[1,3],"a":2}"#);
}

#[test]
fn arguments() {
    check_calls(&[
        (
            "=toList(007,+3,1d,1e2,TRUE,,'7', a b ,'(',f(x,y))",
            "0",
            r#"[7,3,1.0,100.0,true,null,"7","a b","(","f(x,y)"]"#,
        ),
        ("=toList(@(1,no),V)", "1", "[null,1]"),
        ("=isPresent(@(1,no))", "1", "-"),
        ("=isPresent()", "1", "null"),
        ("=concat(a,b]", "1", r#""ab""#),
    ]);
}

#[test]
fn squashing_changes_its_argument_even_where_nothing_is_written() {
    check("modify-define", r#"{"l":"=squashNulls"}"#, r#"{"l":[null,1]}"#, r#"{"l":[1]}"#);
    overwrite(r#"{"r":"=squashNulls(@(1,l))"}"#, r#"{"l":[null,1]}"#, r#"{"l":[1],"r":[1]}"#);
}

#[test]
fn lists_from_functions_are_ordinary_lists() {
    let steps =
        [("modify-overwrite", r#"{"a":"=split(',',@0)","b":"=sort"}"#), ("shift", r#"{"a":"all","b":{"*":"all"}}"#)];
    check_with(&compile(&steps), r#"{"a":"x,y","b":[2,1]}"#, r#"{"all":["x","y",1,2]}"#);
}

#[test]
fn a_number_keeps_its_kind_between_steps() {
    let steps =
        [("modify-overwrite", r#"{"a":"=toLong"}"#), ("modify-overwrite", r#"{"r":"=longSubtract(@(1,a),@(1,a))"}"#)];
    check_with(&compile(&steps), r#"{"a":5}"#, r#"{"a":5,"r":0}"#);
}
