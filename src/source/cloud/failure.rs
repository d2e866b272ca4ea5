//! Turns a store's error into a short one that holds no secret.
//!
//! The store's own message has the whole URL, which may be signed, and the server's reply, which may quote the
//! access key and the session token. So only the status and the reply's error code are passed on.

use std::error::Error;
use std::io::{self, ErrorKind};

use object_store::RetryError;
use reqwest::StatusCode;

pub(crate) fn describe(error: impl Error + 'static) -> io::Error {
    let request = causes(&error).find_map(|cause| cause.downcast_ref::<RetryError>());
    if let Some((status, body)) = request.and_then(|request| Some((request.status()?, request.body()))) {
        return refusal(status, body.unwrap_or_default().as_bytes());
    }
    let root = root_cause(&error);
    io::Error::other(if root.contains("redirect without") { format!("{root} (set AWS_REGION)") } else { root })
}

pub(super) fn refusal(status: StatusCode, body: &[u8]) -> io::Error {
    let kind = match status.as_u16() {
        404 => ErrorKind::NotFound,
        401 | 403 => ErrorKind::PermissionDenied,
        // No range is asked for that the object did not have.
        416 => return changed(),
        _ => ErrorKind::Other,
    };
    let code = error_code(body).map(|code| format!(" ({code})")).unwrap_or_default();
    io::Error::new(kind, format!("the server answered {status}{code}"))
}

pub(super) fn changed() -> io::Error {
    io::Error::other("the object changed while it was read")
}

/// Carries our error through the store, for [`describe`] to find again.
pub(super) fn for_store(error: io::Error) -> object_store::Error {
    object_store::Error::Generic { store: "S3", source: Box::new(error) }
}

pub(super) fn root_cause(error: &(dyn Error + 'static)) -> String {
    crate::error::printable(&causes(error).last().map(ToString::to_string).unwrap_or_default())
}

fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}

pub(super) fn error_code(body: &[u8]) -> Option<String> {
    let body = String::from_utf8_lossy(body);
    let code = body.split_once("<Code>")?.1.split_once("</Code>")?.0;
    (code.len() <= 64 && code.bytes().all(|byte| byte.is_ascii_alphanumeric())).then(|| code.to_owned())
}
