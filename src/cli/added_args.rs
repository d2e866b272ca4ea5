//! The flags that add fields to each record. Their order among each other counts, which clap's derive does not keep.

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use crate::{AddedField, DocumentPath};

pub struct AddedArgs(pub Vec<AddedField>);

impl clap::Args for AddedArgs {
    fn augment_args(command: Command) -> Command {
        let flag =
            |name: &'static str, help: &'static str| Arg::new(name).long(name).help(help).help_heading("Records");
        let parent = "Copy the value at PATH in the document around each record into it, under its last key. \
                      A `?` is the element that the record is in. May be repeated";
        command.args([
            flag("parent", parent)
                .value_name("PATH")
                .value_parser(value_parser!(DocumentPath))
                .action(ArgAction::Append),
            flag("source-field", "Add the input's name to each record, in the field NAME").value_name("NAME"),
            flag("hive", "Add each key=value folder in the input's name to each record").action(ArgAction::SetTrue),
        ])
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for AddedArgs {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let positions = |name| matches.indices_of(name).into_iter().flatten();
        let parents = matches.get_many("parent").into_iter().flatten().cloned().map(AddedField::Parent);
        let source = matches.get_one("source-field").cloned().map(AddedField::Source);
        let hive = matches.get_flag("hive").then_some(AddedField::Hive);
        let mut fields: Vec<_> = positions("parent").zip(parents).collect();
        fields.extend(positions("source-field").zip(source).chain(positions("hive").zip(hive)));
        fields.sort_by_key(|&(position, _)| position);
        Ok(Self(fields.into_iter().map(|(_, field)| field).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|parsed| *self = parsed)
    }
}
