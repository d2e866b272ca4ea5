//! S3 input and output against a real server.

use std::io::{Read, Write};
use std::process::Command;

use futures_util::{StreamExt, stream};
use object_store::ObjectStoreExt;
use object_store::aws::AmazonS3Builder;
use object_store::path::Path;
use tapemill::Result;
use tapemill::sink::{FolderOptions, Output};
use tapemill::source::{ByteSource, Credentials, Location};

use crate::server::Server;
use crate::support::{Scratch, assert_fails, exits, gzip, ndjson, rows, warnings_of};

const KEY_ID: &str = "test-key-id";
const SECRET: &str = "test-secret-key";

fn endpoint() -> String {
    std::env::var("TAPEMILL_TEST_S3").expect("run these tests through .ci/s3")
}

fn credentials() -> Credentials {
    Credentials::keys(KEY_ID, SECRET, None).endpoint(&endpoint())
}

fn put(bucket: &str, objects: impl IntoIterator<Item = (impl AsRef<str>, impl Into<Vec<u8>>)>) {
    let builder = AmazonS3Builder::new().with_endpoint(endpoint()).with_allow_http(true).with_bucket_name(bucket);
    let store = &builder.with_access_key_id(KEY_ID).with_secret_access_key(SECRET).build().unwrap();
    let puts = stream::iter(objects).for_each_concurrent(8, |(key, content)| async move {
        store.put(&Path::parse(key).unwrap(), content.into().into()).await.unwrap();
    });
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(puts);
}

fn read(url: &str) -> Result<String> {
    ndjson(&Location::new(url).authorize(&credentials()))
}

fn command(scratch: &Scratch, arguments: &[&str]) -> Command {
    let mut command = scratch.command(arguments);
    command.env("AWS_ENDPOINT_URL", endpoint()).env("AWS_ACCESS_KEY_ID", KEY_ID).env("AWS_SECRET_ACCESS_KEY", SECRET);
    command
}

fn has_open_upload(prefix: &str) -> bool {
    let mut curl = Command::new("curl");
    curl.args(["--silent", "--fail", "--noproxy", "*", "--aws-sigv4", "aws:amz:us-east-1:s3"]);
    curl.args(["--user", &format!("{KEY_ID}:{SECRET}"), "--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]);
    exits(0, curl.arg(format!("{}/private?uploads=", endpoint()))).contains(&format!("<Key>{prefix}"))
}

#[test]
#[ignore = "needs the S3 server of .ci/s3"]
fn a_listing_of_several_pages_is_read_in_order() {
    put("private", (0..2100).map(|n| (format!("pages/{n:04}.json.gz"), gzip(rows(n..n + 1)))));
    assert!(read("s3://private/pages/").unwrap() == rows(0..2100));
}

#[test]
#[ignore = "needs the S3 server of .ci/s3"]
fn prefixes_and_globs_follow_the_rules_of_folders() {
    let keys = ["d/a/z.json", "d/a.json", "d/b/c d+%é?.json", "d/b/y.txt", "d/_tmp/t.json", "d/.crc", "d2/x.json"];
    put("private", keys.iter().enumerate().map(|(n, key)| (key, n.to_string())));
    put("private", [("empty.json", "")]);
    for (key, records) in [
        ("d", "0\n1\n2\n3\n"),
        ("d/", "0\n1\n2\n3\n"),
        ("d/**", "0\n1\n2\n3\n"),
        ("d/**/*.json", "0\n1\n2\n"),
        ("d/[ab]", "0\n2\n3\n"),
        ("d*/*.json", "1\n6\n"),
        ("d/b/c d+%é?.json", "2\n"),
        ("empty.json", ""),
    ] {
        assert_eq!(read(&format!("s3://private/{key}")).unwrap(), records, "{key}");
    }
    assert_fails(read("s3://private/d/*.csv"), "no file matches");
    assert_fails(read("s3://private/d/absent.json"), "404");
    assert_fails(read("s3://private/absent/"), "no object");
}

#[test]
#[ignore = "needs the S3 server of .ci/s3"]
fn wrong_credentials_are_refused_and_not_shown() {
    put("private", [("guarded.json", "1")]);
    put("public", [("open.json", "2")]);
    let scratch = Scratch::new();
    for name in ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"] {
        let said = exits(1, command(&scratch, &["validate", "s3://private/guarded.json"]).env(name, "test-wrong"));
        assert!(said.contains("403") && !said.contains("test-"), "{said}");
    }
    let anonymous = |url| command(&scratch, &["convert", url, "--anonymous", "--format=ndjson"]);
    assert!(exits(1, anonymous("s3://private/guarded.json")).contains("403"));
    assert_eq!(exits(0, anonymous("s3://public")), "2\n");
}

#[test]
#[ignore = "needs the S3 server of .ci/s3"]
fn dropped_connections_lose_nothing() {
    let text = rows(0..300_000);
    put("private", [("dropped.ndjson", text.clone())]);
    let proxy = Server::flaky_proxy(&endpoint(), 3);
    let source = Location::new("s3://private/dropped.ndjson");
    assert!(ndjson(&source.authorize(&credentials().endpoint(&proxy.url))).unwrap() == text);
    assert!(proxy.connections() > 3);
}

#[test]
#[ignore = "needs the S3 server of .ci/s3"]
fn an_object_that_changes_mid_read_is_an_error() {
    put("private", [("changing.ndjson", "1\n".repeat(2 << 20))]);
    let location = Location::new("s3://private/changing.ndjson");
    let source = location.authorize(&credentials());
    let mut bytes = source.open().unwrap();
    bytes.read_exact(&mut [0; 2]).unwrap();
    put("private", [("changing.ndjson", "2\n".repeat(2 << 20))]);
    assert!(bytes.read_to_end(&mut Vec::new()).unwrap_err().to_string().contains("changed while it was read"));
}

#[test]
#[ignore = "needs the S3 server of .ci/s3"]
fn splits_of_an_object_hold_no_secret_and_notice_a_change() {
    let (scratch, text) = (Scratch::new(), rows(0..30_000));
    put("private", [("split/[1].json", text.clone())]);
    let plan = exits(0, command(&scratch, &["splits", "s3://private/split/", "--size=300KB"]));
    assert!(plan.lines().count() > 4 && !plan.contains("test-"), "{plan}");
    let convert = |line| command(&scratch, &["convert", "--format=ndjson", "--split", line]);
    assert!(plan.lines().map(|line| exits(0, convert(line))).collect::<String>() == text);
    put("private", [("split/[1].json", text.replace('x', "y"))]);
    assert!(exits(1, convert(plan.lines().next().unwrap())).contains("has changed"));
}

#[test]
#[ignore = "needs the S3 server of .ci/s3"]
fn an_upload_appears_on_commit_and_is_aborted_without_one() {
    let (url, text) = ("s3://private/upload/out.ndjson", rows(0..400_000));
    let upload = |text: &str| {
        let mut output = Output::new(url, &credentials()).unwrap();
        output.write_all(text.as_bytes()).unwrap();
        output
    };
    upload("").commit().unwrap();
    let unfinished = upload(&text);
    assert!(has_open_upload("upload/"));
    drop(unfinished);
    assert!(!has_open_upload("upload/") && read(url).unwrap().is_empty());
    upload(&text).commit().unwrap();
    assert!(read(url).unwrap() == text && read("s3://private/upload/").unwrap() == text);
    assert!(exits(2, command(&Scratch::new(), &["convert", "s3://private/upload", "-o", url])).contains("overwrite"));
}

#[test]
#[ignore = "needs the S3 server of .ci/s3"]
fn parts_in_a_bucket_are_those_of_the_last_run_that_succeeded() {
    let (scratch, text, url) = (Scratch::new(), rows(0..200_000), "s3://private/parts/");
    scratch.write("many.json", &text);
    scratch.write("bad.json", rows(1..200_000) + "}");
    scratch.write("few.json", "{}");
    let convert = |input| command(&scratch, &["convert", input, "-o", url, "--part-size=1MiB"]);
    exits(0, convert("many.json"));
    exits(1, convert("bad.json"));
    assert!(!has_open_upload("parts/") && exits(0, command(&scratch, &["cat", url])) == text);
    exits(0, convert("few.json"));
    assert_eq!(exits(0, command(&scratch, &["cat", url])), "{}\n");

    exits(0, command(&scratch, &["parts", "begin", url, "many.json"]));
    for (step, records) in [("abort", "{}\n"), ("finish", &text)] {
        let report =
            exits(0, command(&scratch, &["convert", "many.json", "-o", url, "--task=0", "--upload-part-size=5MiB"]));
        assert_eq!(exits(0, command(&scratch, &["cat", url])), "{}\n");
        let report = std::fs::File::open(scratch.write("report", report)).unwrap();
        exits(0, command(&scratch, &["parts", step, url]).stdin(report));
        assert!(!has_open_upload("parts/") && exits(0, command(&scratch, &["cat", url])) == records);
    }
}

#[test]
#[ignore = "needs the S3 server of .ci/s3"]
fn a_lake_in_a_bucket_takes_each_input_once_and_rolls_back_a_killed_append() {
    let (scratch, url) = (Scratch::new(), "s3://private/lake/");
    let append = |input| warnings_of(command(&scratch, &["convert", input, "-o", url, "--append", "--partition-by=k"]));
    put("private", [("nights/1.json", r#"{"k":"../é %"} {"k":"b"}"#), ("nights/2.json", r#"{"k":"b","n":2}"#)]);
    append("s3://private/nights/1.json");
    let marker = "A job is appending to this folder, or was killed. The next append rolls it back.\n";
    put("private", [("lake/_INCOMPLETE", marker), ("lake/k=c/part-a00002-00000-0123abcd.ion", "stray")]);
    let said = append("s3://private/nights/");
    assert!(said.contains("unfinished append that were removed: 1") && said.contains("nights/1.json: 1"), "{said}");
    assert_eq!(
        exits(0, command(&scratch, &["cat", url])),
        "{\"k\":\"../é %\"}\n{\"k\":\"b\"}\n{\"k\":\"b\",\"n\":2}\n"
    );
}

#[test]
#[ignore = "needs the S3 server of .ci/s3"]
fn of_appends_that_commit_at_once_to_a_bucket_only_whole_ones_count() {
    let (url, options) = ("s3://private/race/", FolderOptions { append: true, ..FolderOptions::default() });
    let mut expected = String::new();
    for round in 0..5 {
        let prepare = |n| {
            let (mut output, line) =
                (Output::folder(url, "ndjson", &options, &credentials()).unwrap(), format!("[{round},{n}]\n"));
            let format = tapemill::Format::Ndjson { zstd: false };
            tapemill::convert_uncommitted(&line.as_bytes(), &mut output, &format, &Default::default()).unwrap();
            (output, line)
        };
        let commits =
            [0, 1, 2].map(prepare).map(|(output, line)| std::thread::spawn(|| output.commit().map(|()| line)));
        let won: Vec<_> = commits.into_iter().filter_map(|commit| commit.join().unwrap().ok()).collect();
        assert_eq!(won.len(), 1);
        expected += &won[0];
        assert_eq!(read(url).unwrap(), expected);
    }
    assert!(!has_open_upload("race/"));
}
