use crate::{check_calls, check_failure};

#[test]
fn writing() {
    check_calls(&[
        ("=fromEpochMilli(V)", "1700000000123", r#""2023-11-14T22:13:20Z""#),
        ("=fromEpochMilli(V)", "-1", r#""1969-12-31T23:59:59Z""#),
        ("=fromEpochMilli(V)", r#""0""#, "-"),
        ("=fromEpochMilli(V,'EEE EEEE d MMM MMMM yy D',UTC)", "0", r#""Thu Thursday 1 Jan January 70 1""#),
        (
            "=fromEpochMilli(V,'h K k a ss.SS X XXX Z','+05:30')",
            "-19799877",
            r#""12 0 24 AM 00.12 +0530 +05:30 +0530""#,
        ),
        ("=fromEpochMilli(V,'HH''h'' x z VV',Europe/Paris)", "1690000000000", r#""06'6' +02 CEST Europe/Paris""#),
        ("=fromEpochMilli(V,yyyy,Nowhere/Land)", "0", "-"),
    ]);
}

#[test]
fn reading() {
    check_calls(&[
        ("=toEpochMilli(V,yyyy-MM-dd,'UTC+1')", r#""1970-01-02""#, "82800000"),
        ("=toEpochMilli(V,yyyyMMddHHmmssSSS,Z)", r#""19700101000001234""#, "1234"),
        ("=toEpochMilli(V,'yyyy-MM-dd'T'HH:mm[:ss]XXX',Asia/Tokyo)", r#""1970-01-01T01:00+01:00""#, "0"),
        ("=toEpochMilli(V,'EEE, d MMM yyyy h:mm a z',Asia/Tokyo)", r#""Thu, 1 Jan 1970 12:01 AM GMT""#, "60000"),
        ("=toEpochMilli(V,'yyyy-MM-dd HH z',UTC)", r#""1969-12-31 16 PST""#, "0"),
        ("=toEpochMilli(V,'yyyy-DDD HH:mm',UTC)", r#""1970-001 24:00""#, "86400000"),
        ("=toEpochMilli(V,'EEE yyyy-MM-dd',UTC)", r#""Fri 1970-01-01""#, "-"),
        ("=toEpochMilli(V,yyyy-MM-dd,UTC)", r#""2023-02-30""#, "-"),
        ("=toEpochMilli(V,yyyy-MM-dd,UTC)", r#""2023-02-03 ""#, "-"),
        ("=toEpochMilli(V,'yyyy-MM-dd hh:mm',UTC)", r#""2023-02-03 04:05""#, "-"),
        ("=formatDate(V,dd/MM/yy,yyyy-MM-dd)", r#""03/02/99""#, r#""2099-02-03""#),
        ("=formatDate(V,'yyyy-MM-dd HH',HH,America/New_York,UTC)", r#""2024-07-01 08""#, r#""12""#),
    ]);
}

#[test]
fn arithmetic_is_on_the_wall_clock() {
    check_calls(&[
        ("=dateAdd(V,yyyy-MM-dd,P1M1D,UTC)", r#""2024-01-31""#, r#""2024-03-01""#),
        ("=dateSubstract(V,yyyy-MM-dd,P1Y-1W,UTC)", r#""2024-02-29""#, r#""2023-03-07""#),
        ("=dateAdd(V,'yyyy-MM-dd HH:mm',PT24H-1M,Europe/Paris)", r#""2024-03-30 12:00""#, r#""2024-03-31 11:59""#),
        ("=dateAdd(V,yyyy-MM-dd,tomorrow,UTC)", r#""2024-01-31""#, "-"),
    ]);
}

#[test]
fn an_unsupported_letter_from_a_record_fails_it() {
    check_failure(&[("modify-overwrite", r#"{"p":"=fromEpochMilli(0,@0,UTC)"}"#)], r#"{"p":"QQ"}"#, "`QQ`");
}
