//! S3 against servers in the tests, for what a real one would not do on request.

use std::io::Write;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tapemill::sink::Output;
use tapemill::source::{ByteSource, Credentials, Location};

use crate::server::{Request, Server, ranged, reply};
use crate::support::{Scratch, assert_fails, exits, ndjson};

const MIB: usize = 1 << 20;
const VERSION: &str = "ETag: \"1\"\r\nLast-Modified: Tue, 01 Sep 2026 00:00:00 GMT";

fn credentials(server: &Server) -> Credentials {
    Credentials::keys("id", "secret", None).endpoint(&server.url)
}

/// Lists and serves the `objects` of the bucket `b`, whatever prefix is asked for.
fn serve(request: &Request, objects: &[(&str, &str)]) -> Vec<u8> {
    if let Some((_, text)) = objects.iter().find(|(key, _)| request.target == format!("/b/{key}")) {
        return ranged(request, VERSION, text.as_bytes());
    }
    let entry = |(key, text): &(&str, &str)| {
        let version = "<ETag>\"1\"</ETag><LastModified>2026-09-01T00:00:00Z</LastModified>";
        format!("<Contents><Key>{key}</Key><Size>{}</Size>{version}</Contents>", text.len())
    };
    let entries: String = objects.iter().map(entry).collect();
    reply("200 OK", "", format!("<ListBucketResult>{entries}</ListBucketResult>").as_bytes())
}

/// The method and the body's length of each request.
type Log = Arc<Mutex<Vec<(String, usize)>>>;

/// Takes uploads, but lets `mishap` answer first.
fn receiver(pause: Duration, mishap: impl Fn(&Request) -> Option<Vec<u8>> + Send + Sync + 'static) -> (Server, Log) {
    let log = Log::default();
    let requests = log.clone();
    let server = Server::slow_to_read(pause, move |request, client| {
        requests.lock().unwrap().push((request.method.clone(), request.body.len()));
        let sound = || reply("200 OK", "ETag: \"1\"\r\n", b"<Result><UploadId>u</UploadId><ETag>1</ETag></Result>");
        client.write_all(&mishap(request).unwrap_or_else(sound))
    });
    (server, log)
}

fn lengths(log: &Log, method: &str) -> Vec<usize> {
    let mut lengths: Vec<_> = log.lock().unwrap().iter().filter(|sent| sent.0 == method).map(|sent| sent.1).collect();
    lengths.sort_unstable();
    lengths
}

fn upload(credentials: &Credentials, len: usize) -> tapemill::Result<()> {
    let mut output = Output::new("s3://b/out", credentials)?;
    output.write_all(&vec![b' '; len]).unwrap();
    output.commit()
}

#[test]
fn a_prefix_with_nothing_to_read_is_an_error() {
    let read = |objects: &'static [(&str, &str)]| {
        let server = Server::http(move |request| serve(request, objects));
        ndjson(&Location::new("s3://b/d/").authorize(&credentials(&server)))
    };
    assert_fails(read(&[]), "no object");
    assert_fails(read(&[("d/", ""), ("d/_a.json", "1"), ("d/below/", "")]), "no file to read");
    assert_fails(read(&[("d/a.json", "1"), ("d/b.json.gz", "")]), "cut short");
    assert_eq!(read(&[("d/a.json", "")]).unwrap(), "");
    assert_eq!(read(&[("d/a.gz/", ""), ("d/a.gz/b.json", "1")]).unwrap(), "1\n");
}

#[test]
fn a_success_without_content_is_no_object_and_no_listing() {
    let server = Server::http(|_| reply("202 Accepted", &format!("{VERSION}\r\n"), b""));
    for url in ["s3://b/a.json", "s3://b/d/"] {
        assert_fails(ndjson(&Location::new(url).authorize(&credentials(&server))), "202 Accepted");
    }
}

#[test]
fn a_listing_or_an_object_that_breaks_off_is_asked_for_again() {
    let server = Server::http(|request| {
        let answer = serve(request, &[("d/a.json", "1 2 3 4 5")]);
        answer[..answer.len() - if request.number % 2 == 0 { 3 } else { 0 }].to_vec()
    });
    assert_eq!(ndjson(&Location::new("s3://b/d/").authorize(&credentials(&server))).unwrap(), "1\n2\n3\n4\n5\n");
}

#[test]
fn all_parts_of_an_upload_but_the_last_have_one_size() {
    let (server, log) = receiver(Duration::ZERO, |_| None);
    upload(&credentials(&server).upload_part_size(5 << 20), 26 * MIB).unwrap();
    assert_eq!(lengths(&log, "PUT"), [1, 5, 5, 5, 5, 5].map(|size| size * MIB));
    assert!(lengths(&log, "DELETE").is_empty());
    assert_fails(upload(&credentials(&server).upload_part_size(1 << 20), 1), "from 5MiB");
}

#[test]
fn each_step_of_an_upload_is_retried() {
    let (server, log) = receiver(Duration::ZERO, |request| match request.number {
        0 => Some(reply("503 Service Unavailable", "", b"")),
        2 => Some(reply("400 Bad Request", "", b"<Error><Code>RequestTimeout</Code></Error>")),
        3 => Some(Vec::new()),
        5 => Some(reply("200 OK", "", b"<Error><Code>InternalError</Code></Error>")),
        _ => None,
    });
    upload(&credentials(&server), 100).unwrap();
    assert_eq!((lengths(&log, "PUT"), lengths(&log, "POST").len()), (vec![100; 3], 4));
}

#[test]
fn an_upload_that_fails_is_aborted_and_not_completed() {
    let (server, log) =
        receiver(Duration::ZERO, |request| (request.method == "PUT").then(|| reply("403 Forbidden", "", b"")));
    assert_fails(upload(&credentials(&server), 100), "403 Forbidden");
    assert_eq!((lengths(&log, "POST").len(), lengths(&log, "DELETE").len()), (1, 1));
}

#[test]
fn an_upload_that_moves_may_outlast_the_patience() {
    let (server, log) = receiver(Duration::from_millis(50), |_| None);
    upload(&credentials(&server).patience(Duration::from_millis(2500)), 16 * MIB).unwrap();
    assert_eq!(lengths(&log, "PUT"), [16 * MIB]);
}

#[cfg(unix)]
#[test]
fn an_interrupt_aborts_the_upload() {
    let (scratch, (server, log)) = (Scratch::new(), receiver(Duration::ZERO, |_| None));
    let mut command = scratch.command(&["convert", "-o", "s3://b/out.ion", "--anonymous"]);
    let mut child = command.env("AWS_ENDPOINT_URL", &server.url).stdin(std::process::Stdio::piped()).spawn().unwrap();
    // The pipe takes all this only after the upload has begun.
    let mut stdin = child.stdin.take().unwrap();
    stdin.write_all(&vec![b' '; 2 * MIB]).unwrap();
    // SAFETY: the process is our child, and has not been waited for.
    unsafe { libc::kill(child.id() as i32, libc::SIGTERM) };
    assert!(!child.wait().unwrap().success());
    assert_eq!((lengths(&log, "POST").len(), lengths(&log, "DELETE").len()), (1, 1));
}

#[test]
fn a_containers_token_gets_the_keys_that_sign() {
    let server = Server::http(|request| match (request.target.as_str(), request.header("authorization")) {
        ("/keys", Some("SECRET")) | ("/open", None) => {
            let keys =
                br#"{"AccessKeyId":"lent","SecretAccessKey":"s","Token":"t","Expiration":"2999-01-01T00:00:00Z"}"#;
            reply("200 OK", "", keys)
        }
        ("/broken", _) => reply("200 OK", "", br#"{"SecretAccessKey":"SECRET" ?"#),
        (_, Some(signed))
            if signed.contains("Credential=lent/") && request.header("x-amz-security-token") == Some("t") =>
        {
            serve(request, &[("d/a.json", "1")])
        }
        _ => reply("401 Unauthorized", "", request.headers.concat().as_bytes()),
    });
    let scratch = Scratch::new();
    let run = |status, path: &str, variables: &[(&str, &str)]| {
        let mut command = scratch.command(&["convert", "s3://b/d/", "--format=ndjson"]);
        command.env("AWS_ENDPOINT_URL", &server.url).env("AWS_METADATA_ENDPOINT", &server.url);
        exits(
            status,
            command.env("AWS_CONTAINER_CREDENTIALS_FULL_URI", format!("{}{path}", server.url)).envs(variables.to_vec()),
        )
    };
    let (token, file) = ("AWS_CONTAINER_AUTHORIZATION_TOKEN", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
    scratch.write("token", "SECRET\n");
    assert_eq!(run(0, "/keys", &[(token, "SECRET")]), "1\n");
    assert_eq!(run(0, "/keys", &[(token, "stale"), (file, "token")]), "1\n");
    assert_eq!(run(0, "/open", &[]), "1\n");
    for (path, value) in [("/keys", "other-SECRET"), ("/keys", "SECRET\nX: y"), ("/broken", "SECRET")] {
        let said = run(1, path, &[(token, value)]);
        assert!(said.contains("the container's credentials") && !said.contains("SECRET"), "{said}");
    }
}
