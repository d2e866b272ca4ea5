use crate::check_calls;

#[test]
fn each_maps_one_level_and_keeps_what_it_cannot_convert() {
    check_calls(&[
        ("=toUpper(V)", r#"["a",1,null,["b"]]"#, r#"["A",1,null,["b"]]"#),
        ("=toUpper(a,V)", "1", r#"["A",1]"#),
        ("=toUpper(V)", "[]", "-"),
        ("=toString(V)", "null", "-"),
        (
            "=toString(V)",
            r#"[null,[1,"b",null],{"k":1.0,"m":[true]}]"#,
            r#"["null","[1, b, null]","{k=1.0, m=[true]}"]"#,
        ),
        ("=toBoolean(V)", r#"["TRUE"," true",1,false]"#, r#"[true," true",1,false]"#),
    ]);
}

#[test]
fn strings() {
    check_calls(&[
        ("=toUpper(V)", r#""straße\n""#, r#""STRASSE\n""#),
        ("=toUpper(V)", r#""éa longer than a word, яé""#, r#""ÉA LONGER THAN A WORD, ЯÉ""#),
        ("=toLower(V)", r#""ÉA Яé""#, r#""éa яé""#),
        ("=toLower(V)", r#"["ΟΔΟΣ É","İ Éa"]"#, "[\"οδος é\",\"i\u{307} éa\"]"),
        ("=trim(V)", "[\"\\t\\\"a \",\" b\u{a0}\",\"  \"]", "[\"\\\"a\",\"b\u{a0}\",\"\"]"),
        ("=concat(V)", r#""alone""#, "-"),
        ("=concat(V,'|',@(1,no),1.50)", "[1]", r#""[1]|1.5""#),
        ("=join('-',V)", r#"["","x",null]"#, r#""x-""#),
        ("=join(V)", r#"["-",["a","b"]]"#, r#""a-b""#),
        ("=join('-',V)", r#""x""#, "-"),
        ("=substring(V,1,3)", r#""a\"cd""#, r#""\"c""#),
        ("=substring(V,1,4)", r#""é😀bc""#, r#""😀b""#),
        ("=substring(V,0,2)", r#""a😀b""#, r#""a""#),
        ("=substring(V,2,4)", r#""a😀b""#, r#""b""#),
        ("=substring(V,0,1)", r#""😀""#, r#""""#),
        ("=substring(V,0,3)", r#""éé""#, "-"),
        ("=substring(V,1,1)", r#""abc""#, "-"),
        ("=leftPad(V,4,'é')", r#""😀""#, r#""éé😀""#),
        ("=rightPad(V,3,'0')", r#""7""#, r#""700""#),
        ("=leftPad(V,1,'0')", r#""long""#, r#""long""#),
        ("=leftPad(V,3,0)", r#""7""#, "-"),
        ("=leftPad(V,501,'0')", r#""7""#, "-"),
        ("=leftPad(V,3,'😀')", r#""7""#, "-"),
        ("=replace(V,'.','$1')", r#""a.b.""#, r#""a$1b$1""#),
        ("=replace(V,'','-')", r#""aé""#, r#""-a-é-""#),
    ]);
}

#[test]
fn regular_expressions_are_javas() {
    check_calls(&[
        ("=split(',',V)", r#"",a,,b,,""#, r#"["","a","","b"]"#),
        ("=split(',',V)", r#"["",",",1,"x"]"#, r#"[[""],[],1,["x"]]"#),
        ("=split('',V)", r#""aé""#, r#"["a","é"]"#),
        ("=split('.',V)", r#""a.b""#, "[]"),
        (r"=split('\.',V)", r#""a.b""#, r#"["a","b"]"#),
        ("=split('(?=[A-Z])',V)", r#""AbCd""#, r#"["Ab","Cd"]"#),
        (r"=split('\d',V)", r#""a1b٣c""#, r#"["a","b٣c"]"#),
        (r"=split('[\s\p{Punct}]+',V)", r#""a, b!é""#, r#"["a","b","é"]"#),
        (r"=split('\Q*+\E|\<',V)", r#""a*+b<c""#, r#"["a","b","c"]"#),
        ("=split('[',V)", r#""a[b""#, "-"),
        (r"=replaceAll(V,'(\w)(?<rest>\w*)','${rest}$1\$')", r#""ab cd""#, r#""ba$ dc$""#),
        ("=replaceAll(V,'(a)','$10')", r#""a""#, r#""a0""#),
        ("=replaceAll(V,'a*','-')", r#""baa""#, r#""-b--""#),
        ("=replaceAll(V,'a$','')", r#""aa\n""#, r#""a\n""#),
        ("=replaceAll(V,'a','$2')", r#""a""#, "-"),
    ]);
}

#[test]
fn numbers_from_strings() {
    check_calls(&[
        ("=toDouble(V)", r#"[" 4 ",".5","5.","1f","0x1.8p1","-0x1p-1074"]"#, "[4.0,0.5,5.0,1.0,3.0,-5.0E-324]"),
        (
            "=toDouble(V)",
            r#"["0x10","1,000","","inf","nan","--1","1e",true]"#,
            r#"["0x10","1,000","","inf","nan","--1","1e",true]"#,
        ),
        ("=toDouble(V)", r#"["+NaN"," -Infinity",12345678,0.00012]"#, r#"["NaN","-Infinity",1.2345678E7,1.2E-4]"#),
        ("=toInteger(V)", r#"["+007","-3.9",3.99,"NaN"]"#, r#"[7,-3,3,"NaN"]"#),
    ]);
}

#[test]
fn integers_never_wrap_or_saturate() {
    check_calls(&[
        ("=toInteger(V)", "[3000000000,3e9]", "[3000000000,3000000000]"),
        ("=toLong(V)", r#"["18446744073709551617",1e19]"#, "[18446744073709551617,10000000000000000000]"),
        (
            "=abs(V)",
            "[-2147483648,-9223372036854775808,-18446744073709551616]",
            "[2147483648,9223372036854775808,18446744073709551616]",
        ),
        ("=intSum(V)", r#"[2147483647,"1.9",null]"#, "2147483648"),
        ("=longSum(V,V)", "9223372036854775807", "18446744073709551614"),
        ("=intSubtract(V,1)", "-2147483648", "-2147483649"),
        ("=multiply(V,V)", "4294967296", "18446744073709551616"),
    ]);
}

#[test]
fn extremes_are_exact() {
    check_calls(&[
        ("=max(2,V)", "2.90", "2.90"),
        ("=min(V)", "[1700000000001,1700000000000]", "1700000000000"),
        ("=max(V)", "[9007199254740992.0,9007199254740993]", "9007199254740993"),
        ("=min(V)", r#"[2.0,"2","x"]"#, "2"),
        ("=min(V)", "[-1,-1.5,-18446744073709551616]", "-18446744073709551616"),
        ("=min(V)", "7", "7"),
        ("=min(V)", r#""7""#, "-"),
        ("=max(V)", r#"["x"]"#, "-"),
    ]);
}

#[test]
fn arithmetic() {
    check_calls(&[
        ("=avg(V)", r#"[1,"2",null]"#, "1.5"),
        ("=doubleSum(V)", r#"["x"]"#, "0.0"),
        ("=intSum(V)", "[]", "-"),
        ("=doubleSubtract(V,1.0)", "5.5", "4.5"),
        ("=doubleSubtract(V,1)", "5.5", "-"),
        ("=longSubtract(V,1)", "3000000000", "-"),
        ("=divide(V,4)", r#""2""#, "0.5"),
        ("=divide(1,V)", "-0.0", "-"),
        ("=multiply(V,3)", r#""2""#, "6"),
        ("=multiply(V,3)", "0.5", "1.5"),
    ]);
}

#[test]
fn rounding() {
    check_calls(&[
        ("=divideAndRound(2,V,1)", "1.005", "1.0"),
        ("=multiplyAndRound(2,V,1)", "1.005", "1.01"),
        ("=divideAndRound(0,V)", "[-5,2]", "-3.0"),
        ("=divideAndRound(0,half_even,V,2)", "5", "2.0"),
        ("=divideAndRound(0,HALF_DOWN,V,2)", "7", "3.0"),
        ("=divideAndRound(1,CEILING,V,3)", "-1", "-0.3"),
        ("=divideAndRound(1,FLOOR,V,3)", "-1", "-0.4"),
        ("=divideAndRound(1,UP,V,10)", "1", "0.2"),
        ("=divideAndRound(1,DOWN,V,100)", "-1", "0.0"),
        ("=divideAndRound(1,UNNECESSARY,V,3)", "1", "-"),
        ("=divideAndRound(1,SIDEWAYS,V,3)", "1", "-"),
        ("=divideAndRound(-2,V,1)", "1250", "1300.0"),
        ("=divideAndRound(2000000000,V,3)", "1", "0.3333333333333333"),
        ("=divideAndRound(-2000000000,V,3)", "1", "0.0"),
        ("=multiplyAndRound(2,V,3)", "2", "6"),
    ]);
}

#[test]
fn lists() {
    check_calls(&[
        ("=size(V)", r#""aé😀 and more than a word""#, "25"),
        ("=size(V)", r#"{"a":1}"#, "1"),
        ("=size(V)", "1", "-"),
        ("=firstElement(V)", "[null,1]", "null"),
        ("=firstElement(V)", "1", "-"),
        ("=lastElement(V)", "[]", "-"),
        ("=lastElement(1,V)", "[2]", "[2]"),
        ("=elementAt(5,V)", "[0,1,2,3,4,5]", "5"),
        ("=elementAt(-1,V)", "[0]", "-"),
        ("=elementAt(1,a,V)", "2", "2"),
        ("=toList(V)", "1", "[1]"),
        ("=toList(V)", "[]", "-"),
        ("=sort(V)", "[2.5,-0.0,0.0,-1.50]", "[-1.50,-0.0,0.0,2.5]"),
        ("=sort(V)", "[1,2.5]", "-"),
        ("=sort(V)", "[null]", "[null]"),
        ("=squashNulls(V)", r#"{"a":null,"b":[null]}"#, r#"{"b":[null]}"#),
        ("=squashNulls(1,V)", "null", "-"),
        ("=recursivelySquashNulls(V)", r#"[null,{"a":null,"b":[null]}]"#, r#"[{"b":[]}]"#),
        (
            "=squashDuplicates(V)",
            r#"[1,1.0,1.00,"1",null,null,{"a":1,"b":[]},{"b":[],"a":1},[],{}]"#,
            r#"[1,1.0,"1",null,{"a":1,"b":[]},[],{}]"#,
        ),
        ("=notNull(V)", "null", "-"),
        ("=isNull(V)", "null", "null"),
    ]);
}

#[test]
fn a_number_that_no_double_holds_is_rounded_only_by_arithmetic() {
    let amounts = "[99999999999999.99,99999999999999.98,99999999999999.985,2.5]";
    check_calls(&[
        ("=toString(V)", "99999999999999.99", r#""99999999999999.99""#),
        ("=concat(V,' ',99999999999999.99)", "1e400", r#""1e400 99999999999999.99""#),
        ("=abs(V)", "-99999999999999.99", "99999999999999.99"),
        ("=abs(V)", r#""-99999999999999.99""#, "99999999999999.99"),
        ("=toLong(V)", "[99999999999999.999,-9007199254740993.5,1e-400]", "[99999999999999,-9007199254740993,0]"),
        ("=toLong(V)", "1e99999", "-"),
        ("=max(V)", "[99999999999999.98,99999999999999.99]", "99999999999999.99"),
        ("=max(V)", r#"["99999999999999.98","99999999999999.99"]"#, "99999999999999.99"),
        ("=min(V)", "[99999999999999.99,99999999999999.98]", "99999999999999.98"),
        ("=max(V)", "[9007199254740992,9007199254740992.5]", "9007199254740992.5"),
        ("=sort(V)", amounts, "[2.5,99999999999999.98,99999999999999.985,99999999999999.99]"),
        ("=squashDuplicates(V)", amounts, amounts),
        ("=toDouble(V)", "99999999999999.99", "9.999999999999998E13"),
        ("=doubleSubtract(V,0.5)", "1.50000000000000000001", "1.0"),
    ]);
}

#[test]
fn functions_read_through_escapes_wherever_a_string_is() {
    check_calls(&[
        ("=toUpper(V)", r#"["\u0061\n","b"]"#, r#"["A\n","B"]"#),
        ("=toString(V)", r#"{"k":["\u0061\""]}"#, r#""{k=[a\"]}""#),
        ("=substring(V,1,3)", r#""\u0061\\\tb""#, r#""\\\t""#),
        ("=squashDuplicates(V)", r#"[["\u0061"],["a"]]"#, r#"[["\u0061"]]"#),
        ("=sort(V)", r#"["\u0063","b"]"#, r#"["b","\u0063"]"#),
        ("=join('-',V)", r#"["\u0063","b"]"#, r#""c-b""#),
        ("=toInteger(V)", r#""\u0031""#, "1"),
    ]);
}

#[test]
fn a_made_string_is_escaped_wherever_it_needs_it() {
    let jolt = crate::compile(&[("modify-overwrite", r#"{"v":"=toLower"}"#)]);
    for (before, after) in (0..70).flat_map(|before| [0, 7, 31].map(|after| (before, after))) {
        for escape in [r"\n", r"\\", r#"\""#, r"\u001f"] {
            let record = format!(r#"{{"v":"{}{escape}{}"}}"#, "a".repeat(before), "é".repeat(after));
            assert_eq!(jolt.apply(record.as_bytes()).unwrap(), record);
        }
    }
}
