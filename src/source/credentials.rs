//! Who asks an object store, and where it is.

use std::fmt;

/// How to reach S3. The default takes everything from the standard `AWS_` environment variables.
#[derive(Debug, Clone, Default)]
#[cfg_attr(not(feature = "cloud"), expect(dead_code))]
pub struct Credentials {
    pub(crate) identity: Identity,
    pub(crate) endpoint: Option<Secret>,
    pub(crate) region: Option<String>,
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
}
