//! Hints: rules that drop values, change their type or keep them out of the index.
