use crate::{check, check_failure, check_with, compile};

#[track_caller]
fn shift(spec: &str, input: &str, expected: &str) {
    check("shift", spec, input, expected);
}

#[test]
fn moved_values_keep_their_text() {
    let value = r#"[1.50,1E3,-0,1e400,123456789012345678901234,"\u00e9\/",{"\u006b":{}}]"#;
    shift(r#"{"a":"b.c"}"#, &format!(r#"{{"a":{value}}}"#), &format!(r#"{{"b":{{"c":{value}}}}}"#));
}

#[test]
fn a_key_matches_in_any_spelling_and_its_last_value_wins() {
    shift(r#"{"k":{"x":"out"}}"#, r#"{"\u006b":{"\u0078":1}}"#, r#"{"out":1}"#);
    shift(r#"{"@":""}"#, r#"{"k":1,"l":[{"a":1,"b":2,"a":3}],"\u006b":2}"#, r#"{"\u006b":2,"l":[{"a":3,"b":2}]}"#);
}

#[test]
fn order_of_visits() {
    let input = r#"{"x1":1,"b":2,"a":3,"x2":4}"#;
    shift(r#"{"a":"[]","b":"[]"}"#, input, "[3,2]");
    shift(r#"{"x*":"[]","a":"[]","b":"[]"}"#, input, "[3,2,1,4]");
    shift(r#"{"a":"[]","x2":"[]","x*":"[]"}"#, input, "[1,3,4]");
    shift(r#"{"a":"[]","b":"[]","no&":"[]"}"#, input, "[2,3]");
    shift(r##"{"a":"[]","#z":"[]","$":"[]"}"##, input, r#"["z","root",3]"#);
}

#[test]
fn each_child_goes_to_one_entry() {
    let spec = r#"{"p":{"*":"any[]","p*":"one[]","pq*":"longer[]","*-*":"two[]","*-*-*":"three[]","&-x":"ref[]"}}"#;
    let input = r#"{"p":{"p-x":1,"p-y-z":2,"p-y":3,"pqr":4,"pr":5,"p":6}}"#;
    shift(spec, input, r#"{"ref":[1],"three":[2],"two":[3],"longer":[4],"one":[5],"any":[6]}"#);
    shift(r#"{"a*":"late","*z":"early"}"#, r#"{"abz":1}"#, r#"{"early":1}"#);
}

#[test]
fn stars_take_one_character_or_more_and_as_few_as_they_can() {
    shift(r#"{"*-*":"&(0,1).&(0,2)"}"#, r#"{"a-b-c":1,"-x":2,"--é":3,"y-":4}"#, r#"{"a":{"b-c":1},"-":{"é":3}}"#);
    shift(r#"{"ab*ba":"&(0,1)"}"#, r#"{"aba":1,"abba":2,"abéba":3}"#, r#"{"é":3}"#);
    shift(r#"{"p":{"a*":"&(0,1)"},"q":{"*b":"&(0,1)"}}"#, r#"{"p":{"ab":1},"q":{"ab":2}}"#, r#"{"b":1,"a":2}"#);
    shift(r#"{"*":{"*":"&1-&"}}"#, r#"{"p":{"k":1},"q":{"k":2}}"#, r#"{"p-k":1,"q-k":2}"#);
    shift(r#"{"*":"k&"}"#, r#"{"":1}"#, r#"{"k":1}"#);
    shift(r#"{"*-*-*":"three","*-*":"two"}"#, r#"{"a-b\n-c":1}"#, r#"{"two":1}"#);
}

#[test]
fn literals_on_arrays() {
    shift(r#"{"01":"&","0":"first","x":"no","7":"no"}"#, "[5,6]", r#"{"01":6,"first":5}"#);
    shift(r#"{"01":"no","1":"one","*":"rest"}"#, "[5,6]", r#"{"rest":5,"one":6}"#);
    shift(r#"{"[0]":"no"}"#, "[5]", "null");
    check_failure(&[("shift", r#"{"-1":"x"}"#)], "[5]", "negative index");
}

#[test]
fn a_scalar_has_its_text_as_a_key() {
    let spec = r#"{"*":{"*":{"$":"[]"}}}"#;
    let expected = r#"["x","true","7","1.5","1.0E7","1.0E-4","0","-0.0","1000.0"]"#;
    shift(spec, r#"["x",true,null,7,1.50,1e7,0.0001,-0,-0.0,1e3]"#, expected);
    shift(r#"{"a":{"x":"hit"}}"#, r#"{"a":"x"}"#, r#"{"hit":null}"#);
}

#[test]
fn counters() {
    shift(r#"{"*":{"v":"[#2]"}}"#, r#"{"a":{"v":1},"b":{},"c":{"v":3}}"#, "[1,null,3]");
    shift(r##"{"#x":"[#1]","a":"[#1]","b":"[#1]"}"##, r#"{"a":1,"b":2}"#, r#"[["x",1],2]"#);
    // A lookup shares the enclosing frame's counter.
    shift(r#"{"@l":{"*":"[#1]"},"z":"[#1]"}"#, r#"{"l":[1,2],"z":9}"#, "[1,2,null,9]");
}

#[test]
fn special_keys() {
    shift(r##"{"#t":{"a":"&1"}}"##, r#"{"a":1}"#, r#"{"t":1}"#);
    shift(r##"{"n":{"@":"own","#(a b)":"text","@(1,no)":"no"}}"##, r#"{"n":null}"#, r#"{"own":null,"text":"a b"}"#);
    shift(r#"{"a":{"@(1,x)":"&1"}}"#, r#"{"a":0,"x":2}"#, r#"{"a":2}"#);
    shift(r#"{"@(l[1].k)":"found","@(l.1)":"no","@(l[9])":"no"}"#, r#"{"l":[0,{"k":null}]}"#, r#"{"found":null}"#);
    shift(r#"{"@(m.&(0,0))":"r"}"#, r#"{"m":{"root":1}}"#, r#"{"r":1}"#);
}

#[test]
fn keys_and_indices_from_lookups() {
    let input =
        r#"[{"k":"s","v":1},{"k":true,"v":2},{"k":2.0,"v":3},{"k":3000000000,"v":4},{"k":null,"v":5},{"k":[],"v":6}]"#;
    shift(r#"{"*":{"v":"@(1,k)"}}"#, input, r#"{"s":1,"true":2,"2":3,"3000000000":4}"#);
    let input = r#"[{"k":2,"v":1},{"k":"0","v":2},{"k":-1,"v":3},{"k":"x","v":4},{"k":4294967297,"v":5}]"#;
    shift(r#"{"*":{"v":"l[@(1,k)]"}}"#, input, r#"{"l":[2,null,1]}"#);
    shift(r#"{"*":"l[&]"}"#, r#"{"x":1}"#, "null");
    shift(r#"{"*":"@k[0].@(k)x"}"#, r#"[{"k":"a"}]"#, r#"{"a":[{"a":{"x":{"k":"a"}}}]}"#);
}

#[test]
fn writing() {
    let input = r#"{"a":1,"b":2,"n":null}"#;
    shift(r#"{"a":"x","b":["x.y","x[0]"]}"#, input, r#"{"x":1}"#);
    shift(r#"{"n":"x","a":"x.y","b":"x"}"#, input, r#"{"x":[{"y":1},2]}"#);
    shift(r#"{"a":"[2][].k","b":"[2][].k"}"#, input, r#"[null,null,[{"k":1},{"k":2}]]"#);
    shift(r#"{"a":" ","b":""}"#, input, "[1,2]");
    shift(r#"{"a":".x..y."}"#, input, r#"{"x":{"y":1}}"#);
}

#[test]
fn escapes() {
    shift(r#"{"\\@a\\$":"x\\.y\\\\\\\\z.\\[k\\]"}"#, r#"{"@a$":1}"#, r#"{"x.y\\z":{"[k]":1}}"#);
    shift(r#"{"a.b||":"&"}"#, r#"{"a.b":1,"":2}"#, r#"{"a.b":1}"#);
}

#[test]
fn a_subtree_in_two_places_is_shared_until_it_is_sorted() {
    let twice = ("shift", r#"{"a":["x","y"]}"#);
    let change = ("modify-overwrite", r#"{"x":{"in":{"k":2}}}"#);
    let input = r#"{"a":{"in":{"k":1}}}"#;
    check_with(&compile(&[twice, change]), input, r#"{"x":{"in":{"k":2}},"y":{"in":{"k":2}}}"#);
    check_with(&compile(&[twice, ("sort", "{}"), change]), input, r#"{"x":{"in":{"k":2}},"y":{"in":{"k":1}}}"#);
    shift(r#"{"@":"all","l|v":"l"}"#, r#"{"l":[1],"v":2}"#, r#"{"all":{"l":[1,2],"v":2},"l":[1,2]}"#);
}

#[test]
fn a_missing_level_or_capture_fails_the_record() {
    let error = check_failure(&[("sort", "{}"), ("shift", r#"{"a":"&3"}"#)], "{}\n{\"a\":1}", "step 2 (shift)");
    assert!(matches!(&error, tapemill::Error::Unfit(data) if data.line == 2), "{error}");
    check_failure(&[("shift", r#"{"*":"&(0,1)"}"#)], r#"{"a":1}"#, "capture 1");
    check_failure(&[("shift", r#"{"@2":"x"}"#)], "{}", "level 2");
}

#[test]
fn values_are_tested_and_become_keys_by_their_content() {
    let spec = r##"{"a":{"x":{"#1":"@(3,k)"}},"n":{"99999999999999.99":{"@1":"l[@(3,i)]"}}}"##;
    let input = r#"{"a":"\u0078","k":"\u006b","n":99999999999999.99,"i":"\u0031"}"#;
    check("shift", spec, input, r#"{"k":"1","l":[null,99999999999999.99]}"#);
}
