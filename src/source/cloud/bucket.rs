//! A client for one S3 bucket.

use std::io::{self, ErrorKind};
use std::sync::Arc;

use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Key, AwsCredential};
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::Path;
use object_store::{ClientConfigKey, ObjectMeta, RetryConfig, StaticCredentialProvider};
use url::Url;

use super::client::Connector;
use super::container::ContainerCredentials;
use super::patience::Patience;
use super::{Task, describe};
use crate::option_names::cloud::{ANONYMOUS, INSTANCE_METADATA};
use crate::source::Credentials;
use crate::source::credentials::Identity;

#[derive(Clone)]
pub(crate) struct Bucket {
    name: String,
    pub store: Arc<AmazonS3>,
    pub patience: Arc<Patience>,
}

fn invalid(cause: &str) -> io::Error {
    io::Error::new(ErrorKind::InvalidInput, cause)
}

impl Bucket {
    /// The bucket of `s3://BUCKET/KEY`, and the key, which is taken as it is written.
    pub fn connect<'a>(url: &'a str, credentials: &Credentials) -> io::Result<(Self, &'a str)> {
        let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
        let (name, key) = rest.split_once('/').unwrap_or((rest, ""));
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b".-_".contains(&byte);
        if !name.starts_with(|c: char| c.is_ascii_alphanumeric()) || !name.bytes().all(is_plain) {
            return Err(invalid("this is not of the form s3://BUCKET/KEY"));
        }
        let patience = Patience::new(url, credentials);
        let builder = identify(locate(from_environment(), credentials)?, &credentials.identity, &patience)?;
        // Our client does the retrying.
        let builder = builder.with_retry(RetryConfig { max_retries: 0, ..RetryConfig::default() });
        let store = builder
            .with_http_connector(Connector(patience.clone()))
            .with_bucket_name(name)
            .build()
            .map_err(describe)?;
        Ok((Self { name: name.to_owned(), store: Arc::new(store), patience }, key))
    }

    pub fn path(key: &str) -> io::Result<Path> {
        let path = Path::parse(key).ok().filter(|path| path.as_ref() == key && !key.is_empty());
        path.ok_or_else(|| invalid("a key may not be empty, or have a control character or an empty, . or .. segment"))
    }

    pub fn url(&self, key: &str) -> String {
        format!("s3://{}/{key}", self.name)
    }

    /// The objects whose keys start with `prefix`; unless `deep`, only those with no further `/`.
    pub fn objects(&self, prefix: &str, deep: bool) -> io::Result<Vec<ObjectMeta>> {
        let (store, prefix) = (self.store.clone(), prefix.to_owned());
        Task::run(async move {
            let (mut objects, mut page_token) = (Vec::new(), None);
            loop {
                let delimiter = (!deep).then_some("/".into());
                let options = PaginatedListOptions { delimiter, page_token, ..Default::default() };
                let page = store.list_paginated(Some(&prefix), options).await.map_err(describe)?;
                objects.extend(page.result.objects);
                page_token = page.page_token;
                if page_token.as_ref().is_none_or(String::is_empty) {
                    return Ok(objects);
                }
            }
        })
    }
}

/// As `AmazonS3Builder::from_env`, but with an empty variable taken as unset.
fn from_environment() -> AmazonS3Builder {
    let settings = std::env::vars_os().filter_map(|(name, value)| {
        let key = name.to_str().filter(|name| name.starts_with("AWS_"))?.to_ascii_lowercase().parse().ok()?;
        Some((key, value.into_string().ok().filter(|value| !value.is_empty())?))
    });
    settings.fold(AmazonS3Builder::new(), |builder, (key, value): (Key, String)| builder.with_config(key, value))
}

fn locate(mut builder: AmazonS3Builder, credentials: &Credentials) -> io::Result<AmazonS3Builder> {
    if let Some(region) = &credentials.region {
        builder = builder.with_region(region);
    }
    if let Some(endpoint) = &credentials.endpoint {
        builder = builder.with_config(Key::S3Endpoint, &endpoint.0);
    }
    let region = builder.get_config_value(&Key::Region).unwrap_or_default();
    if !region.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)) {
        return Err(invalid("the region may have only letters, digits, - and _"));
    }
    let endpoint = builder.get_config_value(&Key::S3Endpoint).or_else(|| builder.get_config_value(&Key::Endpoint));
    let Some(endpoint) = endpoint else { return Ok(builder) };
    match Url::parse(&endpoint).as_ref().map(Url::scheme) {
        Ok("https") => Ok(builder),
        Ok("http") => Ok(builder.with_config(Key::Client(ClientConfigKey::AllowHttp), "true")),
        _ => Err(invalid("the endpoint is not an http:// or https:// URL")),
    }
}

fn identify(builder: AmazonS3Builder, identity: &Identity, patience: &Arc<Patience>) -> io::Result<AmazonS3Builder> {
    let fixed = |builder: AmazonS3Builder, key_id: &str, secret_key: &str, token| {
        let credential = AwsCredential { key_id: key_id.to_owned(), secret_key: secret_key.to_owned(), token };
        builder.with_credentials(Arc::new(StaticCredentialProvider::new(credential)))
    };
    let has = |key| builder.get_config_value(&key).is_some();
    let in_environment =
        has(Key::AccessKeyId) || has(Key::SecretAccessKey) || has(Key::WebIdentityTokenFile) && has(Key::RoleArn);
    match identity {
        Identity::Keys { id, secret, token } => {
            Ok(fixed(builder.with_skip_signature(false), &id.0, &secret.0, token.as_ref().map(|token| token.0.clone())))
        }
        Identity::Anonymous => Ok(fixed(builder.with_skip_signature(true), "", "", None)),
        _ if in_environment => Ok(builder),
        _ => match ContainerCredentials::from_environment(patience)? {
            Some(container) => Ok(builder.with_credentials(Arc::new(container))),
            // Left without credentials, the store turns to instance metadata by itself.
            None if matches!(identity, Identity::InstanceMetadata) => Ok(builder),
            None => Err(io::Error::new(
                ErrorKind::PermissionDenied,
                format!(
                    "no credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or use {ANONYMOUS} or {INSTANCE_METADATA}"
                ),
            )),
        },
    }
}
