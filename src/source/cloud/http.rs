//! An `http://` or `https://` URL as an input.

use std::io::{self, ErrorKind, Read};
use std::ops::Range;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use futures_util::{StreamExt, TryStreamExt};
use object_store::client::HttpResponse;
use reqwest::StatusCode;
use reqwest::header::{CONTENT_LENGTH, CONTENT_RANGE, ETAG, HeaderName, LAST_MODIFIED, RANGE};
use url::Url;

use super::client::{Client, Reach, Reading};
use super::failure::refusal;
use super::object::{Object, Pieces, Ranged, Remote, Stamp};
use super::patience::Patience;
use super::{Task, describe};
use crate::source::location::without_secrets;
use crate::source::{Credentials, Input};

/// An answer of up to this size is kept when it comes in place of a range, and is not asked for again.
const MOST_KEPT: u64 = 1 << 20;

pub(super) fn input(text: &str, credentials: &Credentials) -> io::Result<Input<'static>> {
    let invalid = |cause: String| io::Error::new(ErrorKind::InvalidInput, cause);
    let mut url = Url::parse(text).map_err(|error| invalid(format!("not a URL: {error}")))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(invalid("a URL may not hold a user name or password".to_owned()));
    }
    url.set_fragment(None);
    let reach = if url.scheme() == "http" { Reach::Anywhere } else { Reach::HttpsOnly };
    let client = Client::new(reach, Patience::new(text, credentials))?;
    Task::run(Arc::new(Resource { url, client }).probe(without_secrets(text)))
}

struct Resource {
    url: Url,
    client: Client,
}

impl Resource {
    /// Asks for the first byte. Not HEAD: a signed URL is good for one method only, and this shows whether ranges work.
    async fn probe(self: Arc<Self>, name: String) -> io::Result<Input<'static>> {
        let answer = self.ask(Some(0..1)).await?;
        let promised = match answer.status() {
            StatusCode::RANGE_NOT_SATISFIABLE => None,
            StatusCode::PARTIAL_CONTENT => match stamp(&answer, 0) {
                // Ranges are safe only if a change between them would be noticed.
                Some(stamp) if stamp.version.is_some() => {
                    let (patience, url) =
                        (self.client.patience.clone(), self.url.query().is_none().then(|| self.url.to_string()));
                    return Ok(Input::new(name, Object { remote: self, stamp, patience, url }));
                }
                stamp => stamp.map(|stamp| stamp.size),
            },
            _ => {
                let len = header(&answer, CONTENT_LENGTH).and_then(|len| len.parse().ok());
                let body = pieces(answer).await?;
                if len.is_some_and(|len| len <= MOST_KEPT)
                    && let Ok(all) = body.try_collect::<Vec<_>>().await
                {
                    return Ok(Input::reader(name, io::Cursor::new(all.concat())));
                }
                len
            }
        };
        Ok(Input::reader(
            name,
            Whole { unasked: Some(self), rest: None, held: Bytes::new(), owed: promised.unwrap_or(0) },
        ))
    }

    async fn ask(&self, range: Option<Range<u64>>) -> io::Result<HttpResponse> {
        let mut request = Client::get(self.url.as_str())?;
        let Some(Range { start, end }) = range else { return self.client.send(&request, Reading::Once).await };
        request.headers_mut().insert(RANGE, format!("bytes={start}-{}", end - 1).parse().map_err(describe)?);
        self.client.send(&request, Reading::Resumable).await
    }
}

#[async_trait::async_trait]
impl Remote for Resource {
    async fn get(&self, range: Range<u64>) -> io::Result<Ranged> {
        let answer = self.ask(Some(range.clone())).await?;
        let stamp = stamp(&answer, range.start);
        let body = pieces(answer).await?;
        Ok(Ranged {
            stamp: stamp.ok_or_else(|| io::Error::other("the server sent another range than was asked for"))?,
            body,
        })
    }
}

fn header(answer: &HttpResponse, name: HeaderName) -> Option<&str> {
    answer.headers().get(name)?.to_str().ok()
}

/// What an answer says of the whole, if it is a range from `start`.
fn stamp(answer: &HttpResponse, start: u64) -> Option<Stamp> {
    let (first, rest) = header(answer, CONTENT_RANGE)?.strip_prefix("bytes ")?.split_once('-')?;
    let size = rest.split_once('/')?.1.parse().ok()?;
    let is_as_asked = answer.status() == StatusCode::PARTIAL_CONTENT && first.parse() == Ok(start);
    is_as_asked.then(|| Stamp::new(size, header(answer, ETAG), header(answer, LAST_MODIFIED).map(str::to_owned)))
}

/// The body of a success.
async fn pieces(answer: HttpResponse) -> io::Result<Pieces> {
    let (status, body) = (answer.status(), answer.into_body());
    if !status.is_success() {
        return Err(refusal(status, &body.bytes().await.unwrap_or_default()));
    }
    Ok(body.bytes_stream().map_err(describe).boxed())
}

/// One plain request, made at the first read, for servers without ranges or a version.
struct Whole {
    unasked: Option<Arc<Resource>>,
    rest: Option<Pieces>,
    held: Bytes,
    /// What has yet to come of the length that the probe gave.
    owed: u64,
}

impl Read for Whole {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(resource) = self.unasked.take() {
            self.rest = Some(Task::run(async move { pieces(resource.ask(None).await?).await })?);
        }
        while self.held.is_empty()
            && let Some(mut rest) = self.rest.take()
        {
            let next = async move { Ok(rest.try_next().await?.map(|piece| (piece, Some(rest)))) };
            (self.held, self.rest) = Task::run(next)?.unwrap_or_default();
            self.owed = self.owed.saturating_sub(self.held.len() as u64);
        }
        if self.held.is_empty() && self.owed > 0 {
            let owed = self.owed;
            return Err(io::Error::other(format!(
                "the body ended {owed} bytes short of the length that the server gave"
            )));
        }
        (&mut self.held).reader().read(buffer)
    }
}
