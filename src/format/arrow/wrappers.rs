//! Tells from a schema that its data is a database's export, whose wrappers `--unwrap` would take off.

use super::Schema;
use super::column::{Column, Kind};
use crate::option_names::tables::{UNWRAP_DYNAMODB, UNWRAP_MONGO};
use crate::transform::Unwrap;

impl Schema {
    /// A warning that names the option, if the columns plainly are wrappers.
    pub(crate) fn unwrap_advice(&self) -> Option<String> {
        let (form, option) = if is_anywhere(&self.root, &|column| is_wrapper(column, Unwrap::Mongo)) {
            ("MongoDB Extended JSON", UNWRAP_MONGO)
        } else if is_anywhere(&self.root, &is_dynamodb_item) {
            ("DynamoDB JSON", UNWRAP_DYNAMODB)
        } else {
            return None;
        };
        Some(format!("this looks like {form}; {option} would turn its type wrappers into plain values"))
    }
}

fn is_anywhere(column: &Column, test: &dyn Fn(&Column) -> bool) -> bool {
    test(column) || column.children.iter().any(|child| is_anywhere(child, test))
}

fn is_wrapper(column: &Column, database: Unwrap) -> bool {
    column.kind == Kind::Struct && column.children.iter().all(|child| database.has_type(&child.name))
}

/// `S`, `M` and `L` may as well be sizes of shirts, so one wrapper is not enough. An item has nothing else, and its key
/// is a string, or a number or binary in one.
fn is_dynamodb_item(column: &Column) -> bool {
    let is_key = |attribute: &Column| {
        let is_text = |kind| matches!(kind, Kind::Utf8 | Kind::Date | Kind::Timestamp(..));
        matches!(&attribute.children[..], [only] if is_text(only.kind))
    };
    let attributes = &column.children;
    column.kind != Kind::List
        && attributes.iter().all(|attribute| is_wrapper(attribute, Unwrap::DynamoDb))
        && (column.kind == Kind::Map || attributes.iter().any(is_key))
}
