//! Hive partitions: which field makes a folder, and what that is called.

mod field;
pub(crate) mod marks;
mod omit;
pub(crate) mod value;

use std::fmt;
use std::str::FromStr;

pub(crate) use field::{Field, Relation};

use crate::error::{Error, Result};
use crate::key_path::KeyPath;
use crate::option_names::PARTITION_BY;
use crate::transform::Stage;

/// One level of Hive folders: `kind` gives `kind=push/`, and `at:day` gives `at_day=2024-05-06/`.
///
/// ```
/// use tapemill::sink::{FolderOptions, Output};
/// use tapemill::{Format, convert};
///
/// let lake = tempfile::tempdir()?;
/// let layout = FolderOptions { partition_by: vec!["at:day".parse()?], append: true, ..FolderOptions::default() };
/// let output = Output::folder(lake.path(), "ion", &layout, &Default::default())?;
/// convert(br#"{"at": "2024-05-06T23:30:00-01:00"}"#, output, &Format::default(), &Default::default())?;
/// assert!(lake.path().join("at_day=2024-05-07").is_dir());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PartitionBy {
    /// Where a record has its value.
    pub path: KeyPath,
    /// If this is given, the value is a time, which is cut to this period in UTC.
    pub period: Option<Period>,
}

/// How much time one partition holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Period {
    /// `2024`
    Year,
    /// `2024-05`
    Month,
    /// `2024-05-06`
    Day,
    /// `2024-05-06-07`
    Hour,
}

impl Period {
    const ALL: [Self; 4] = [Self::Year, Self::Month, Self::Day, Self::Hour];

    fn name(self) -> &'static str {
        ["year", "month", "day", "hour"][self as usize]
    }
}

impl FromStr for PartitionBy {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        // A key with a colon is written in quotes, so that a misspelt period is not taken for one.
        let Some((path, name)) = text.rsplit_once(':').filter(|(_, after)| !after.contains('"')) else {
            return Ok(Self { path: text.parse()?, period: None });
        };
        let cause = "expected year, month, day or hour after the colon; put a key that holds one in double quotes";
        let period = Period::ALL.into_iter().find(|period| period.name() == name);
        Ok(Self { path: path.parse()?, period: Some(period.ok_or_else(|| Error::Usage(cause.to_owned()))?) })
    }
}

impl fmt::Display for PartitionBy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.path)?;
        self.period.map_or(Ok(()), |period| write!(f, ":{}", period.name()))
    }
}

/// What a folder remembers of one level of its partitions.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Level {
    /// As `--partition-by` spells it.
    pub by: String,
    /// The kind of its values, unless all were null.
    pub kind: Option<String>,
}

impl Level {
    /// The cause of the error for a second kind of value.
    pub fn mixed(by: &str, earlier: &str, later: &str) -> String {
        format!(
            "{} meets a {later} after a {earlier}, and folder names cannot tell kinds apart; \
             a `string` hint makes them all text",
            PARTITION_BY.with(by)
        )
    }
}

/// What records go through on their way into a partition's parts.
#[derive(Clone, Copy, Default)]
pub(crate) struct PartStages<'a> {
    /// They come from a spool that has marks.
    pub is_marked: bool,
    /// Fields to leave out. A time stays, as its folder has only a part of it.
    pub omitted: &'a [Field],
}

impl<'a> PartStages<'a> {
    /// One worker's stages.
    pub fn make(self) -> Vec<Box<dyn Stage + 'a>> {
        let restore = self.is_marked.then(|| Box::new(marks::RestoreFlags::default()) as Box<dyn Stage>);
        let plain = self.omitted.iter().filter(|field| field.by.period.is_none());
        restore.into_iter().chain(plain.map(|field| Box::new(omit::Omit::new(field)) as _)).collect()
    }
}
