//! Jolt and the flattener, through the public API and the binary.

#[cfg(feature = "cli")]
mod cli;
mod dates;
mod flatten;
mod functions;
mod limits;
mod modify;
mod operations;
mod properties;
mod refusals;
mod shift;

use tapemill::transform::Jolt;

/// A chain of these operations, each with its spec.
fn chain(steps: &[(&str, &str)]) -> String {
    let steps: Vec<_> = steps.iter().map(|(name, spec)| format!(r#"{{"operation":"{name}","spec":{spec}}}"#)).collect();
    format!("[{}]", steps.join(","))
}

#[track_caller]
fn compile(steps: &[(&str, &str)]) -> Jolt {
    Jolt::compile(chain(steps).as_bytes()).unwrap()
}

/// The record goes in twice, as nothing may carry over from one to the next.
#[track_caller]
fn check_with(jolt: &Jolt, input: &str, expected: &str) {
    assert_eq!(jolt.apply(format!("{input}\n{input}").as_bytes()).unwrap(), format!("{expected}\n{expected}"));
}

#[track_caller]
fn check(operation: &str, spec: &str, input: &str, expected: &str) {
    check_with(&compile(&[(operation, spec)]), input, expected);
}

#[track_caller]
fn check_failure(steps: &[(&str, &str)], input: &str, cause: &str) -> tapemill::Error {
    let error = compile(steps).apply(input.as_bytes()).unwrap_err();
    assert!(error.data().is_some_and(|data| data.cause.contains(cause)), "{error}");
    error
}

/// Each row is an expression, the value of `v`, and the result, with `-` for no value. `V` stands for `@(1,v)`.
#[track_caller]
fn check_calls(rows: &[(&str, &str, &str)]) {
    for (expression, value, expected) in rows {
        let expression = serde_json::to_string(&expression.replace("(V", "(@(1,v)").replace(",V", ",@(1,v)")).unwrap();
        let jolt = compile(&[("modify-overwrite", &format!(r#"{{"r":{expression}}}"#)), ("remove", r#"{"v":""}"#)]);
        let expected = if *expected == "-" { "{}".to_owned() } else { format!(r#"{{"r":{expected}}}"#) };
        assert_eq!(jolt.apply(format!(r#"{{"v":{value}}}"#).as_bytes()).unwrap(), expected, "{expression} on {value}");
    }
}
