# Made by scripts/python_keywords.py from the command's flags.

from collections.abc import Iterable
from typing import Literal, TypedDict

from ._arguments import Path, Setting

class SharedKeywords(TypedDict, total=False):
    anonymous: bool | None
    """Send S3 requests unsigned, as for a public bucket."""
    instance_metadata: bool | None
    """Ask the EC2 instance for credentials if the AWS_ variables give none."""
    patience: int | None
    """How long an S3 or HTTP request may go without progress, through silence and retries [default: 300]."""
    records: str | None
    """Which values are records: the elements of the array at a PATH such as data.items or hosts.?.samples, `auto` to
    look for one, or `none` for each top-level value. By default, top-level values, and the elements of a top-level
    array of objects."""
    cloudtrail: bool | None
    """Short for `records` Records."""
    members: str | None
    """Each member of the object at PATH is a record, with its key as a first field. `.` is the whole document."""
    key_name: str | None
    """The name of the field that holds a member's key [default: key]."""
    parent: str | Iterable[str] | None
    """Copy the value at PATH in the document around each record into it, under its last key. A `?` is the element that
    the record is in. May be repeated."""
    source_field: str | None
    """Add the input's name to each record, in the field NAME."""
    hive: bool | None
    """Add each key=value folder in the input's name to each record."""
    envelope: Path | None
    """Write the first document, without its records, to FILE."""
    recover: bool | None
    """Set bad lines aside, and in other input keep the records before the damage."""
    rejects: Path | None
    """Write what is set aside to FILE, as lines of JSON."""
    max_errors: int | None
    """Fail when more than N pieces are set aside."""
    ndjson: Literal["yes", "no"] | bool | None
    """Whether input is line-delimited [default: by its name and first lines]."""
    allow_nan: bool | None
    """Accept NaN, Infinity and -Infinity."""
    replace_invalid: bool | None
    """Write U+FFFD for invalid UTF-8 and lone surrogates."""
    max_depth: int | None
    """The deepest nesting in a record, up to 16,777,215 [default: 256]."""
    max_record_size: int | str | None
    """The largest record, up to 3GiB [default: 256MiB]."""
    unwrap: Literal["mongo", "dynamodb"] | None
    """Turn a database's type wrappers into plain values: {"$numberLong":"7"} or {"N":"7"} gives 7."""
    jolt: Setting | None
    """Reshape each record by the chain of Jolt operations in SPEC, a JSON file."""
    jolt_context: Setting | None
    """The JSON object that `^path` reads in the spec's modify steps."""
    flatten: bool | None
    """Join nested keys, after Jolt and before hints: {"a":{"b":1}} gives {"a.b":1}."""
    flatten_separator: str | None
    """Flatten with TEXT between keys, in place of a dot."""
    flatten_lists: bool | None
    """Flatten, and also unfold lists by position: a.0.b."""
    hints: Setting | None
    """Drop values, change their types or keep them out of the index, by the rules in FILE."""
    backend: Literal["auto", "scalar", "avx2", "avx512", "neon", "gpu"] | None
    """What runs stage one. The output is the same with each [default: auto]."""
    adapter: int | None
    """The GPU to use, by its number in `tapemill backends`."""
    threads: int | None
    """The number of threads [default: one for each core]."""
    verify: Literal["sample", "full", "off"] | None
    """How much is cross-checked, by parsing it again with the scalar reference and reading the output back [default:
    sample]."""

class ReadKeywords(SharedKeywords, total=False):
    schema: Setting | None
    """A saved schema or an Avro schema that every record must fit. By default it is inferred from them all."""
    times: Literal["auto", "utc", "text"] | None
    """Which strings are dates and times [default: auto]."""
    portable: bool | None
    """Write only what Spark 3, Trino, Athena, Impala and Hugging Face datasets take. No value is lost."""
    where: str | Iterable[str] | None
    """Keep the records that pass 'PATH OP VALUE': one of =, !=, <, <=, >, >=, then a "string", a number, true, false,
    null, a date or an RFC 3339 time. Several tests must all pass."""
    select: str | Iterable[str] | None
    """Keep only these paths and all below them, such as id,user.name,items.?.price."""
    limit: int | None
    """Stop reading after N records have been kept."""

class ConvertKeywords(SharedKeywords, total=False):
    part_size: int | str | None
    """The size at which a folder's next part starts [default: 256MiB]."""
    partition_by: str | Iterable[str] | None
    """Write a Hive folder for each value at PATH, or for each year, month, day or hour of a time in UTC, as in
    created_at:day. Several nest."""
    append: bool | None
    """Add parts to the folder, all or none, and skip inputs that it already holds. A table may gain columns."""
    upload_part_size: int | str | None
    """The size of each part of a multipart upload to S3, of which an object may have 10,000 [default: 16MiB]."""
    format: Literal["ion", "ndjson", "json", "parquet", "arrow", "arrow-stream"] | None
    """The output format [default: by the extension of `output`, or else ion]."""
    align: int | str | None
    """The size of an Ion chunk [default: 1MiB]."""
    dialect: Literal["standard", "sneller"] | None
    """The subset of Ion to write [default: standard]."""
    schema: Setting | None
    """A saved schema or an Avro schema that every record must fit. By default it is inferred from them all."""
    compression: Literal["zstd", "snappy", "none"] | None
    """How the file is compressed inside. Arrow has no snappy [default: zstd]."""
    times: Literal["auto", "utc", "text"] | None
    """Which strings are dates and times [default: auto]."""
    portable: bool | None
    """Write only what Spark 3, Trino, Athena, Impala and Hugging Face datasets take. No value is lost."""
    row_group_size: int | str | None
    """The size of a Parquet row group before compression [default: 64MiB, and more if the footer grows large]."""
    where: str | Iterable[str] | None
    """Keep the records that pass 'PATH OP VALUE': one of =, !=, <, <=, >, >=, then a "string", a number, true, false,
    null, a date or an RFC 3339 time. Several tests must all pass."""
    select: str | Iterable[str] | None
    """Keep only these paths and all below them, such as id,user.name,items.?.price."""
    limit: int | None
    """Stop reading after N records have been kept."""

class SchemaKeywords(SharedKeywords, total=False):
    summary: bool | None
    """Also show the record count, and how often each path is filled, its range and an example [default on a
    terminal]."""
    depth: int | None
    """Show a summary of the first N levels, and fold the rest."""
    avro: Setting | None
    """Convert an Avro schema, and read no data."""
    include_top_level: bool | None
    """Put the Avro schema's root record in one column, named after its type."""
    merge: Setting | Iterable[Setting] | None
    """Give the schema of all the data that these saved schemas were inferred from."""
    times: Literal["auto", "utc", "text"] | None
    """Which strings are dates and times [default: auto]."""
    where: str | Iterable[str] | None
    """Keep the records that pass 'PATH OP VALUE': one of =, !=, <, <=, >, >=, then a "string", a number, true, false,
    null, a date or an RFC 3339 time. Several tests must all pass."""
    select: str | Iterable[str] | None
    """Keep only these paths and all below them, such as id,user.name,items.?.price."""
    limit: int | None
    """Stop reading after N records have been kept."""

class ValidateKeywords(SharedKeywords, total=False):
    single: bool | None
    """Each input must be exactly one JSON text, as RFC 8259 defines it."""
