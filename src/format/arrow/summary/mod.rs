//! A first look at data: its schema, with what the values at each path are like.

mod pass;
mod profile;

use std::fmt;

pub(crate) use pass::Profiling;
use profile::Profile;

use super::Schema;
use super::column::{Column, Kind};
use crate::error::printable;
use crate::key_path::{self, Step};

/// The most characters that are shown of a key or a value.
const LONGEST_TEXT: usize = 40;

/// What [`summarize`](crate::summarize) found. It prints as a table with a row for each path: its type, how often it is
/// filled, its range and an example.
#[derive(Debug, Clone)]
pub struct Summary {
    schema: Schema,
    /// One for each column, which comes before those inside it.
    profiles: Vec<Profile>,
    depth: usize,
}

/// A column, with its place in the schema.
struct Visit<'a> {
    column: &'a Column,
    profile: &'a Profile,
    steps: &'a [Step<'a>],
    /// How many values there could have been: one in each record, or in each item of the innermost list or map.
    chances: u64,
}

impl Summary {
    /// The schema, which holds no example.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// Prints paths of at most `depth` steps, each with a count of those that are folded into it.
    pub fn folded(self, depth: usize) -> Self {
        Self { depth, ..self }
    }

    /// A warning that names the `parse` hint, if most strings at some paths look like JSON.
    pub(crate) fn parse_advice(&self) -> Option<String> {
        const MOST_PATHS: usize = 5;
        let mut paths = Vec::new();
        self.for_each(&mut |Visit { profile, steps, .. }| {
            if profile.json_strings > profile.filled() / 2 {
                paths.push(key_path::describe(steps.iter().rev().copied()));
            }
        });
        let more = if paths.len() > MOST_PATHS { " and more paths" } else { "" };
        let named = printable(&paths[..paths.len().min(MOST_PATHS)].join(", "));
        let advice = || format!("the strings at {named}{more} look like JSON; the hint `parse` would make them values");
        (!paths.is_empty()).then(advice)
    }

    fn for_each(&self, visit: &mut dyn FnMut(Visit<'_>)) {
        fn walk<'a>(
            column: &'a Column,
            profiles: &mut std::slice::Iter<'_, Profile>,
            steps: &mut Vec<Step<'a>>,
            outer_chances: u64,
            visit: &mut dyn FnMut(Visit<'_>),
        ) {
            let Some(profile) = profiles.next() else { return };
            let chances = if matches!(steps.last(), Some(Step::Key(_))) { outer_chances } else { profile.count };
            visit(Visit { column, profile, steps, chances });
            for child in &column.children {
                steps.push(if column.kind == Kind::Struct { Step::Key(&child.name) } else { Step::Element });
                walk(child, profiles, steps, chances, visit);
                steps.pop();
            }
        }
        walk(&self.schema.root, &mut self.profiles.iter(), &mut Vec::new(), 0, visit);
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let records = self.profiles[0].count;
        writeln!(f, "{}", counted(records, "record"))?;
        if records == 0 {
            return Ok(());
        }
        let (mut rows, root_name) =
            (vec![["path", "type", "filled", "range", "example"].map(String::from)], self.schema.single_column());
        self.for_each(&mut |visit| {
            let name = match visit.steps.last() {
                Some(Step::Key(key)) => Some(shorten(&key_path::spell(key))),
                Some(_) => Some("?".to_owned()),
                None => root_name.map(String::from),
            };
            if let Some(name) = name.filter(|_| visit.steps.len() <= self.depth) {
                let indent = "  ".repeat(visit.steps.len() - usize::from(root_name.is_none()));
                rows.push(row(indent + &name, &visit, visit.steps.len() == self.depth));
            }
        });
        let width = |n: usize| rows.iter().map(|row| row[n].chars().count()).max().unwrap_or(0);
        let [paths, types, shares, ranges] = [0, 1, 2, 3].map(width);
        writeln!(f)?;
        rows.iter().try_for_each(|[path, kind, filled, range, example]| {
            let line = format!("{path:paths$}  {kind:types$}  {filled:>shares$}  {range:ranges$}  {example}");
            writeln!(f, "{}", line.trim_end())
        })
    }
}

fn row(label: String, &Visit { column, profile, chances, .. }: &Visit<'_>, is_folded: bool) -> [String; 5] {
    let example = match column.count() as u64 - 1 {
        hidden @ 1.. if is_folded => format!("({} inside)", counted(hidden, "path")),
        _ => profile.example.clone().unwrap_or_default(),
    };
    [label, column.kind.to_string(), share(profile.filled(), chances), range(column, profile), example]
}

fn range(column: &Column, profile: &Profile) -> String {
    let lengths = |unit| match profile.lengths {
        Some([least, most]) if least < most => format!("{} to {}", grouped(least), counted(most, unit)),
        Some([length, _]) => counted(length, unit),
        None => String::new(),
    };
    match (column.kind, &profile.extremes) {
        (Kind::Json, _) => column.why.clone().unwrap_or_default(),
        (Kind::Bool, _) => format!("{} true", share(profile.trues, profile.filled())),
        (Kind::Utf8, _) => lengths("character"),
        (Kind::List, _) => lengths("item"),
        (Kind::Map, _) => lengths("key"),
        (_, None) => String::new(),
        (_, Some(extremes)) => match extremes.each_ref().map(|it| shorten(&String::from_utf8_lossy(&it.text))) {
            [least, most] if extremes[0].text != extremes[1].text => format!("{least} to {most}"),
            [only, _] => only,
        },
    }
}

/// Only none is 0%, and only all is 100%.
fn share(part: u64, whole: u64) -> String {
    match (100.0 * part as f64 / whole as f64).round() as u8 {
        0 if part > 0 => "<1%".to_owned(),
        100 if part < whole => ">99%".to_owned(),
        percent => format!("{percent}%"),
    }
}

fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

fn grouped(count: u64) -> String {
    if count < 1000 { count.to_string() } else { format!("{},{:03}", grouped(count / 1000), count % 1000) }
}

/// The start of a user's text, safe to print.
fn shorten(text: &str) -> String {
    match text.char_indices().nth(LONGEST_TEXT) {
        Some((cut, _)) => printable(&text[..cut]) + "…",
        None => printable(text),
    }
}
