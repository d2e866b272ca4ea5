//! The operations, and the chain that strings them together.

mod cardinality;
mod default;
mod expression;
mod modify;
mod remove;
mod shift;
mod sort;

use self::modify::Mode;
use super::doc::{Doc, Val};
use super::failure::Fallible;
use super::functions::Scratch;
use super::spec::{Compiler, Constant, Object, Parsed, Refusal, refuse};
use crate::error::{Error, Result, printable};

pub(super) struct NamedOperation {
    pub name: &'static str,
    operation: Operation,
}

enum Operation {
    Shift(shift::Shift),
    Default(default::Defaults),
    Remove(remove::Branch),
    Cardinality(cardinality::Branch),
    Sort,
    Modify(modify::Modify),
}

type Compile = fn(&Object, &mut Compiler) -> Parsed<Operation>;

const OPERATIONS: [(&str, Compile); 8] = [
    ("shift", |spec, compiler| shift::Shift::compile(spec, compiler).map(Operation::Shift)),
    ("default", |spec, compiler| default::Defaults::compile(spec, compiler).map(Operation::Default)),
    ("remove", |spec, compiler| remove::Branch::compile(spec, compiler).map(Operation::Remove)),
    ("cardinality", |spec, compiler| cardinality::Branch::compile(spec, compiler).map(Operation::Cardinality)),
    ("sort", |_, _| Ok(Operation::Sort)),
    ("modify-overwrite", |spec, compiler| {
        modify::Modify::compile(spec, Mode::Overwrite, compiler).map(Operation::Modify)
    }),
    ("modify-default", |spec, compiler| modify::Modify::compile(spec, Mode::Default, compiler).map(Operation::Modify)),
    ("modify-define", |spec, compiler| modify::Modify::compile(spec, Mode::Define, compiler).map(Operation::Modify)),
];

pub(super) fn compile(chain: &Constant, compiler: &mut Compiler) -> Result<Vec<NamedOperation>> {
    let steps = match chain {
        Constant::List(steps) if !steps.is_empty() => steps,
        _ => {
            let cause = r#"it must be an array of one or more steps, such as [{"operation": "shift", "spec": {...}}]"#;
            return Err(Error::Usage(format!("bad Jolt spec: {cause}")));
        }
    };
    let compile = |(step, n)| {
        let (name, compile) = operation(step).map_err(|refusal| usage(&format!("step {n}"), refusal))?;
        let operation = match member(step, "spec") {
            _ if name == "sort" => compile(&Object::default(), compiler),
            Some(Constant::Object(spec)) => compile(spec, compiler),
            _ => refuse("\"spec\" must be an object"),
        };
        Ok(NamedOperation {
            name,
            operation: operation.map_err(|refusal| usage(&format!("step {n} ({name})"), refusal))?,
        })
    };
    steps.iter().zip(1..).map(compile).collect()
}

fn member<'a>(step: &'a Constant, key: &str) -> Option<&'a Constant> {
    let Constant::Object(step) = step else { return None };
    step.fields.iter().find(|field| field.key == key).map(|field| &field.value)
}

fn operation(step: &Constant) -> Parsed<(&'static str, Compile)> {
    let Some(Constant::String(given)) = member(step, "operation") else {
        return refuse("a step must be an object with a string under \"operation\"");
    };
    let name = given.strip_suffix("-beta").filter(|name| name.starts_with("modify-")).unwrap_or(given);
    OPERATIONS.into_iter().find(|&(known, _)| known == name).map(Ok).unwrap_or_else(|| {
        let known = OPERATIONS.map(|(name, _)| name).join(", ");
        refuse(format!("unknown operation `{given}`; Java classes cannot be loaded, and the operations are {known}"))
    })
}

fn usage(step: &str, Refusal { cause, keys }: Refusal) -> Error {
    let keys: Vec<_> = keys.iter().rev().map(|key| format!("\"{key}\"")).collect();
    let place = if keys.is_empty() { String::new() } else { format!(", at {}", keys.join(".")) };
    Error::Usage(printable(&format!("bad Jolt spec: {step}{place}: {cause}")))
}

impl NamedOperation {
    /// Gives the record that the next step starts from.
    #[inline]
    pub fn run(&self, doc: &mut Doc<'_>, record: Val, context: &Constant, scratch: &mut Scratch) -> Fallible<Val> {
        match &self.operation {
            Operation::Shift(shift) => shift.run(doc, record, &mut scratch.slots),
            Operation::Default(defaults) => defaults.run(doc, record),
            Operation::Remove(branch) => branch.run(doc, record).map(|()| record),
            Operation::Cardinality(branch) => branch.run(doc, record).map(|()| record),
            Operation::Sort => sort::sorted(doc, record, &mut Vec::new(), 0),
            Operation::Modify(modify) => modify.run(doc, record, context, scratch).map(|()| record),
        }
    }
}
