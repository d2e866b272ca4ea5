//! The types that a column can have, their names, and their counterparts in Arrow.

use std::fmt;
use std::sync::Arc;

use arrow_schema::extension::{Json, Uuid};
use arrow_schema::{DECIMAL128_MAX_PRECISION, DECIMAL256_MAX_PRECISION, DataType, Field, IntervalUnit, TimeUnit};

/// The widest fixed-size binary type. Arrow spends this much on a null too.
const WIDEST_FIXED: u32 = 1 << 20;

/// Reasons for JSON text. The first two hold whatever else is seen at the path.
pub(super) const TOO_DEEP: &str = "nested too deep";
pub(super) const MIXED: &str = "mixed kinds";
pub(super) const ONLY_EMPTY: &str = "only empty objects";
pub(super) const INEXACT: &str = "numbers that no one type holds exactly";
pub(super) const HINTED: &str = "hinted";
/// Reasons for a string column of times.
pub(super) const OFFSETS: &str = "times with offsets";
pub(super) const PORTABLE: &str = "times that some readers refuse";
/// The reason for a type that no value bears out.
pub(super) const ONLY_NULL: &str = "hinted, and only null";
/// The reason for a map that does not have hundreds of keys.
pub(super) const SPARSE: &str = "too many paths for columns";

/// A column's type, without what is inside it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Utf8,
    Int64,
    Float64,
    Bool,
    Struct,
    List,
    Map,
    Json,
    Timestamp(Unit, Zone),
    Null,
    Int32,
    UInt64,
    Float32,
    Decimal { precision: u8, scale: u8 },
    Date,
    Time(Unit),
    Duration,
    Enum,
    Binary,
    Fixed(u32),
    Uuid,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Unit {
    Milli,
    Micro,
    Nano,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Zone {
    Utc,
    /// UTC as arrow-avro spells it.
    Zero,
    Local,
}

impl Kind {
    /// The bytes that one value is stored in, unless that varies or the kind is a container.
    pub fn width(self) -> Option<usize> {
        Some(match self {
            Self::Bool => 1,
            Self::Null | Self::Int32 | Self::Float32 | Self::Date | Self::Time(Unit::Milli) => 4,
            Self::Int64 | Self::UInt64 | Self::Float64 | Self::Time(_) | Self::Timestamp(..) => 8,
            Self::Duration => 12,
            Self::Uuid | Self::Decimal { precision: ..=DECIMAL128_MAX_PRECISION, .. } => 16,
            Self::Decimal { .. } => 32,
            Self::Fixed(size) => size as usize,
            Self::Utf8 | Self::Json | Self::Enum | Self::Binary | Self::Struct | Self::List | Self::Map => return None,
        })
    }

    pub fn decimal(precision: usize, scale: usize) -> Option<Self> {
        let is_valid = (1..=usize::from(DECIMAL256_MAX_PRECISION)).contains(&precision) && scale <= precision;
        is_valid.then_some(Self::Decimal { precision: precision as u8, scale: scale as u8 })
    }

    pub fn fixed(size: usize) -> Option<Self> {
        u32::try_from(size).ok().filter(|size| (1..=WIDEST_FIXED).contains(size)).map(Self::Fixed)
    }

    /// The kind that prints as `name`, give or take spaces.
    pub fn named(name: &str) -> Option<Self> {
        use Kind::*;
        let name = name.replace(' ', "");
        let arguments = |head: &str| name.strip_prefix(head)?.strip_suffix(')');
        if let Some((precision, scale)) = arguments("decimal(").and_then(|both| both.split_once(',')) {
            return Self::decimal(precision.parse().ok()?, scale.parse().ok()?);
        }
        if let Some(size) = arguments("fixed(") {
            return Self::fixed(size.parse().ok()?);
        }
        let plain = [
            Utf8, Int64, Float64, Bool, Struct, List, Map, Json, Null, Int32, UInt64, Float32, Date, Duration, Enum,
            Binary, Uuid,
        ];
        let timed = [Unit::Milli, Unit::Micro, Unit::Nano].into_iter().flat_map(|unit| {
            [Time(unit), Timestamp(unit, Zone::Utc), Timestamp(unit, Zone::Zero), Timestamp(unit, Zone::Local)]
        });
        plain.into_iter().chain(timed).find(|kind| kind.to_string().replace(' ', "") == name)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match *self {
            Self::Utf8 => "string",
            Self::Int64 => "int64",
            Self::Float64 => "float64",
            Self::Bool => "bool",
            Self::Struct => "struct",
            Self::List => "list",
            Self::Map => "map",
            Self::Json => "json",
            Self::Null => "null",
            Self::Int32 => "int32",
            Self::UInt64 => "uint64",
            Self::Float32 => "float32",
            Self::Date => "date",
            Self::Duration => "duration",
            Self::Enum => "enum",
            Self::Binary => "binary",
            Self::Uuid => "uuid",
            Self::Decimal { precision, scale } => return write!(f, "decimal({precision}, {scale})"),
            Self::Fixed(size) => return write!(f, "fixed({size})"),
            Self::Time(unit) => return write!(f, "time({})", unit.name()),
            Self::Timestamp(unit, zone) => {
                return write!(f, "timestamp({}, {})", unit.name(), zone.name().unwrap_or("local"));
            }
        })
    }
}

impl Unit {
    fn name(self) -> &'static str {
        ["ms", "us", "ns"][self as usize]
    }

    fn to_arrow(self) -> TimeUnit {
        [TimeUnit::Millisecond, TimeUnit::Microsecond, TimeUnit::Nanosecond][self as usize]
    }
}

impl Zone {
    fn name(self) -> Option<&'static str> {
        [Some("UTC"), Some("+00:00"), None][self as usize]
    }
}

/// A column and all that is inside it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Column {
    /// The key, for a struct's field. Otherwise empty.
    pub name: String,
    pub kind: Kind,
    pub nullable: bool,
    /// A struct's fields, or the one column of a list's items or a map's values.
    pub children: Vec<Column>,
    /// An enum's values.
    pub symbols: Vec<String>,
    /// Why the column has this type, where that is not plain.
    pub why: Option<String>,
}

impl Column {
    pub fn new(kind: Kind, children: Vec<Self>) -> Self {
        Self { name: String::new(), kind, nullable: true, children, symbols: Vec::new(), why: None }
    }

    pub fn scalar(kind: Kind) -> Self {
        Self::new(kind, Vec::new())
    }

    pub fn json(why: impl Into<String>) -> Self {
        Self::scalar(Kind::Json).because(why)
    }

    pub fn because(self, why: impl Into<String>) -> Self {
        Self { why: Some(why.into()), ..self }
    }

    pub fn is_because(&self, why: &str) -> bool {
        self.why.as_deref() == Some(why)
    }

    /// This column and those inside it.
    pub fn count(&self) -> usize {
        1 + self.children.iter().map(Self::count).sum::<usize>()
    }

    pub fn to_field(&self, name: &str) -> Field {
        let data_type = match self.kind {
            Kind::Utf8 | Kind::Json => DataType::Utf8,
            Kind::Int64 => DataType::Int64,
            Kind::Float64 => DataType::Float64,
            Kind::Bool => DataType::Boolean,
            Kind::Struct => DataType::Struct(self.children.iter().map(|child| child.to_field(&child.name)).collect()),
            Kind::List => DataType::List(Arc::new(self.children[0].to_field(Field::LIST_FIELD_DEFAULT_NAME))),
            Kind::Map => {
                let key = Field::new(Field::MAP_KEY_FIELD_DEFAULT_NAME, DataType::Utf8, false);
                let value = self.children[0].to_field(Field::MAP_VALUE_FIELD_DEFAULT_NAME);
                let entries = Field::new_struct(Field::MAP_ENTRIES_FIELD_DEFAULT_NAME, vec![key, value], false);
                DataType::Map(Arc::new(entries), false)
            }
            Kind::Timestamp(unit, zone) => DataType::Timestamp(unit.to_arrow(), zone.name().map(Arc::from)),
            Kind::Null => DataType::Null,
            Kind::Int32 => DataType::Int32,
            Kind::UInt64 => DataType::UInt64,
            Kind::Float32 => DataType::Float32,
            Kind::Decimal { precision: precision @ ..=DECIMAL128_MAX_PRECISION, scale } => {
                DataType::Decimal128(precision, scale as i8)
            }
            Kind::Decimal { precision, scale } => DataType::Decimal256(precision, scale as i8),
            Kind::Date => DataType::Date32,
            Kind::Time(Unit::Milli) => DataType::Time32(TimeUnit::Millisecond),
            Kind::Time(unit) => DataType::Time64(unit.to_arrow()),
            Kind::Duration => DataType::Interval(IntervalUnit::MonthDayNano),
            Kind::Enum => DataType::Dictionary(Box::new(DataType::Int32), Box::new(DataType::Utf8)),
            Kind::Binary => DataType::Binary,
            Kind::Fixed(size) => DataType::FixedSizeBinary(size as i32),
            Kind::Uuid => DataType::FixedSizeBinary(16),
        };
        let field = Field::new(name, data_type, self.nullable);
        match self.kind {
            Kind::Json => field.with_extension_type(Json::default()),
            Kind::Uuid => field.with_extension_type(Uuid),
            _ => field,
        }
    }
}

/// How far below the record a column lies.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Depth {
    levels: u8,
    /// A map takes two levels in Arrow.
    arrow_levels: u8,
}

impl Depth {
    /// Below this many levels, values are JSON text.
    pub const LEVELS: u8 = 32;
    /// Arrow readers refuse 64 levels, and spend a few on the file's own structure.
    const ARROW_LEVELS: u8 = 56;

    pub fn inside(self, container: Kind) -> Self {
        Self { levels: self.levels + 1, arrow_levels: self.arrow_levels + 1 + u8::from(container == Kind::Map) }
    }

    pub fn is_too_deep(self) -> bool {
        self.levels > Self::LEVELS || self.arrow_levels > Self::ARROW_LEVELS
    }
}
