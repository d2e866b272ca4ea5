//! The flags as keywords: which there are, and how a call's are handed to the command's own parser.

use std::any::TypeId;
use std::error::Error as _;
use std::ffi::OsString;
use std::num::NonZero;
use std::path::PathBuf;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Arg, ArgAction, Command};

use crate::cli::settings::Setting;
use crate::cli::with_keywords;
use crate::error::printable;
use crate::key_path::Pattern;
use crate::option_names::keyword;
use crate::tape::escape::quoted;
use crate::{Error, Result};

/// Flags about the terminal, and those of cluster jobs, whose steps are commands.
const ONLY_FLAGS: [&str; 6] = ["output", "quiet", "stats", "json", "split", "task"];

/// A flag under its name as a keyword.
pub struct Keyword {
    /// Such as `max_depth`.
    pub name: String,
    /// What its value is: `switch`, `integer`, `size`, `text`, `file`, or `setting` for a file or its JSON.
    pub kind: &'static str,
    /// The values that it takes, if they are few.
    pub choices: Vec<String>,
    /// Whether it takes a list.
    pub is_repeated: bool,
    /// What its help calls the value, such as `PATH`.
    pub placeholder: Option<String>,
    /// The flag's help.
    pub help: String,
}

/// What a keyword is given.
pub enum Value {
    /// A switch is on.
    On,
    /// As on a command line.
    Text(OsString),
    /// The content of a setting.
    Json(Vec<u8>),
    /// For a keyword that is repeated.
    List(Vec<Value>),
}

fn command<A: clap::Args>() -> Command {
    A::augment_args(Command::new("tapemill").no_binary_name(true).disable_help_flag(true))
}

fn flags<'a>(command: &'a Command, without: &[&str]) -> impl Iterator<Item = (&'a str, &'a Arg)> {
    let named = command.get_arguments().filter_map(|arg| Some((arg.get_long()?, arg)));
    named.filter(move |(long, _)| !ONLY_FLAGS.contains(long) && !without.contains(long))
}

fn holds<T: 'static>(arg: &Arg) -> bool {
    arg.get_value_parser().type_id() == TypeId::of::<T>()
}

pub(super) fn list<A: clap::Args>(without: &[&str]) -> Vec<Keyword> {
    let describe = |(long, arg): (&str, &Arg)| {
        let placeholder = arg.get_value_names().map(|names| names[0].to_string());
        let is_integer = [holds::<u16>, holds::<u32>, holds::<u64>, holds::<usize>, holds::<NonZero<usize>>];
        let kind = match arg.get_action() {
            ArgAction::SetTrue => "switch",
            _ if placeholder.as_deref() == Some("SIZE") => "size",
            _ if is_integer.iter().any(|holds| holds(arg)) => "integer",
            _ if holds::<Setting>(arg) => "setting",
            _ if holds::<PathBuf>(arg) => "file",
            _ => "text",
        };
        let choices = arg.get_possible_values().into_iter().filter(|_| kind == "text");
        let mut help = with_keywords(&arg.get_help().map(ToString::to_string).unwrap_or_default());
        help.extend(arg.get_default_values().iter().map(|value| format!(" [default: {}]", value.display())));
        Keyword {
            name: keyword(long),
            kind,
            choices: choices.map(|choice| choice.get_name().to_owned()).collect(),
            is_repeated: matches!(arg.get_action(), ArgAction::Append),
            placeholder: placeholder.filter(|name| help.contains(name)),
            help,
        }
    };
    flags(&command::<A>(), without).map(describe).collect()
}

/// Parses `keywords` as flags that follow `words`.
pub(super) fn parse<A: clap::Args>(mut words: Vec<OsString>, keywords: Vec<(String, Value)>) -> Result<A> {
    let mut command = command::<A>();
    for (name, value) in keywords {
        let Some((long, arg)) = flags(&command, &[]).find(|(long, _)| keyword(long) == name) else {
            return Err(Error::Usage(format!("there is no keyword {}", quoted(&name))));
        };
        let (flag, id, is_setting) = (format!("--{long}"), arg.get_id().clone(), holds::<Setting>(arg));
        let values = match value {
            Value::List(paths) if long == "select" => vec![one_selection(&paths)?],
            Value::List(values) => values,
            value => vec![value],
        };
        // Joined to its flag, a value is never taken for another flag.
        let with = |text: OsString| OsString::from_iter([flag.clone().into(), "=".into(), text]);
        let mut settings = Vec::new();
        for value in values {
            let setting = match value {
                Value::Text(path) if is_setting => Setting::from(path),
                Value::Json(text) if is_setting => Setting::Json { name: name.clone(), text },
                Value::Text(text) => {
                    words.push(with(text));
                    continue;
                }
                Value::On => {
                    words.push(flag.clone().into());
                    continue;
                }
                Value::Json(_) | Value::List(_) => return Err(Error::Usage(format!("`{name}` takes no such value"))),
            };
            words.push(with(settings.len().to_string().into()));
            settings.push(setting);
        }
        if is_setting {
            // The words only number the settings, since JSON has no place on a command line.
            let numbered = move |number: &str| number.parse().map(|number: usize| settings[number].clone());
            command = command.mut_arg(id, |arg| arg.value_parser(numbered));
        }
    }
    command.try_get_matches_from(words).and_then(|mut matches| A::from_arg_matches_mut(&mut matches)).map_err(reword)
}

/// Each item of a list is one path, so a comma in it must not part two.
fn one_selection(paths: &[Value]) -> Result<Value> {
    let checked = |path: &Value| match path {
        Value::Text(path) => Ok(path.to_string_lossy().parse::<Pattern>()?.to_string()),
        _ => Err(Error::Usage("`select` takes paths".to_owned())),
    };
    Ok(Value::Text(paths.iter().map(checked).collect::<Result<Vec<_>>>()?.join(",").into()))
}

/// Words the parser's complaint anew, from its parts.
fn reword(error: clap::Error) -> Error {
    let texts = |kind| match error.get(kind) {
        Some(ContextValue::String(one)) => vec![one.clone()],
        Some(ContextValue::Strings(many)) => many.clone(),
        _ => Vec::new(),
    };
    // The parser shows a flag as `--limit <N>`, the inputs as `[INPUT]...`, and a group as `<--a|--b <N>>`.
    let names = |kind| {
        let name = |shown: &str| match shown.split_once("--") {
            Some((_, flag)) => format!("`{}`", keyword(flag.split([' ', '>']).next().unwrap_or(flag))),
            None => "a source".to_owned(),
        };
        Vec::from_iter(texts(kind).iter().map(|shown| name(shown))).join(" and ")
    };
    let (name, value) = (names(ContextKind::InvalidArg), quoted(&texts(ContextKind::InvalidValue).concat()));
    Error::Usage(printable(&match (error.kind(), error.source(), &texts(ContextKind::ValidValue)[..]) {
        (ErrorKind::ArgumentConflict, ..) => format!("{name} cannot be used with {}", names(ContextKind::PriorArg)),
        (ErrorKind::MissingRequiredArgument, ..) => format!("these keywords also need {name}"),
        (_, Some(cause), _) => format!("{name} cannot be {value}: {cause}"),
        (ErrorKind::InvalidValue, _, []) => format!("{name} cannot be {value}"),
        (ErrorKind::InvalidValue, _, choices) => {
            format!("{name} cannot be {value}; it is one of {}", choices.join(", "))
        }
        (kind, ..) => kind.to_string(),
    }))
}
