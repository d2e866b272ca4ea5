//! A type for each file, with every field that has a steady shape. `S` is the type of its strings.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use serde::de::value::{BorrowedStrDeserializer, StrDeserializer};
use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer};

/// A string that is borrowed where the parser allows.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(transparent)]
pub struct Borrowed<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Debug, PartialEq, Deserialize)]
pub struct Canada<S> {
    ring: Vec<(f64, f64)>,
    #[serde(skip)]
    no_strings: PhantomData<S>,
}

#[derive(Debug, PartialEq, Deserialize)]
pub struct Gsm8k<S> {
    question: S,
    answer: S,
}

#[derive(Debug, PartialEq, Deserialize)]
pub struct Country<S> {
    #[serde(rename = "Country Name")]
    name: TextOrInt<S>,
    #[serde(rename = "Language")]
    language: S,
    _id: ObjectId<S>,
    #[serde(rename = "\u{FEFF}ISO")]
    iso: TextOrInt<S>,
}

#[derive(Debug, PartialEq, Deserialize)]
struct ObjectId<S> {
    #[serde(rename = "$oid")]
    oid: S,
}

/// Written out, since the time of `untagged` would be mostly serde's.
#[derive(Debug, PartialEq)]
enum TextOrInt<S> {
    Text(S),
    Int(u64),
}

impl<'de, S: Deserialize<'de>> Deserialize<'de> for TextOrInt<S> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Either(PhantomData))
    }
}

struct Either<S>(PhantomData<S>);

impl<'de, S: Deserialize<'de>> Visitor<'de> for Either<S> {
    type Value = TextOrInt<S>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string or an integer")
    }

    fn visit_u64<E>(self, int: u64) -> Result<Self::Value, E> {
        Ok(TextOrInt::Int(int))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self::Value, E> {
        S::deserialize(StrDeserializer::new(text)).map(TextOrInt::Text)
    }

    fn visit_borrowed_str<E: Error>(self, text: &'de str) -> Result<Self::Value, E> {
        S::deserialize(BorrowedStrDeserializer::new(text)).map(TextOrInt::Text)
    }
}

/// The request and the response differ for each API call, and are left out.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CloudTrail<S> {
    event_version: S,
    user_identity: UserIdentity<S>,
    event_time: S,
    event_source: S,
    event_name: S,
    aws_region: S,
    #[serde(rename = "sourceIPAddress")]
    source_ip_address: S,
    user_agent: S,
    error_code: Option<S>,
    error_message: Option<S>,
    #[serde(rename = "requestID")]
    request_id: Option<S>,
    #[serde(rename = "eventID")]
    event_id: S,
    read_only: bool,
    resources: Option<Vec<Resource<S>>>,
    event_type: S,
    api_version: Option<S>,
    management_event: bool,
    recipient_account_id: S,
    #[serde(rename = "sharedEventID")]
    shared_event_id: Option<S>,
    vpc_endpoint_id: Option<S>,
    event_category: S,
    tls_details: Option<TlsDetails<S>>,
    session_credential_from_console: Option<S>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
struct UserIdentity<S> {
    r#type: Option<S>,
    principal_id: Option<S>,
    arn: Option<S>,
    account_id: Option<S>,
    access_key_id: Option<S>,
    user_name: Option<S>,
    session_context: Option<Box<SessionContext<S>>>,
    invoked_by: Option<S>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
struct SessionContext<S> {
    session_issuer: Option<UserIdentity<S>>,
    attributes: SessionAttributes<S>,
    ec2_role_delivery: Option<S>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
struct SessionAttributes<S> {
    creation_date: S,
    mfa_authenticated: S,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Resource<S> {
    account_id: S,
    r#type: Option<S>,
    #[serde(rename = "ARN")]
    arn: S,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
struct TlsDetails<S> {
    tls_version: S,
    cipher_suite: S,
    client_provided_host_header: S,
}

#[derive(Debug, PartialEq, Deserialize)]
pub struct Quake<S> {
    r#type: S,
    properties: QuakeProperties<S>,
    geometry: Point<S>,
    id: S,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
struct QuakeProperties<S> {
    mag: f64,
    place: S,
    time: i64,
    updated: i64,
    tz: i32,
    url: S,
    detail: S,
    felt: Option<u32>,
    cdi: Option<f64>,
    mmi: Option<f64>,
    alert: Option<S>,
    status: S,
    tsunami: u8,
    sig: u32,
    net: S,
    code: S,
    ids: S,
    sources: S,
    types: S,
    nst: Option<u32>,
    dmin: Option<f64>,
    rms: Option<f64>,
    gap: Option<f64>,
    mag_type: S,
    r#type: S,
    title: S,
}

#[derive(Debug, PartialEq, Deserialize)]
struct Point<S> {
    r#type: S,
    coordinates: [f64; 3],
}

/// `geo`, `coordinates`, `place` and `contributors` are always null, so their shape is not known, and they are left out.
#[derive(Debug, PartialEq, Deserialize)]
pub struct Tweet<S> {
    metadata: Metadata<S>,
    created_at: S,
    id: u64,
    id_str: S,
    text: S,
    source: S,
    truncated: bool,
    in_reply_to_status_id: Option<u64>,
    in_reply_to_status_id_str: Option<S>,
    in_reply_to_user_id: Option<u64>,
    in_reply_to_user_id_str: Option<S>,
    in_reply_to_screen_name: Option<S>,
    user: User<S>,
    retweeted_status: Option<Box<Tweet<S>>>,
    retweet_count: u32,
    favorite_count: u32,
    entities: Entities<S>,
    favorited: bool,
    retweeted: bool,
    possibly_sensitive: Option<bool>,
    lang: S,
}

#[derive(Debug, PartialEq, Deserialize)]
struct Metadata<S> {
    result_type: S,
    iso_language_code: S,
}

#[derive(Debug, PartialEq, Deserialize)]
struct User<S> {
    id: u64,
    id_str: S,
    name: S,
    screen_name: S,
    location: S,
    description: S,
    url: Option<S>,
    entities: UserEntities<S>,
    protected: bool,
    followers_count: u32,
    friends_count: u32,
    listed_count: u32,
    created_at: S,
    favourites_count: u32,
    utc_offset: Option<i32>,
    time_zone: Option<S>,
    geo_enabled: bool,
    verified: bool,
    statuses_count: u32,
    lang: S,
    contributors_enabled: bool,
    is_translator: bool,
    is_translation_enabled: bool,
    profile_background_color: S,
    profile_background_image_url: S,
    profile_background_image_url_https: S,
    profile_background_tile: bool,
    profile_image_url: S,
    profile_image_url_https: S,
    profile_banner_url: Option<S>,
    profile_link_color: S,
    profile_sidebar_border_color: S,
    profile_sidebar_fill_color: S,
    profile_text_color: S,
    profile_use_background_image: bool,
    default_profile: bool,
    default_profile_image: bool,
    following: bool,
    follow_request_sent: bool,
    notifications: bool,
}

#[derive(Debug, PartialEq, Deserialize)]
struct UserEntities<S> {
    url: Option<Urls<S>>,
    description: Urls<S>,
}

#[derive(Debug, PartialEq, Deserialize)]
struct Urls<S> {
    urls: Vec<Url<S>>,
}

#[derive(Debug, PartialEq, Deserialize)]
struct Url<S> {
    url: S,
    expanded_url: S,
    display_url: S,
    indices: (u16, u16),
}

#[derive(Debug, PartialEq, Deserialize)]
struct Entities<S> {
    hashtags: Vec<Hashtag<S>>,
    symbols: Vec<Hashtag<S>>,
    urls: Vec<Url<S>>,
    user_mentions: Vec<Mention<S>>,
    media: Option<Vec<Url<S>>>,
}

#[derive(Debug, PartialEq, Deserialize)]
struct Hashtag<S> {
    text: S,
    indices: (u16, u16),
}

#[derive(Debug, PartialEq, Deserialize)]
struct Mention<S> {
    screen_name: S,
    name: S,
    id: u64,
    id_str: S,
    indices: (u16, u16),
}

#[derive(Debug, PartialEq, Deserialize)]
pub struct ZeekDns<S> {
    _path: S,
    _write_ts: S,
    ts: S,
    uid: S,
    #[serde(rename = "id.orig_h")]
    origin_host: S,
    #[serde(rename = "id.orig_p")]
    origin_port: u16,
    #[serde(rename = "id.resp_h")]
    responder_host: S,
    #[serde(rename = "id.resp_p")]
    responder_port: u16,
    proto: S,
    trans_id: u16,
    rtt: Option<f64>,
    query: S,
    qclass: u16,
    qclass_name: S,
    qtype: u16,
    qtype_name: S,
    rcode: Option<u16>,
    rcode_name: Option<S>,
    #[serde(rename = "AA")]
    is_authoritative: bool,
    #[serde(rename = "TC")]
    is_truncated: bool,
    #[serde(rename = "RD")]
    recursion_desired: bool,
    #[serde(rename = "RA")]
    recursion_available: bool,
    #[serde(rename = "Z")]
    reserved: u8,
    answers: Option<Vec<S>>,
    #[serde(rename = "TTLs")]
    times_to_live: Option<Vec<f64>>,
    rejected: bool,
}

/// The document that a new parser is timed on.
pub const ORDER: &[u8; 200] = br#"{"id":1234567,"created":"2030-01-01T12:34:56Z","customer":{"name":"Ada Lovelace","email":"ada@example.com"},"status":"shipped","total":149.95,"paid":true,"tags":["gift","express"],"note":"Ring twice"}"#;

#[derive(Debug, PartialEq, Deserialize)]
pub struct Order<S> {
    id: u64,
    created: S,
    customer: Customer<S>,
    status: S,
    total: f64,
    paid: bool,
    tags: Vec<S>,
    note: Option<S>,
}

#[derive(Debug, PartialEq, Deserialize)]
struct Customer<S> {
    name: S,
    email: S,
}
