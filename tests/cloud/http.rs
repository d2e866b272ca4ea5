//! HTTP input, and what S3 does before it has a server.

use tapemill::source::{Location, Split};

use crate::server::{Server, ranged, reply};
use crate::support::{Scratch, assert_fails, exits, gzip, ndjson, rows};

const TAG: &str = "ETag: \"1\"";

#[test]
fn ranges_are_fetched_through_errors_and_dropped_connections() {
    for version in [TAG, "ETag: W/\"1\"", "Last-Modified: Tue, 01 Sep 2026 00:00:00 GMT"] {
        let (text, content) = (rows(0..200_000), rows(0..200_000));
        let server = Server::http(move |request| match request.number {
            0 | 4 => reply("503 Service Unavailable", "", b""),
            2 | 5 => ranged(request, version, content.as_bytes())[..100_000].to_vec(),
            _ => ranged(request, version, content.as_bytes()),
        });
        assert!(ndjson(&Location::new(&server.url)).unwrap() == text, "{version}");
        assert!(server.connections() >= 9);
    }
}

#[test]
fn a_server_without_ranges_or_a_length_is_read_as_a_stream() {
    let chunked =
        |end: &str| format!("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n1\n\r\n1\r\n2\r\n{end}");
    let server = Server::http(move |request| match request.target.as_str() {
        "/whole" => reply("200 OK", "", &gzip("1 2")),
        "/chunked" => chunked("0\r\n\r\n").into(),
        "/cut" => chunked("").into(),
        _ => ranged(request, TAG, b""),
    });
    let read = |path| ndjson(&Location::new(format!("{}/{path}", server.url)));
    assert_eq!(["whole", "chunked", "empty"].map(|path| read(path).unwrap()), ["1\n2\n", "1\n2\n", ""]);
    assert_fails(read("cut"), "/cut: ");
}

#[test]
fn an_object_that_changes_between_ranges_is_an_error() {
    for (later_version, later_len) in [("ETag: \"2\"", 3 << 20), (TAG, 2 << 20), (TAG, 10)] {
        let server = Server::http(move |request| match request.number {
            0 | 1 => ranged(request, TAG, &vec![b' '; 3 << 20]),
            _ => ranged(request, later_version, &vec![b' '; later_len]),
        });
        assert_fails(ndjson(&Location::new(&server.url)), "changed while it was read");
    }
}

#[test]
fn a_query_is_sent_but_never_shown() {
    let server = Server::http(|request| match request.target.as_str() {
        "/a%20b.ndjson?key=SECRET" | "/a%20b.ndjson" => ranged(request, TAG, b"1\n2\n3\n"),
        _ => reply("403 Forbidden", "", request.target.as_bytes()),
    });
    let at = |path| Location::new(format!("{}/{path}", server.url));
    let (signed, plain) = (at("a%20b.ndjson?key=SECRET"), at("a%20b.ndjson"));
    assert_eq!(ndjson(&signed).unwrap(), "1\n2\n3\n");
    let last_line = |source| tapemill::splits(source, 4, &Default::default()).unwrap()[1].to_line();
    assert_eq!(ndjson(&last_line(&plain).unwrap().parse::<Split<'_>>().unwrap()).unwrap(), "3\n");
    let said = [
        assert_fails(ndjson(&at("other?key=SECRET")), "403 Forbidden"),
        assert_fails(last_line(&signed), "query"),
        assert_fails(ndjson(&Location::new(server.url.replace("//", "//me:SECRET@"))), "password"),
    ];
    assert!(!said.concat().contains("SECRET"), "{said:?}");
}

#[test]
fn instance_metadata_is_not_asked_unless_requested() {
    let (scratch, mock) = (Scratch::new(), Server::http(|_| reply("400 Bad Request", "", b"")));
    let run = |flags: &[&str]| {
        let mut command = scratch.command(&["validate", "s3://bucket/key"]);
        exits(1, command.args(flags).env("AWS_ENDPOINT_URL", &mock.url).env("AWS_METADATA_ENDPOINT", &mock.url))
    };
    assert!(run(&[]).contains("--anonymous"));
    assert_eq!(mock.connections(), 0);
    run(&["--instance-metadata"]);
    assert!(mock.connections() > 0);
}

#[test]
fn a_reply_that_quotes_credentials_is_not_passed_on() {
    let body = b"<Error><Code>InvalidToken</Code><Token-0>SECRET</Token-0></Error>";
    let (scratch, mock) = (Scratch::new(), Server::http(|_| reply("400 Bad Request", "", body)));
    let mut command = scratch.command(&["validate", "s3://bucket/prefix/"]);
    command.envs(["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"].map(|name| (name, "SECRET")));
    let said = exits(1, command.env("AWS_ENDPOINT_URL", &mock.url));
    assert_eq!(said, "error: s3://bucket/prefix/: the server answered 400 Bad Request (InvalidToken)\n");
}

#[test]
fn a_success_without_the_whole_content_is_an_error() {
    for status in ["202 Accepted", "204 No Content", "206 Partial Content"] {
        for is_probe_sound in [false, true] {
            let server = Server::http(move |request| match request.range {
                Some(_) if is_probe_sound => ranged(request, "X-Version: none", b"1\n2\n"),
                _ => reply(status, "", b""),
            });
            assert_fails(ndjson(&Location::new(&server.url)), status);
        }
    }
}

#[test]
fn a_body_shorter_than_the_probe_said_is_an_error() {
    let answers = [b"HTTP/1.1 200 OK\r\n\r\n1\n".to_vec(), reply("200 OK", "", b"1\n"), reply("200 OK", "", b"")];
    for (short, takes_ranges) in answers.iter().flat_map(|short| [(short.clone(), true), (short.clone(), false)]) {
        let server = Server::http(move |request| match request.range {
            Some(_) if takes_ranges => ranged(request, "X-Version: none", b"1\n2\n"),
            Some(_) => reply("200 OK", "", &vec![b' '; 2 << 20]),
            None => short.clone(),
        });
        assert_fails(ndjson(&Location::new(&server.url)), "short of the length");
    }
}

#[test]
fn a_small_answer_is_asked_for_once() {
    let server = Server::http(|request| reply("200 OK", "", ["1 2", "3"][request.number].as_bytes()));
    assert_eq!((ndjson(&Location::new(&server.url)).unwrap().as_str(), server.connections()), ("1\n2\n", 1));
}

#[test]
fn a_redirect_does_not_pass_the_query_on() {
    let next =
        Server::http(|request| reply("200 OK", "", request.headers.concat().contains("SECRET").to_string().as_bytes()));
    let location = format!("Location: {}\r\n", next.url);
    let first = Server::http(move |_| reply("302 Found", &location, b""));
    assert_eq!(ndjson(&Location::new(format!("{}/?key=SECRET", first.url))).unwrap(), "false\n");
}

#[test]
fn plain_http_needs_no_certificates() {
    let (scratch, server) = (Scratch::new(), Server::http(|request| ranged(request, TAG, b"1")));
    let mut command = scratch.command(&["convert", &server.url, "--format=ndjson"]);
    command.env("SSL_CERT_FILE", scratch.write("none/empty.pem", "")).env("SSL_CERT_DIR", scratch.path("none"));
    assert_eq!(exits(0, command), "1\n");
}
