//! The values in a modify spec: constants, `@` and `^` lookups, and `=` calls.

use crate::transform::jolt::doc::{Doc, Name, OpenObject, Val};
use crate::transform::jolt::failure::Fallible;
use crate::transform::jolt::frame::Frame;
use crate::transform::jolt::functions::{Function, Scratch};
use crate::transform::jolt::number::Number;
use crate::transform::jolt::spec::{Compiler, Constant, Lookup, Parsed, Segment, Slot, refuse};

/// Alternatives, of which the first that gives a value wins.
pub(super) struct Alternatives {
    alternatives: Vec<Expression>,
    /// How many they have between them.
    operands: usize,
    /// Whether evaluating it matters even where the result may not be written.
    pub changes_its_argument: bool,
}

enum Expression {
    Operand(Operand),
    /// `=name`, on the slot's own value.
    CallOnSlot(Function),
    Call(Function, Vec<Operand>),
}

enum Operand {
    Pooled(Val),
    Constant(Constant),
    /// `@(1,name)`, which most lookups are.
    Sibling(Name),
    Lookup(Lookup),
    Context(Vec<Segment>),
}

impl Alternatives {
    pub fn compile(spec: &Constant, compiler: &mut Compiler) -> Parsed<Self> {
        let specs = match spec {
            Constant::List(specs) if !specs.is_empty() => specs,
            _ => std::slice::from_ref(spec),
        };
        let alternatives: Vec<_> =
            specs.iter().map(|spec| Expression::compile(spec, compiler)).collect::<Parsed<_>>()?;
        let changes_its_argument = alternatives.iter().any(|expression| match expression {
            Expression::CallOnSlot(function) | Expression::Call(function, _) => function.changes_its_argument(),
            Expression::Operand(_) => false,
        });
        let count =
            |expression: &Expression| if let Expression::Call(_, operands) = expression { operands.len() } else { 1 };
        Ok(Self { operands: alternatives.iter().map(count).sum(), alternatives, changes_its_argument })
    }

    /// `object` holds the slot if that is a member, and `slot` is its value unless it is missing.
    #[inline(always)]
    pub fn evaluate(
        &self,
        doc: &mut Doc<'_>,
        frame: &Frame<'_>,
        (object, slot): (Option<OpenObject>, Option<Val>),
        context: &Constant,
        scratch: &mut Scratch,
    ) -> Fallible<Option<Val>> {
        doc.visit(self.operands)?;
        for expression in &self.alternatives {
            scratch.arguments.clear();
            let value = match expression {
                Expression::Operand(operand) => operand.evaluate(doc, frame, context)?,
                Expression::CallOnSlot(function) => {
                    scratch.arguments.extend(slot);
                    function.call(doc, scratch)?
                }
                Expression::Call(function, operands) => {
                    for operand in operands {
                        let found = match (operand, object) {
                            (&Operand::Pooled(pooled), _) => Some(pooled),
                            (&Operand::Sibling(name), Some(object)) => doc.member_of(object, name),
                            _ => operand.evaluate(doc, frame, context)?,
                        };
                        match found {
                            Some(found) => scratch.arguments.push(found),
                            None if operands.len() > 1 => scratch.arguments.push(Val::NULL),
                            None => {}
                        }
                    }
                    function.call(doc, scratch)?
                }
            };
            if value.is_some() {
                return Ok(value);
            }
        }
        Ok(None)
    }
}

impl Expression {
    fn compile(spec: &Constant, compiler: &mut Compiler) -> Parsed<Self> {
        compiler.count(if let Constant::String(text) = spec { text.len() } else { 0 })?;
        let Constant::String(text) = spec else { return Ok(Self::Operand(Operand::constant(spec.clone(), compiler))) };
        let Some(call) = text.strip_prefix('=') else {
            let lookup = Operand::lookup(text, compiler)?;
            return Ok(Self::Operand(lookup.unwrap_or_else(|| Operand::constant(spec.clone(), compiler))));
        };
        let Some((name, rest)) = call.split_once('(') else { return Function::find(call, &[]).map(Self::CallOnSlot) };
        // As in Java, the last character goes unchecked.
        let Some((end, _)) = rest.char_indices().next_back() else { return refuse(format!("`{text}` is not closed")) };
        let argument = |text| Ok(Operand::lookup(text, compiler)?.unwrap_or_else(|| Operand::Constant(literal(text))));
        let operands: Vec<_> = split_arguments(&rest[..end]).map(argument).collect::<Parsed<_>>()?;
        let texts: Vec<_> = operands.iter().map(Operand::constant_text).collect();
        let function = Function::find(name, &texts)?;
        let pool =
            |operand| if let Operand::Constant(value) = operand { Operand::constant(value, compiler) } else { operand };
        Ok(Self::Call(function, operands.into_iter().map(pool).collect()))
    }
}

/// Cuts at the commas outside quotes and parentheses, which do not nest.
fn split_arguments(text: &str) -> impl Iterator<Item = &str> {
    let (mut is_quoted, mut is_bracketed) = (false, false);
    let parts = text.split(move |c| {
        match c {
            '\'' => is_quoted = !is_quoted,
            '(' | ')' if !is_quoted => is_bracketed = c == '(',
            _ => {}
        }
        c == ',' && !is_quoted && !is_bracketed
    });
    parts.map(|part| part.trim_matches(|c| c <= ' '))
}

fn literal(text: &str) -> Constant {
    if text.is_empty() {
        Constant::Null
    } else if let Some(quoted) = text.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')) {
        Constant::String(quoted.into())
    } else if text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false") {
        Constant::Bool(text.len() == 4)
    } else {
        Number::parse(text).map_or_else(|| Constant::String(text.into()), Constant::of_number)
    }
}

impl Operand {
    fn constant(constant: Constant, compiler: &mut Compiler) -> Self {
        let pooled = match &constant {
            Constant::String(text) => compiler.pool.add_string(text),
            Constant::Number(text) => compiler.pool.add_number(text),
            _ => None,
        };
        pooled.map_or(Self::Constant(constant), Self::Pooled)
    }

    /// Reads `text` if it is a lookup in the record or the context.
    fn lookup(text: &str, compiler: &mut Compiler) -> Parsed<Option<Self>> {
        if let Some(path) = text.strip_prefix('^') {
            return Ok(Some(Self::Context(Segment::parse_path(path, compiler)?)));
        }
        if !text.starts_with('@') {
            return Ok(None);
        }
        match <[Segment; 1]>::try_from(Segment::parse_path(text, compiler)?) {
            Ok([Segment::Lookup(lookup)]) => Ok(Some(match (lookup.level, &lookup.path[..]) {
                (1, &[Segment::Fixed(Slot::Member(name))]) => Self::Sibling(name),
                _ => Self::Lookup(lookup),
            })),
            _ => refuse(format!("the path of `{text}` must stand inside the parentheses, as in `@(1,a.b)`")),
        }
    }

    fn constant_text(&self) -> Option<&str> {
        if let Self::Constant(Constant::String(text)) = self { Some(text) } else { None }
    }

    /// A reference to a level or capture that is not there finds nothing.
    #[inline(never)]
    fn evaluate(&self, doc: &mut Doc<'_>, frame: &Frame<'_>, context: &Constant) -> Fallible<Option<Val>> {
        let found = match self {
            Self::Pooled(pooled) => return Ok(Some(*pooled)),
            Self::Constant(constant) => return constant.copy_to(doc).map(Some),
            Self::Sibling(name) => return Ok(frame.below.and_then(|below| doc.member(below.value, *name))),
            Self::Lookup(lookup) => frame.look_up(doc, lookup),
            Self::Context(path) => look_up_context(doc, frame, context, path),
        };
        found.or_else(|failure| if failure.is_limit() { Err(failure) } else { Ok(None) })
    }
}

fn look_up_context(
    doc: &mut Doc<'_>,
    frame: &Frame<'_>,
    mut here: &Constant,
    path: &[Segment],
) -> Fallible<Option<Val>> {
    for segment in path {
        let found = match (here, frame.resolve(doc, segment)?) {
            (Constant::Object(object), Some(Slot::Member(name))) => object.get(name),
            (Constant::List(elements), Some(Slot::Element(position))) => elements.get(position as usize),
            _ => None,
        };
        let Some(found) = found else { return Ok(None) };
        here = found;
    }
    here.copy_to(doc).map(Some)
}
