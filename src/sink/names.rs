//! The names of the files in a folder of parts.

/// Five digits keep the parts in order by name.
pub(super) const MOST_PARTS: usize = 100_000;

/// Parquet readers that do not merge schemas take the folder's from this file.
pub(super) const COMMON_METADATA: &str = "_common_metadata";

/// Names the parts of one run: `part-00007.ion`, or `part-a00002-00007.ion` for the second append.
pub(super) struct Series {
    pub append: Option<u64>,
    /// Tells this run's parts from another's, where no lock keeps two runs apart.
    pub token: Option<u32>,
    pub extension: String,
}

impl Series {
    pub fn name(&self, number: usize) -> String {
        let append = self.append.map(|append| format!("a{append:05}-")).unwrap_or_default();
        let token = self.token.map(|token| format!("-{token:08x}")).unwrap_or_default();
        format!("part-{append}{number:05}{token}.{}", self.extension)
    }
}

/// Whether this is a Hive folder, `name=value`, that readers do not skip.
pub(super) fn is_partition(name: &str) -> bool {
    name.contains('=') && !name.starts_with(['.', '_'])
}

/// The extension of a part, whose path may lead through partitions. `None` for any other file.
pub(super) fn part_extension(path: &str) -> Option<&str> {
    let mut names = path.rsplit('/');
    let (stem, extension) = names.next()?.strip_prefix("part-")?.split_once('.')?;
    let is_number = |text: &str| text.len() >= 5 && text.bytes().all(|byte| byte.is_ascii_digit());
    let is_token = |text: &str| text.len() == 8 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_stem = match stem.strip_prefix('a').map(|appended| appended.split('-').collect::<Vec<_>>()).as_deref() {
        None => stem.len() == 5 && is_number(stem),
        Some([append, number]) => is_number(append) && is_number(number),
        Some([append, number, token]) => is_number(append) && is_number(number) && is_token(token),
        Some(_) => false,
    };
    let is_plain = extension.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'.');
    (is_stem && is_plain && names.all(is_partition)).then_some(extension)
}

pub(super) fn is_part(path: &str) -> bool {
    part_extension(path).is_some()
}

/// Whether a file is named as Spark, Hive, pyarrow, Dask, DuckDB or polars name theirs, or lies in a partition.
pub(super) fn is_any_programs_part(path: &str) -> bool {
    let mut names = path.rsplit('/');
    let name = names.next().unwrap_or_default();
    let numbered = ["part-", "part.", "data_"].iter().find_map(|prefix| name.strip_prefix(prefix));
    let is_number =
        name.split(['.', '_']).next().is_some_and(|stem| stem.starts_with('0') && stem.parse::<u32>().is_ok());
    let is_named_so = is_number || numbered.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    if path.contains('/') { !name.starts_with(['.', '_']) && names.all(is_partition) } else { is_named_so }
}

/// The folders above `path`, innermost first, each with its final slash. The last may be empty.
pub(super) fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(at, _)| &path[..=at]).chain([""])
}

/// Whether an append wrote this part.
pub(super) fn is_appended(part: &str) -> bool {
    part.rsplit('/').next().is_some_and(|name| name.starts_with("part-a"))
}
