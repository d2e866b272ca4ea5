//! Who asks a server, where it is, and how long to wait for it.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

/// How to reach S3, and how patient to be with it and with HTTP servers. The default takes keys, region and endpoint
/// from the standard `AWS_` environment variables.
#[derive(Debug, Clone)]
#[cfg_attr(not(feature = "cloud"), expect(dead_code))]
pub struct Credentials {
    pub(crate) identity: Identity,
    pub(crate) endpoint: Option<Secret>,
    pub(crate) region: Option<String>,
    pub(crate) patience: Duration,
    pub(crate) on_wait: Option<OnWait>,
    pub(crate) upload_part_size: u64,
}

impl Default for Credentials {
    fn default() -> Self {
        let (identity, endpoint, region, on_wait) = Default::default();
        Self { identity, endpoint, region, patience: Duration::from_secs(300), on_wait, upload_part_size: 16 << 20 }
    }
}

#[derive(Clone)]
#[cfg_attr(not(feature = "cloud"), expect(dead_code))]
pub(crate) struct OnWait(pub Arc<dyn Fn(&str) + Send + Sync>);

impl fmt::Debug for OnWait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<function>")
    }
}

#[derive(Debug, Clone, Default)]
#[cfg_attr(not(feature = "cloud"), expect(dead_code))]
pub(crate) enum Identity {
    #[default]
    Environment,
    Anonymous,
    InstanceMetadata,
    Keys {
        id: Secret,
        secret: Secret,
        token: Option<Secret>,
    },
}

/// Text that `Debug` does not show.
#[derive(Clone)]
#[cfg_attr(not(feature = "cloud"), expect(dead_code))]
pub(crate) struct Secret(pub String);

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<hidden>")
    }
}

impl Credentials {
    /// An access key, with its session token if it is a temporary one.
    pub fn keys(id: &str, secret: &str, session_token: Option<&str>) -> Self {
        let hide = |text: &str| Secret(text.to_owned());
        let identity = Identity::Keys { id: hide(id), secret: hide(secret), token: session_token.map(hide) };
        Self { identity, ..Self::default() }
    }

    /// Unsigned requests, for public buckets.
    pub fn anonymous() -> Self {
        Self { identity: Identity::Anonymous, ..Self::default() }
    }

    /// As the default, but where the environment has no credentials, those of the EC2 instance are asked for.
    pub fn instance_metadata() -> Self {
        Self { identity: Identity::InstanceMetadata, ..Self::default() }
    }

    /// The URL of an S3-compatible server, in place of `AWS_ENDPOINT_URL`.
    pub fn endpoint(self, url: &str) -> Self {
        Self { endpoint: Some(Secret(url.to_owned())), ..self }
    }

    /// The bucket's region, in place of `AWS_REGION`.
    pub fn region(self, region: &str) -> Self {
        Self { region: Some(region.to_owned()), ..self }
    }

    /// How long a request may go without progress, through silence and retries, before it fails. The default is 300 s.
    pub fn patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// Gets a line for the user now and then while a server is busy or silent. It is called on a network thread.
    pub fn on_wait(self, tell: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { on_wait: Some(OnWait(Arc::new(tell))), ..self }
    }

    /// The size of each part of a multipart upload, from 5 MiB to 5 GiB. An object may have 10,000, and four are in
    /// memory at a time. The default is 16 MiB.
    pub fn upload_part_size(self, bytes: u64) -> Self {
        Self { upload_part_size: bytes, ..self }
    }
}
