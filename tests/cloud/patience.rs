//! Servers that are busy, slow or silent.

use std::io::Write;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tapemill::Result;
use tapemill::source::{ByteSource, Credentials, Location};

use crate::server::{Server, fall_silent, ranged, reply};
use crate::support::{Scratch, assert_fails, exits, ndjson, rows};

const TAG: &str = "ETag: \"1\"";

/// The records, and what the user was told.
fn read(server: &Server, patience: Duration) -> (Result<String>, String) {
    let told = Arc::new(Mutex::new(String::new()));
    let news = told.clone();
    let credentials =
        Credentials::default().patience(patience).on_wait(move |line| news.lock().unwrap().push_str(line));
    let records = ndjson(&Location::new(format!("{}/a?key=SECRET", server.url)).authorize(&credentials));
    let told = told.lock().unwrap().clone();
    assert!(!told.contains("SECRET"), "{told}");
    (records, told)
}

#[test]
fn a_busy_server_is_waited_for_however_many_tries_that_takes() {
    let server = Server::http(|request| match request.number {
        0..12 => reply("503 Service Unavailable", "", b"<Error><Code>SlowDown</Code></Error>"),
        12 => reply("429 Too Many Requests", "", b""),
        13 => Vec::new(),
        _ => ranged(request, TAG, b"1"),
    });
    let (records, told) = read(&server, Duration::from_secs(8));
    assert_eq!(records.unwrap(), "1\n");
    assert!(told.contains("/a: the server answered 503 Service Unavailable (SlowDown); trying again"), "{told}");
}

#[test]
fn patience_ends_with_the_cause() {
    let (scratch, server) = (Scratch::new(), Server::http(|_| reply("503 Service Unavailable", "", b"")));
    let said = exits(1, scratch.command(&["validate", &server.url, "--patience=1"]));
    assert!(said.starts_with("warning: ") && said.ends_with("Unavailable; gave up after 1 s (--patience)\n"), "{said}");
}

#[test]
fn a_silent_server_is_reported_and_given_up_on() {
    let cut_answers = [&b""[..], b"HTTP/1.1 200 OK\r\n\r\n1"];
    for cut in cut_answers {
        let server = Server::slow_to_read(Duration::ZERO, move |_, client| {
            client.write_all(cut).and_then(|()| fall_silent(client))
        });
        let (records, told) = read(&server, Duration::from_secs(1));
        assert_fails(records, "does not answer");
        assert!(told.contains("still waiting"), "{told}");
    }
}

#[test]
fn a_download_goes_on_from_where_it_stalled_or_broke() {
    let (text, content) = (rows(0..2000), rows(0..2000));
    let server = Server::slow_to_read(Duration::ZERO, move |request, client| {
        let answer = ranged(request, TAG, content.as_bytes());
        client.write_all(&answer[..answer.len().min(4000)])?;
        if request.number == 3 { fall_silent(client) } else { Ok(()) }
    });
    assert!(read(&server, Duration::from_secs(3)).0.unwrap() == text);
}

#[test]
fn a_download_that_moves_may_outlast_the_patience() {
    let server = Server::slow_to_read(Duration::ZERO, |_, client| {
        client.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\n")?;
        (0..50).try_for_each(|_| {
            std::thread::sleep(Duration::from_millis(50));
            client.write_all(b"1\n")
        })
    });
    assert_eq!((read(&server, Duration::from_secs(2)).0.unwrap(), server.connections()), ("1\n".repeat(50), 1));
}
