//! The field that a level of partitions goes by: its column's name, and where it is on a tape.

use super::PartitionBy;
use crate::error::{Error, Result, printable};
use crate::key_path::{Pattern, Segment, Subject, Watch};
use crate::option_names::PARTITION_BY;
use crate::tape::{PathId, Paths, ROOT};
use crate::transform::Flatten;

pub(crate) struct Field {
    pub by: PartitionBy,
    /// The keys that lead to it after the transforms.
    pub keys: Vec<String>,
    /// The name of the column that readers make of the folders.
    pub column: String,
}

/// How a path stands to a field.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Relation {
    Apart,
    /// It is the field's first keys, this many of them.
    Above(u32),
    At,
    Inside,
}

impl Field {
    pub fn all(partition_by: &[PartitionBy], flatten: Option<&Flatten>) -> Result<Vec<Self>> {
        let mut fields: Vec<Self> = Vec::new();
        for by in partition_by {
            let usage = |cause| Err(Error::Usage(printable(&format!("{} {cause}", PARTITION_BY.with(by)))));
            let keys =
                flatten.map_or_else(|| by.path.keys().to_vec(), |flat| vec![by.path.keys().join(&flat.separator)]);
            if keys.concat().is_empty() {
                return usage("has no key to name its folders after");
            }
            let column =
                Vec::from_iter(keys.iter().map(String::as_str).chain(by.period.map(|period| period.name()))).join("_");
            if fields.iter().any(|other| other.is_named(&column)) {
                return usage("gives its folders the same name as an earlier one");
            }
            fields.push(Self { by: by.clone(), keys, column });
        }
        Ok(fields)
    }

    /// Whether readers would take its column for one of this name. Most of them ignore letter case.
    pub fn is_named(&self, name: &str) -> bool {
        self.column.to_lowercase() == name.to_lowercase()
    }

    /// A watch for paths that are near those of `fields`, which it knows by their places.
    pub fn watch(fields: &[Self]) -> Watch {
        let watched = |(place, field): (usize, &Self)| {
            let pattern: Pattern = field.keys.iter().cloned().map(Segment::Key).collect();
            (Subject { place, name: PARTITION_BY.with(&field.by).into() }, pattern)
        };
        let watched: Vec<_> = fields.iter().enumerate().map(watched).collect();
        Watch::new(watched.iter().map(|(subject, pattern)| (subject, pattern)))
    }

    /// `earlier` has the relation of each path before this one.
    pub(crate) fn relation(&self, earlier: &[Relation], paths: &Paths, path: PathId) -> Relation {
        if path == ROOT {
            return Relation::Above(0);
        }
        match earlier[paths.parent(path) as usize] {
            Relation::At | Relation::Inside => Relation::Inside,
            Relation::Above(depth) if paths.name(path) == Some(&self.keys[depth as usize]) => {
                if depth as usize + 1 == self.keys.len() { Relation::At } else { Relation::Above(depth + 1) }
            }
            _ => Relation::Apart,
        }
    }
}
