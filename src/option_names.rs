//! How messages name an option: as an item of this library, as the command's flag, or as Python's keyword.
//!
//! A name is spelt when its message is made, so no finished text, which may hold a user's own, is ever rewritten.

use std::fmt;
use std::sync::OnceLock;

/// What a program's users call its options, if it is not a Rust program.
#[allow(dead_code, reason = "only the `cli` feature has such programs")]
#[derive(Clone, Copy)]
pub(crate) enum Spelling {
    Flags,
    Keywords,
}

/// The command and the Python package each set this for their own copy of the library.
pub(crate) static SPELLING: OnceLock<Spelling> = OnceLock::new();

#[derive(Clone, Copy)]
pub(crate) struct OptionName {
    /// With its value, if the message is about one value.
    flag: &'static str,
    /// Where it does not follow from the flag.
    keyword: Option<&'static str>,
    item: &'static str,
}

pub(crate) const fn name(flag: &'static str, item: &'static str) -> OptionName {
    OptionName { flag, keyword: None, item }
}

impl OptionName {
    const fn in_python(self, keyword: &'static str) -> Self {
        Self { keyword: Some(keyword), ..self }
    }

    /// The option with a value of the user's.
    pub fn with(self, value: impl fmt::Display) -> String {
        match SPELLING.get() {
            Some(Spelling::Flags) => format!("{} {value}", self.flag),
            Some(Spelling::Keywords) => format!("`{}={:?}`", keyword(self.flag), value.to_string()),
            None => format!("`{}({value})`", self.item),
        }
    }

    /// As [`Self::with`], for a value that may hold spaces.
    pub fn with_phrase(self, value: impl fmt::Display) -> String {
        if matches!(SPELLING.get(), Some(Spelling::Flags)) { self.with(format!("`{value}`")) } else { self.with(value) }
    }
}

impl fmt::Display for OptionName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (SPELLING.get(), self.keyword, self.flag.split_once(' ')) {
            (None, ..) => write!(f, "`{}`", self.item),
            (Some(Spelling::Flags), ..) => f.write_str(self.flag),
            (_, Some(keyword), _) => write!(f, "`{keyword}`"),
            (_, _, Some((flag, value))) => write!(f, "`{}=\"{value}\"`", keyword(flag)),
            _ => write!(f, "`{}`", keyword(self.flag)),
        }
    }
}

/// `max_depth` for `--max-depth`.
pub(crate) fn keyword(flag: &str) -> String {
    flag.trim_start_matches('-').replace('-', "_")
}

pub(crate) const ALIGN: OptionName = name("--align", "IonOptions::align");
pub(crate) const ALLOW_NAN: OptionName = name("--allow-nan", "Rules::allow_nan");
pub(crate) const APPEND: OptionName = name("--append", "FolderOptions::append");
pub(crate) const CHUNKS: OptionName = name("--chunks", "Detail::Chunks");
pub(crate) const DIALECT: OptionName = name("--dialect", "Dialect::Sneller");
pub(crate) const ENVELOPE: OptionName = name("--envelope", "Options::envelope");
pub(crate) const FLATTEN_SEPARATOR: OptionName = name("--flatten-separator", "Flatten::separator");
pub(crate) const HIVE: OptionName = name("--hive", "AddedField::Hive");
pub(crate) const KEY_NAME: OptionName = name("--key-name", "key_name");
pub(crate) const LIMIT: OptionName = name("--limit", "Options::limit");
pub(crate) const MAX_DEPTH: OptionName = name("--max-depth", "Rules::max_depth");
pub(crate) const MAX_ERRORS: OptionName = name("--max-errors", "Recover::max_errors");
pub(crate) const MAX_RECORD_SIZE: OptionName = name("--max-record-size", "Rules::max_record_size");
pub(crate) const MEMBERS: OptionName = name("--members", "Records::Members");
pub(crate) const NDJSON_NO: OptionName = name("--ndjson no", "ndjson: Some(false)").in_python("ndjson=False");
pub(crate) const NDJSON_YES: OptionName = name("--ndjson yes", "ndjson: Some(true)").in_python("ndjson=True");
pub(crate) const PARENT: OptionName = name("--parent", "AddedField::Parent");
pub(crate) const PARTITION_BY: OptionName = name("--partition-by", "PartitionBy");
pub(crate) const PART_SIZE: OptionName = name("--part-size", "FolderOptions::part_size");
pub(crate) const RECORDS: OptionName = name("--records", "Records::Path");
pub(crate) const RECORDS_AUTO: OptionName = name("--records auto", "Records::Auto");
pub(crate) const RECORDS_NONE: OptionName = name("--records none", "Records::None");
pub(crate) const RECOVER: OptionName = name("--recover", "Options::recover");
pub(crate) const REPLACE_INVALID: OptionName = name("--replace-invalid", "Rules::replace_invalid");
pub(crate) const SELECT: OptionName = name("--select", "Selection");
pub(crate) const SIZE: OptionName = name("--size", "size");
pub(crate) const SOURCE_FIELD: OptionName = name("--source-field", "AddedField::Source");
pub(crate) const TASK: OptionName = name("--task", "FolderOptions::task");
pub(crate) const UNWRAP: OptionName = name("--unwrap", "Options::unwrap");
pub(crate) const WHERE: OptionName = name("--where", "Filter");

#[cfg(feature = "gpu")]
pub(crate) const BACKEND_AUTO: OptionName = name("--backend auto", "Backend::Auto");

/// Those that only the `cloud` feature has.
#[cfg(feature = "cloud")]
pub(crate) mod cloud {
    use super::{OptionName, name};

    pub const ANONYMOUS: OptionName = name("--anonymous", "Credentials::anonymous");
    pub const INSTANCE_METADATA: OptionName = name("--instance-metadata", "Credentials::instance_metadata");
    pub const PATIENCE: OptionName = name("--patience", "Credentials::patience");
    pub const UPLOAD_PART_SIZE: OptionName = name("--upload-part-size", "Credentials::upload_part_size");
}

/// Those that only the `arrow` feature has.
#[cfg(feature = "arrow")]
pub(crate) mod tables {
    use super::{OptionName, name};

    pub const COMPRESSION_ZSTD: OptionName = name("--compression zstd", "Compression::Zstd");
    pub const HINTS: OptionName = name("--hints", "Options::hints");
    pub const PORTABLE: OptionName = name("--portable", "TableOptions::portable");
    pub const SCHEMA: OptionName = name("--schema", "TableOptions::schema");
    pub const SCHEMA_JSON: OptionName = name("`schema --json`", "Schema::to_json").in_python("schema(...).json");
    pub const SCHEMA_MERGE: OptionName = name("schema --merge", "Schema::merge").in_python("schema(merge=[...])");
    pub const TIMES_UTC: OptionName = name("--times utc", "Times::Utc");
    pub const UNWRAP_DYNAMODB: OptionName = name("--unwrap dynamodb", "Unwrap::DynamoDb");
    pub const UNWRAP_MONGO: OptionName = name("--unwrap mongo", "Unwrap::Mongo");
}
