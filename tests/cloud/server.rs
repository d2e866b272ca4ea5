//! Small servers on loopback that misbehave on request.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

pub struct Server {
    pub url: String,
    connections: Arc<AtomicUsize>,
}

pub struct Request {
    /// Counted from 0.
    pub number: usize,
    pub method: String,
    pub target: String,
    pub headers: Vec<String>,
    pub body: Vec<u8>,
    pub range: Option<Range<usize>>,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }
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
        Self::slow_to_read(Duration::ZERO, move |request, client| client.write_all(&answer(request)))
    }

    /// As `http`, with a `pause` after each 128 KiB of a body's first 8 MiB, and with the connection in `answer`'s hands.
    pub fn slow_to_read(
        pause: Duration,
        answer: impl Fn(&Request, &mut TcpStream) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self::start(move |number, mut client| {
            let mut reader = BufReader::new(&client);
            let lines = reader.by_ref().lines().map_while(Result::ok);
            let headers: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let mut words = headers.first().map_or("", String::as_str).split(' ').map(str::to_owned);
            let (method, target) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
            let mut request = Request { number, method, target, headers, body: Vec::new(), range: None };
            let range = request.header("range").and_then(|range| range.strip_prefix("bytes=")?.split_once('-'));
            request.range = range.map(|(first, last)| first.parse().unwrap()..last.parse::<usize>().unwrap() + 1);
            request.body = vec![0; request.header("content-length").map_or(0, |len| len.parse().unwrap())];
            for (count, step) in request.body.chunks_mut(128 << 10).enumerate() {
                reader.read_exact(step)?;
                thread::sleep(if count < 64 { pause } else { Duration::ZERO });
            }
            answer(&request, &mut client)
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

/// Says nothing more until the client hangs up.
pub fn fall_silent(client: &mut TcpStream) -> io::Result<()> {
    io::copy(client, &mut io::sink()).map(drop)
}
