//! The credentials that a container's host serves, as on ECS, EKS and Greengrass.
//!
//! `object_store` takes a full URI only with a token file, and otherwise turns to instance metadata.

use std::io;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use object_store::CredentialProvider;
use object_store::aws::AwsCredential;
use reqwest::header::{AUTHORIZATION, HeaderValue};

use super::client::{Client, Reach, Reading};
use super::failure::{for_store, refusal};
use super::patience::Patience;
use crate::source::credentials::Secret;
use crate::tape::Tape;

/// Keys must outlast the retries of a request that they have signed.
const RENEW_BEFORE_EXPIRY: SignedDuration = SignedDuration::from_mins(10);
/// The host may go on serving the old keys for a while.
const LEAST_KEPT: SignedDuration = SignedDuration::from_secs(10);

#[derive(Debug)]
pub(super) struct ContainerCredentials {
    url: Secret,
    client: Client,
    /// With the time to ask again.
    keys: tokio::sync::Mutex<Option<(Arc<AwsCredential>, Timestamp)>>,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

impl ContainerCredentials {
    /// `None` unless the environment names such a server.
    pub fn from_environment(patience: &Arc<Patience>) -> io::Result<Option<Self>> {
        let on_ecs =
            variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI").map(|path| format!("http://169.254.170.2{path}"));
        let Some(url) = on_ecs.or_else(|| variable("AWS_CONTAINER_CREDENTIALS_FULL_URI")) else { return Ok(None) };
        Ok(Some(Self {
            url: Secret(url),
            client: Client::new(Reach::Direct, patience.clone())?,
            keys: Default::default(),
        }))
    }

    async fn fetch(&self) -> io::Result<(Arc<AwsCredential>, Timestamp)> {
        let mut request = Client::get(&self.url.0)?;
        // The file is read each time, since the host renews it.
        let in_file = variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE").map(std::fs::read_to_string).transpose();
        let in_file = in_file.map_err(|error| io::Error::other(format!("cannot read the token file: {error}")))?;
        if let Some(token) = in_file.or_else(|| variable("AWS_CONTAINER_AUTHORIZATION_TOKEN")) {
            let token = HeaderValue::from_str(token.trim());
            let token = token.map_err(|_| io::Error::other("the token has a control character"))?;
            request.headers_mut().insert(AUTHORIZATION, token);
        }
        let answer = self.client.send(&request, Reading::Whole).await?;
        if !answer.status().is_success() {
            return Err(refusal(answer.status(), &[]));
        }
        // A parser's message would quote the keys.
        parse(&answer.into_body().bytes().await.map_err(super::describe)?)
            .ok_or_else(|| io::Error::other("the answer is not JSON with AccessKeyId and SecretAccessKey"))
    }
}

fn parse(json: &[u8]) -> Option<(Arc<AwsCredential>, Timestamp)> {
    let tape = Tape::parse(json).ok()?;
    let answer = tape.values().next()?;
    let text = |key| Some(answer.get(key)?.as_str()?.to_owned());
    let keys =
        AwsCredential { key_id: text("AccessKeyId")?, secret_key: text("SecretAccessKey")?, token: text("Token") };
    let expiry = text("Expiration").map_or(Ok(Timestamp::MAX), |time| time.parse()).ok()?;
    let renewal = expiry.checked_sub(RENEW_BEFORE_EXPIRY).ok()?.max(Timestamp::now() + LEAST_KEPT);
    Some((Arc::new(keys), renewal.min(expiry)))
}

#[async_trait::async_trait]
impl CredentialProvider for ContainerCredentials {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let mut kept = self.keys.lock().await;
        if let Some((keys, _)) = kept.as_ref().filter(|(_, renewal)| Timestamp::now() < *renewal) {
            return Ok(keys.clone());
        }
        let failed = |error| for_store(io::Error::other(format!("the container's credentials: {error}")));
        Ok(kept.insert(self.fetch().await.map_err(failed)?).0.clone())
    }
}
