//! Small servers on loopback that misbehave on request.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;

pub struct Server {
    pub url: String,
    connections: Arc<AtomicUsize>,
}

pub struct Request {
    /// Counted from 0.
    pub number: usize,
    pub target: String,
    pub range: Option<Range<usize>>,
}

impl Server {
    fn start(serve: impl Fn(usize, TcpStream) -> io::Result<()> + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), connections: Arc::default() };
        let (serve, connections) = (Arc::new(serve), server.connections.clone());
        thread::spawn(move || {
            for client in listener.incoming() {
                let (serve, number) = (serve.clone(), connections.fetch_add(1, SeqCst));
                thread::spawn(move || serve(number, client?));
            }
        });
        server
    }

    /// Takes one request on each connection, and sends the bytes that `answer` gives.
    pub fn http(answer: impl Fn(&Request) -> Vec<u8> + Send + Sync + 'static) -> Self {
        Self::start(move |number, mut client| {
            let lines = BufReader::new(&client).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let range = head.iter().find_map(|line| line.strip_prefix("range: bytes=")?.split_once('-'));
            let range = range.map(|(first, last)| first.parse().unwrap()..last.parse::<usize>().unwrap() + 1);
            let target = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default().to_owned();
            client.write_all(&answer(&Request { number, target, range }))
        })
    }

    /// Passes connections on to `url`, but drops the first `drops` of them in the middle of an answer.
    pub fn flaky_proxy(url: &str, drops: usize) -> Self {
        let address = url.strip_prefix("http://").unwrap().to_owned();
        Self::start(move |number, mut client| {
            let server = TcpStream::connect(&address)?;
            let (mut from, mut to) = (client.try_clone()?, server.try_clone()?);
            thread::spawn(move || io::copy(&mut from, &mut to));
            io::copy(&mut server.take(if number < drops { 300_000 } else { u64::MAX }), &mut client)?;
            client.shutdown(Shutdown::Both)
        })
    }

    pub fn connections(&self) -> usize {
        self.connections.load(SeqCst)
    }
}

pub fn reply(status: &str, headers: &str, body: &[u8]) -> Vec<u8> {
    let head = format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n{headers}\r\n", body.len());
    [head.as_bytes(), body].concat()
}

/// The range of `content` that was asked for. `version` is an `ETag` or `Last-Modified` header.
pub fn ranged(request: &Request, version: &str, content: &[u8]) -> Vec<u8> {
    match request.range.clone() {
        None => reply("200 OK", "", content),
        Some(range) if range.start >= content.len() => reply("416 Range Not Satisfiable", "", b""),
        Some(Range { start, end }) => {
            let end = end.min(content.len());
            let headers = format!("{version}\r\nContent-Range: bytes {start}-{}/{}\r\n", end - 1, content.len());
            reply("206 Partial Content", &headers, &content[start..end])
        }
    }
}
