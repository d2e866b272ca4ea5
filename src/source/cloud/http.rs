//! An `http://` or `https://` URL as an input.

use std::io::{self, ErrorKind, Read};
use std::sync::Arc;

use bytes::{Buf, Bytes};
use futures_util::TryStreamExt;
use futures_util::stream::BoxStream;
use object_store::client::{HttpConnector, HttpError, HttpRequest, HttpRequestBody, ReqwestConnector};
use object_store::http::HttpBuilder;
use object_store::path::Path;
use object_store::{ClientOptions, GetOptions, ObjectStore};
use url::Url;

use super::failure::{is_out_of_range, request};
use super::object::{Object, version};
use super::{Task, client_options, describe, retries};
use crate::source::Input;
use crate::source::location::without_secrets;

pub(super) fn input(text: &str) -> io::Result<Input<'static>> {
    let invalid = |cause: String| io::Error::new(ErrorKind::InvalidInput, cause);
    let mut url = Url::parse(text).map_err(|error| invalid(format!("not a URL: {error}")))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(invalid("a URL may not hold a user name or password".to_owned()));
    }
    url.set_fragment(None);
    let options = client_options().with_allow_http(url.scheme() == "http");
    let builder = HttpBuilder::new().with_url(url.as_str()).with_client_options(options.clone()).with_retry(retries());
    let store = Arc::new(builder.build().map_err(describe)?);

    // Not HEAD: a signed URL is good for one method only, and this also shows whether ranges work.
    let first_byte = GetOptions { range: Some((0..1).into()), ..GetOptions::default() };
    let asked = store.clone();
    let meta = Task::run(async move {
        match asked.get_opts(&Path::default(), first_byte).await {
            Ok(answer) => Ok(Some(answer.meta)),
            Err(error) if request(&error).is_none() || is_out_of_range(&error) => Ok(None),
            Err(error) => Err(describe(error)),
        }
    })?;
    let name = without_secrets(text);
    // Ranges are safe only if a change between them would be noticed.
    Ok(match meta.filter(|meta| version(meta).is_some()) {
        Some(meta) => Input::new(name, Object::new(store, &meta, url.query().is_none().then(|| url.into()))),
        None => Input::reader(name, Whole { request: Some((url, options)), rest: None, held: Bytes::new() }),
    })
}

type Pieces = BoxStream<'static, Result<Bytes, HttpError>>;

/// One plain request, made at the first read, for servers without ranges or a length.
struct Whole {
    request: Option<(Url, ClientOptions)>,
    rest: Option<Pieces>,
    held: Bytes,
}

async fn get(url: Url, options: ClientOptions) -> io::Result<Pieces> {
    let client = ReqwestConnector::default().connect(&options).map_err(describe)?;
    let mut request = HttpRequest::new(HttpRequestBody::empty());
    *request.uri_mut() = url.as_str().parse().map_err(describe)?;
    let answer = client.execute(request).await.map_err(describe)?;
    if !answer.status().is_success() {
        return Err(io::Error::other(format!("the server answered {}", answer.status())));
    }
    Ok(answer.into_body().bytes_stream())
}

impl Read for Whole {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some((url, options)) = self.request.take() {
            self.rest = Some(Task::run(get(url, options))?);
        }
        while self.held.is_empty()
            && let Some(mut rest) = self.rest.take()
        {
            let next = async move { Ok(rest.try_next().await.map_err(describe)?.map(|piece| (piece, Some(rest)))) };
            (self.held, self.rest) = Task::run(next)?.unwrap_or_default();
        }
        (&mut self.held).reader().read(buffer)
    }
}
