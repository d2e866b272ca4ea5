//! Turns a store's error into a short one that holds no secret.
//!
//! The store's own message has the whole URL, which may be signed, and the server's reply, which may quote the
//! access key and the session token. So only the status and the reply's error code are passed on.

use std::error::Error;
use std::io::{self, ErrorKind};

use object_store::RetryError;

pub(crate) fn describe(error: impl Error + 'static) -> io::Error {
    let Some((status, body)) = request(&error).and_then(|request| Some((request.status()?, request.body()))) else {
        let root = causes(&error).last().map(ToString::to_string).unwrap_or_default();
        return io::Error::other(if root.contains("redirect") { format!("{root} (set AWS_REGION)") } else { root });
    };
    let kind = match status.as_u16() {
        404 => ErrorKind::NotFound,
        401 | 403 => ErrorKind::PermissionDenied,
        _ => ErrorKind::Other,
    };
    let code = body.and_then(error_code).map(|code| format!(" ({code})")).unwrap_or_default();
    io::Error::new(kind, format!("the server answered {status}{code}"))
}

/// The failed request, unless the fault was in an answer that came back as a success.
pub(super) fn request<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a RetryError> {
    causes(error).find_map(|cause| cause.downcast_ref())
}

pub(super) fn is_out_of_range(error: &object_store::Error) -> bool {
    request(error).and_then(RetryError::status).is_some_and(|status| status == 416)
}

fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}

fn error_code(body: &str) -> Option<&str> {
    let code = body.split_once("<Code>")?.1.split_once("</Code>")?.0;
    (code.len() <= 64 && code.bytes().all(|byte| byte.is_ascii_alphanumeric())).then_some(code)
}
