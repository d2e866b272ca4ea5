//! Reads a hints file.

use super::cast::Cast;
use crate::error::{Error, Result, printable};
use crate::key_path::{Pattern, Subject};
use crate::tape::{ColumnHint, Item, Tape, Value};

const FORMS: &str = r#"hints must be [{"path": PATH, "hints": HINTS}, ...] or {PATH: HINTS, ...}"#;

#[derive(Debug, Clone)]
pub(super) struct Rule {
    pub subject: Subject,
    pub path: Pattern,
    pub effect: Effect,
}

/// What a rule does to a value. The default is nothing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Effect {
    pub ignore: bool,
    pub no_index: bool,
    /// This comes before the others, which apply to the value that it gives.
    pub parse: bool,
    pub cast: Option<Cast>,
    /// The hint `json` or `map`, which changes no value.
    pub shape: Option<ColumnHint>,
}

pub(super) fn parse_file(text: &[u8]) -> Result<Vec<Rule>> {
    let tape = Tape::parse_one("<hints>", text)?;
    let Some(Item::List(rules) | Item::Object(rules)) = tape.values().next().map(Value::item) else {
        return Err(Error::Usage(FORMS.to_owned()));
    };
    let parse = |(value, number): (Value<'_>, usize)| {
        let in_rule = |place: String| move |cause| Error::Usage(format!("rule {number}{place}: {cause}"));
        let (path, hints) = match value.key() {
            Some(path) => (path, value),
            None => members(value).map_err(in_rule(String::new()))?,
        };
        let pattern = path.parse().map_err(|error: Error| error.to_string()).map_err(in_rule(String::new()))?;
        let subject = Subject { place: number, name: format!("hint {number} (`{path}`)").into() };
        Rule::new(subject, pattern, hints).map_err(in_rule(format!(" (`{}`)", printable(path))))
    };
    rules.zip(1..).map(parse).collect()
}

/// The path and the hints of a rule in the list form.
fn members(rule: Value<'_>) -> Result<(&str, Value<'_>), String> {
    if let Some(other) = rule.children().filter_map(Value::key).find(|key| !matches!(*key, "path" | "hints")) {
        return Err(format!("unknown key `{}`; {FORMS}", printable(other)));
    }
    let members = rule.get("path").and_then(Value::as_str).zip(rule.get("hints"));
    members.filter(|_| rule.children().count() == 2).ok_or_else(|| FORMS.to_owned())
}

impl Rule {
    fn new(subject: Subject, path: Pattern, hints: Value<'_>) -> Result<Self, String> {
        let names: Option<Vec<_>> = match hints.item() {
            Item::List(names) => names.map(Value::as_str).collect(),
            _ => hints.as_str().map(|name| vec![name]),
        };
        let mut effect = Effect::default();
        for name in names.filter(|names| !names.is_empty()).ok_or("expected a hint's name, or a list of them")? {
            effect.add(&name.to_ascii_lowercase())?;
        }
        if let Some(name) = effect.type_name().filter(|_| effect.ignore) {
            return Err(contradiction("ignore", name));
        }
        match effect {
            Effect { ignore: true, parse: true, .. } => Err(contradiction("ignore", "parse")),
            Effect { ignore: true, .. } if path.matches_root() => Err("this would drop every record".to_owned()),
            _ => Ok(Self { subject, path, effect }),
        }
    }
}

impl Effect {
    /// The column that it asks of a table.
    pub fn column(self) -> Option<ColumnHint> {
        self.shape.or(self.cast.map(Cast::column))
    }

    fn type_name(self) -> Option<&'static str> {
        let shape = self.shape.map(|shape| if shape == ColumnHint::Map { "map" } else { "json" });
        shape.or(self.cast.map(Cast::name))
    }

    fn set_type(&mut self, cast: Option<Cast>, shape: Option<ColumnHint>) -> Result<(), String> {
        let before = self.type_name();
        (self.cast, self.shape) = (cast, shape);
        match before.zip(self.type_name()) {
            Some((first, second)) if first != second => Err(contradiction(first, second)),
            _ => Ok(()),
        }
    }

    fn add(&mut self, name: &str) -> Result<(), String> {
        match name {
            "default" => {}
            "ignore" => self.ignore = true,
            "parse" => self.parse = true,
            "no_index" => self.no_index = true,
            "json" => self.set_type(None, Some(ColumnHint::Json))?,
            "map" => self.set_type(None, Some(ColumnHint::Map))?,
            _ => {
                let cast = Cast::ALL.into_iter().find(|cast| cast.name() == name).ok_or_else(|| {
                    let casts = Cast::ALL.map(Cast::name).join(", ");
                    format!(
                        "unknown hint `{}`; the hints are default, ignore, no_index, parse, {casts}, json, map",
                        printable(name)
                    )
                })?;
                self.set_type(Some(cast), None)?;
            }
        }
        Ok(())
    }
}

fn contradiction(first: &str, second: &str) -> String {
    format!("the hints `{first}` and `{second}` contradict each other")
}
