//! The HTTP client under every request, which retries and times out only for lack of progress.
//!
//! `object_store`'s own client cannot see whether an upload moves, and retries without a word to the user.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::{TryStreamExt, stream};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpRequestBody, HttpResponse, HttpResponseBody,
    HttpService,
};
use object_store::{ClientConfigKey, ClientOptions};
use reqwest::header::{RANGE, RETRY_AFTER};
use reqwest::{Method, Response, StatusCode};

use super::failure::{error_code, refusal, root_cause};
use super::patience::{Patience, Retries};
use crate::sequencer::lock;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// An upload's progress is seen in steps of this size.
const UPLOAD_STEP: usize = 16 << 10;
/// As much of a refusal as is searched for its error code.
const LONGEST_REFUSAL: usize = 64 << 10;

/// Where a client's requests may go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    HttpsOnly,
    Anywhere,
    /// To a neighbour whose answers a proxy must not see.
    Direct,
}

#[derive(Debug)]
pub(super) struct Client {
    http: reqwest::Client,
    pub patience: Arc<Patience>,
    has_connected: AtomicBool,
}

/// How the body of a successful answer is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reading {
    /// Into memory, as part of the try.
    Whole,
    /// By the caller, who can ask for the rest if it breaks off.
    Resumable,
    /// By the caller, who has only this one chance.
    Once,
}

enum Failure {
    Final(io::Error),
    /// With the pause that the server asked for.
    Passing(io::Error, Duration),
}

impl From<io::Error> for Failure {
    fn from(cause: io::Error) -> Self {
        Self::Passing(cause, Duration::ZERO)
    }
}

impl Client {
    pub fn new(reach: Reach, patience: Arc<Patience>) -> io::Result<Self> {
        let builder = || {
            let builder = reqwest::Client::builder()
                .user_agent(concat!("tapemill/", env!("CARGO_PKG_VERSION")))
                .https_only(reach == Reach::HttpsOnly)
                .connect_timeout(CONNECT_TIMEOUT)
                .http1_only()
                // A redirect would hand a signed URL to the next server.
                .referer(false)
                // Ranges and lengths are those of the stored bytes.
                .no_gzip()
                .no_brotli()
                .no_zstd()
                .no_deflate();
            if reach == Reach::Direct { builder.no_proxy() } else { builder }
        };
        let http = match builder().build() {
            // The system has no CA certificates, which plain HTTP needs only if it is redirected to HTTPS.
            Err(_) if reach != Reach::HttpsOnly => builder().tls_certs_only([]).build(),
            built => built,
        };
        Ok(Self { http: http.map_err(transport_error)?, patience, has_connected: AtomicBool::default() })
    }

    pub fn get(url: &str) -> io::Result<HttpRequest> {
        let mut request = HttpRequest::new(HttpRequestBody::empty());
        *request.uri_mut() = url.parse().map_err(|error| io::Error::new(io::ErrorKind::InvalidInput, error))?;
        Ok(request)
    }

    /// Tries until there is an answer that another try would not change. That may be a refusal.
    pub async fn send(&self, request: &HttpRequest, reading: Reading) -> io::Result<HttpResponse> {
        let mut retries: Option<Retries<'_>> = None;
        loop {
            let (moved, limit) = (Arc::new(Mutex::new(Instant::now())), self.patience.limit);
            let left = limit.saturating_sub(retries.as_ref().map_or(Duration::ZERO, Retries::waited));
            // The last megabytes of an upload leave the socket's buffer unseen, which on a slow line takes minutes.
            let silence = if request.body().content_length() > 0 { limit } else { self.patience.longest_silence() };
            let silence = silence.min(left.max(self.patience.moment()));
            let (cause, asked) = match self.try_once(request, reading, &moved, silence).await {
                Ok(answer) => return Ok(answer),
                Err(Failure::Final(cause)) => return Err(cause),
                Err(Failure::Passing(cause, asked)) => (cause, asked),
            };
            let moved = *lock(&moved);
            retries.get_or_insert_with(|| Retries::new(&self.patience, moved)).pause(cause, asked).await?;
        }
    }

    async fn try_once(
        &self,
        request: &HttpRequest,
        reading: Reading,
        moved: &Arc<Mutex<Instant>>,
        silence: Duration,
    ) -> Result<HttpResponse, Failure> {
        let sent = self.http.request(request.method().clone(), request.uri().to_string());
        let sent = sent.headers(request.headers().clone()).body(watched_upload(request.body(), moved.clone()));
        let mut response = self.patience.watch(moved, silence, sent.send()).await?.map_err(|error| {
            // A server that was never reached is more likely misspelt than busy.
            let is_unknown = error.is_connect() && !self.has_connected.load(Relaxed);
            let is_final = is_unknown || error.is_builder() || error.is_redirect();
            if is_final { Failure::Final(transport_error(error)) } else { transport_error(error).into() }
        })?;
        self.has_connected.store(true, Relaxed);
        let (status, headers) = (response.status(), std::mem::take(response.headers_mut()));
        check_delivers(request, status).map_err(Failure::Final)?;

        let body = if status.is_success() && reading != Reading::Whole {
            let silence = if reading == Reading::Once { self.patience.limit } else { self.patience.longest_silence() };
            watched_download(response, self.patience.clone(), silence)
        } else {
            let mut body = Vec::new();
            while (status.is_success() || body.len() < LONGEST_REFUSAL)
                && let Some(piece) = next_piece(&mut response, &self.patience, silence).await?
            {
                body.extend_from_slice(&piece);
            }
            if is_passing(request.method(), status, &body) {
                let asked = headers.get(RETRY_AFTER).and_then(|seconds| seconds.to_str().ok()?.parse().ok());
                return Err(Failure::Passing(refusal(status, &body), Duration::from_secs(asked.unwrap_or(0))));
            }
            body.into()
        };
        if status.is_success() {
            self.patience.renew();
        }
        let mut answer = HttpResponse::new(body);
        (*answer.status_mut(), *answer.headers_mut()) = (status, headers);
        Ok(answer)
    }
}

/// Some successes, such as `202 Accepted`, come without what was asked for.
fn check_delivers(request: &HttpRequest, status: StatusCode) -> io::Result<()> {
    match status.as_u16() {
        200 | 203 => Ok(()),
        206 if request.headers().contains_key(RANGE) => Ok(()),
        _ if !status.is_success() || !request.method().is_safe() => Ok(()),
        _ => Err(io::Error::other(format!("the server answered {status}, which is not the whole content"))),
    }
}

/// Whether the same request may do better later. S3 can fail a POST in the body of a `200 OK`.
fn is_passing(method: &Method, status: StatusCode, body: &[u8]) -> bool {
    let may_hold_error = !status.is_success() || method == Method::POST;
    let code = may_hold_error.then(|| error_code(body)).flatten();
    matches!(status.as_u16(), 408 | 429 | 500 | 502..)
        || matches!(code.as_deref(), Some("InternalError" | "RequestTimeout" | "ServiceUnavailable" | "SlowDown"))
}

fn watched_upload(body: &HttpRequestBody, moved: Arc<Mutex<Instant>>) -> reqwest::Body {
    if let Some(small) = body.as_bytes() {
        return small.clone().into();
    }
    let steps = |bytes: Bytes| {
        let starts = (0..bytes.len()).step_by(UPLOAD_STEP);
        stream::iter(starts.map(move |at| Ok::<_, HttpError>(bytes.slice(at..bytes.len().min(at + UPLOAD_STEP)))))
    };
    let steps = body.clone().into_data_stream().map_ok(steps).try_flatten();
    reqwest::Body::wrap_stream(steps.inspect_ok(move |_| *lock(&moved) = Instant::now()))
}

fn watched_download(response: Response, patience: Arc<Patience>, silence: Duration) -> HttpResponseBody {
    let frames = stream::try_unfold((response, patience), move |(mut response, patience)| async move {
        let piece = next_piece(&mut response, &patience, silence).await.map_err(not_to_retry)?;
        Ok(piece.map(|piece| (Frame::data(piece), (response, patience))))
    });
    HttpResponseBody::new(StreamBody::new(frames))
}

async fn next_piece(response: &mut Response, patience: &Patience, silence: Duration) -> io::Result<Option<Bytes>> {
    patience.watch(&Mutex::new(Instant::now()), silence, response.chunk()).await?.map_err(transport_error)
}

fn transport_error(error: reqwest::Error) -> io::Error {
    let what = if error.is_connect() { "cannot connect: " } else { "" };
    io::Error::other(format!("{what}{}", root_cause(&error.without_url())))
}

fn not_to_retry(cause: io::Error) -> HttpError {
    HttpError::new(HttpErrorKind::Unknown, cause)
}

#[async_trait::async_trait]
impl HttpService for Client {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let reading = if request.headers().contains_key(RANGE) { Reading::Resumable } else { Reading::Whole };
        self.send(&request, reading).await.map_err(not_to_retry)
    }
}

/// Gives `object_store` our client.
#[derive(Debug)]
pub(super) struct Connector(pub Arc<Patience>);

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let allows_http = options.get_config_value(&ClientConfigKey::AllowHttp).is_some_and(|value| value == "true");
        let reach = if allows_http { Reach::Anywhere } else { Reach::HttpsOnly };
        Client::new(reach, self.0.clone()).map(HttpClient::new).map_err(super::failure::for_store)
    }
}
