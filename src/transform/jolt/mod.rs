//! Jolt transforms. `spec` reads a chain's text, `doc` is the record that is being changed, and `ops` change it.

mod doc;
mod failure;
mod frame;
mod functions;
mod number;
mod ops;
mod spec;
mod stage;

use std::fmt;
use std::sync::Arc;

use self::ops::NamedOperation;
use self::spec::{Compiler, Constant};
use crate::error::Result;
use crate::transform::Stage;

/// A compiled chain of [Jolt](https://github.com/bazaarvoice/jolt) operations.
///
/// ```
/// use tapemill::transform::Jolt;
///
/// let jolt = Jolt::compile(br#"[
///     {"operation": "shift", "spec": {"user": {"name": "who"}, "price": "cost"}}, // Comments are allowed.
///     {"operation": "modify-overwrite", "spec": {"who": "=toUpper", "unit": "^currency"}}
/// ]"#)?
/// .with_context(br#"{"currency": "EUR"}"#)?;
/// let result = jolt.apply(br#"{"user": {"name": "ada"}, "price": 1.50}"#)?;
/// assert_eq!(result, r#"{"who":"ADA","cost":1.50,"unit":"EUR"}"#);
/// # Ok::<(), tapemill::Error>(())
/// ```
#[derive(Clone)]
pub struct Jolt {
    steps: Arc<[NamedOperation]>,
    context: Arc<Constant>,
    /// Every key in the spec and the context. Each worker's names start as a copy.
    names: doc::Names,
    pool: doc::Pool,
    spec_len: usize,
    context_len: usize,
}

impl Jolt {
    /// Compiles a chain, which may have comments. A bad one is an [`Error::Usage`](crate::Error::Usage) that names the
    /// step and the keys that lead to the fault.
    pub fn compile(spec: &[u8]) -> Result<Self> {
        let mut compiler = Compiler::default();
        let chain = Constant::parse("spec", spec, &mut compiler.names)?;
        let steps = ops::compile(&chain, &mut compiler)?.into();
        let context = Arc::new(Constant::Null);
        Ok(Self { steps, context, names: compiler.names, pool: compiler.pool, spec_len: spec.len(), context_len: 0 })
    }

    /// Sets the JSON object that `^path` reads in modify steps.
    pub fn with_context(mut self, context: &[u8]) -> Result<Self> {
        let constant = Constant::parse("context", context, &mut self.names)?;
        if !matches!(constant, Constant::Object(_) | Constant::Null) {
            return Err(crate::Error::Usage("bad Jolt context: it must be a JSON object".to_owned()));
        }
        Ok(Self { context: Arc::new(constant), context_len: context.len(), ..self })
    }

    /// Transforms each top-level value of `json`, and gives the results as compact JSON, with a newline between two.
    /// Of a repeated key the last value is kept.
    pub fn apply(&self, json: &[u8]) -> Result<String> {
        super::apply_to_text(&mut *self.stage(), json, Default::default(), &mut Default::default())
    }

    pub(crate) fn stage(&self) -> Box<dyn Stage + '_> {
        Box::new(stage::JoltStage::new(self))
    }
}

impl fmt::Debug for Jolt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Jolt").field(&self.steps.iter().map(|step| step.name).collect::<Vec<_>>()).finish()
    }
}
