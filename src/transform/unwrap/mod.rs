//! Takes the type wrappers off the values in a database's export. Each leaf stays one leaf, so this works in place.

mod dynamodb;
mod mongo;
mod scalars;

use std::sync::LazyLock;

use crate::error::Result;
use crate::option_names::{ALLOW_NAN, UNWRAP};
use crate::tape::Rules;
use crate::transform::Stage;

/// A database whose type wrappers become plain values. One that no plain value holds exactly stays, with a warning.
///
/// ```
/// use tapemill::transform::Unwrap;
///
/// let document = br#"{"n": {"$numberLong": "7"}, "at": {"$date": {"$numberLong": "1500"}}}"#;
/// assert_eq!(Unwrap::Mongo.apply(document)?, r#"{"n":7,"at":"1970-01-01T00:00:01.500Z"}"#);
/// let item = br#"{"Item": {"id": {"S": "a"}, "sizes": {"NS": ["1", "2.5"]}}}"#;
/// assert_eq!(Unwrap::DynamoDb.apply(item)?, r#"{"id":"a","sizes":[1,2.5]}"#);
/// # Ok::<(), tapemill::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unwrap {
    /// MongoDB Extended JSON: `$oid`, `$date`, `$numberInt`, `$numberLong`, `$numberDouble` and `$numberDecimal`.
    Mongo,
    /// DynamoDB JSON: `Item`, and every type of attribute value. Binary stays base64.
    DynamoDb,
}

// What is said of values that are not unwrapped as usual.
static MALFORMED: LazyLock<String> = LazyLock::new(|| left_since("not well-formed"));
static NOT_FINITE: LazyLock<String> =
    LazyLock::new(|| left_since(&format!("NaN or infinite ({ALLOW_NAN} unwraps them)")));
static NO_TIME: LazyLock<String> = LazyLock::new(|| left_since("not times in the years 1 to 9999"));
static MADE_STRINGS: LazyLock<String> =
    LazyLock::new(|| format!("that {UNWRAP} made strings, since as numbers their last digits would change"));

fn left_since(they_are: &str) -> String {
    format!("that {UNWRAP} left as they are, since they are {they_are}")
}

impl Unwrap {
    /// Unwraps each top-level value of `json`, and gives the results as compact JSON, with a newline between two.
    pub fn apply(self, json: &[u8]) -> Result<String> {
        super::apply_to_text(&mut *self.stage(Rules::default()), json, Rules::default(), &mut Default::default())
    }

    pub(crate) fn stage(self, rules: Rules) -> Box<dyn Stage> {
        match self {
            Self::Mongo => Box::new(mongo::MongoStage::new(rules.allow_nan)),
            Self::DynamoDb => Box::<dynamodb::DynamoDbStage>::default(),
        }
    }

    /// Whether `key` names one of the types that are unwrapped.
    #[cfg(feature = "arrow")]
    pub(crate) fn has_type(self, key: &str) -> bool {
        match self {
            Self::Mongo => mongo::Type::named(key).is_some(),
            Self::DynamoDb => dynamodb::Type::named(key).is_some(),
        }
    }
}
