//! Columns from an Avro schema, with the types that the arrow-avro crate gives.

use apache_avro::Schema as Avro;
use apache_avro::schema::{Name, NamesRef, ResolvedSchema};

use super::column::{Column, Depth, Kind, TOO_DEEP, Unit, Zone};
use super::layout::MOST_COLUMNS;

/// The records' column, and their type's name if they are an Avro record.
pub(super) fn convert(text: &str) -> Result<(Column, Option<String>), String> {
    let root = Avro::parse_str(text).map_err(|error| error.to_string())?;
    let resolved = ResolvedSchema::try_from(&root).map_err(|error| error.to_string())?;
    let mut converter = Converter { names: resolved.get_names(), open: Vec::new(), columns: 0 };
    let name = if let Avro::Record(record) = &root { Some(record.name.name().to_owned()) } else { None };
    Ok((converter.column(&root, Depth::default())?, name))
}

struct Converter<'a> {
    names: &'a NamesRef<'a>,
    /// The records that are being converted, outermost first.
    open: Vec<&'a Name>,
    /// References let a short schema stand for any number of columns.
    columns: usize,
}

impl<'a> Converter<'a> {
    fn column(&mut self, avro: &'a Avro, depth: Depth) -> Result<Column, String> {
        self.columns += 1;
        if self.columns > MOST_COLUMNS {
            return Err(format!("it has more than {MOST_COLUMNS} columns"));
        }
        let choices = if let Avro::Union(union) = avro { union.variants() } else { std::slice::from_ref(avro) };
        let others: Vec<_> = choices.iter().filter(|choice| !matches!(choice, Avro::Null)).collect();
        let column = match others[..] {
            _ if depth.is_too_deep() => Column::json(TOO_DEEP),
            [] => Column::new(Kind::Null, Vec::new()),
            [only] => self.not_null(only, depth)?,
            _ => Column::json("a union of several types"),
        };
        Ok(Column { nullable: others.len() < choices.len() || others.is_empty(), ..column })
    }

    fn not_null(&mut self, avro: &'a Avro, depth: Depth) -> Result<Column, String> {
        let kind = match avro {
            Avro::Ref { name } if self.open.contains(&name) => return Ok(Column::json("a recursive reference")),
            Avro::Ref { name } => {
                return self.not_null(self.names.get(name).ok_or_else(|| format!("no type is named {name}"))?, depth);
            }
            Avro::Record(record) if record.fields.is_empty() => return Ok(Column::json("a record with no fields")),
            Avro::Record(record) => {
                self.open.push(&record.name);
                let fields = record.fields.iter().map(|field| {
                    Ok(Column { name: field.name.clone(), ..self.column(&field.schema, depth.inside(Kind::Struct))? })
                });
                let fields = fields.collect::<Result<_, String>>()?;
                self.open.pop();
                return Ok(Column::new(Kind::Struct, fields));
            }
            Avro::Array(array) => return self.container(Kind::List, &array.items, depth),
            Avro::Map(map) => return self.container(Kind::Map, &map.types, depth),
            Avro::Enum(listed) if listed.symbols.is_empty() => return Err(format!("{} has no symbols", listed.name)),
            Avro::Enum(listed) => {
                return Ok(Column { symbols: listed.symbols.clone(), ..Column::new(Kind::Enum, Vec::new()) });
            }
            Avro::Null | Avro::Union(_) => return Err("a union stands directly in a union".to_owned()),
            Avro::Boolean => Kind::Bool,
            Avro::Int => Kind::Int32,
            Avro::Long => Kind::Int64,
            Avro::Float => Kind::Float32,
            Avro::Double => Kind::Float64,
            Avro::Bytes | Avro::BigDecimal => Kind::Binary,
            Avro::String => Kind::Utf8,
            Avro::Fixed(fixed) => Kind::fixed(fixed.size).ok_or("a fixed type must have 1 byte to 1 MiB")?,
            Avro::Decimal(decimal) => Kind::decimal(usize::from(decimal.precision), decimal.scale)
                .ok_or("a decimal must have 1 to 76 digits, and no more than that after the point")?,
            Avro::Uuid(_) => Kind::Uuid,
            Avro::Date => Kind::Date,
            Avro::TimeMillis => Kind::Time(Unit::Milli),
            Avro::TimeMicros => Kind::Time(Unit::Micro),
            Avro::TimestampMillis => Kind::Timestamp(Unit::Milli, Zone::Zero),
            Avro::TimestampMicros => Kind::Timestamp(Unit::Micro, Zone::Zero),
            Avro::TimestampNanos => Kind::Timestamp(Unit::Nano, Zone::Zero),
            Avro::LocalTimestampMillis => Kind::Timestamp(Unit::Milli, Zone::Local),
            Avro::LocalTimestampMicros => Kind::Timestamp(Unit::Micro, Zone::Local),
            Avro::LocalTimestampNanos => Kind::Timestamp(Unit::Nano, Zone::Local),
            Avro::Duration(_) => Kind::Duration,
        };
        Ok(Column::new(kind, Vec::new()))
    }

    fn container(&mut self, kind: Kind, inner: &'a Avro, depth: Depth) -> Result<Column, String> {
        Ok(Column::new(kind, vec![self.column(inner, depth.inside(kind))?]))
    }
}
