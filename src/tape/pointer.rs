//! JSON Pointers (RFC 6901): reading one, and writing the one that leads to a fault.

use std::borrow::Cow;
use std::ops::Range;

use super::reference;
use super::rules::Rules;
use crate::index::scalar::{Class, Strings};

/// The keys and positions of a pointer, unless it is not one.
pub(super) fn tokens(pointer: &str) -> Option<impl Iterator<Item = Cow<'_, str>>> {
    let mut tokens = pointer.split('/');
    let is_sound = tokens.next() == Some("") && pointer.split('~').skip(1).all(|rest| rest.starts_with(['0', '1']));
    is_sound.then(|| {
        tokens.map(|token| match token.contains('~') {
            true => token.replace("~1", "/").replace("~0", "~").into(),
            false => token.into(),
        })
    })
}

/// The position in an array that a token names. It has no sign and no leading zero.
pub(super) fn position(token: &str) -> Option<usize> {
    token.parse().ok().filter(|_| token == "0" || !token.starts_with(['0', '+']))
}

/// A pointer's text for one key, or else for the position.
pub(super) fn step(key: Option<&str>, position: usize) -> String {
    key.map_or_else(|| format!("/{position}"), |key| format!("/{}", key.replace('~', "~0").replace('/', "~1")))
}

/// The pointer to the place where `text[sound]` ends. That is the start of a value, with no fault so far.
pub(super) fn to_end_of(text: &[u8], sound: Range<usize>, rules: &Rules) -> String {
    enum Open {
        Array {
            position: usize,
        },
        /// The opening quote of the key, while its value is being read.
        Object {
            key: Option<usize>,
        },
    }
    let (mut open, mut strings, mut last_string) = (Vec::new(), Strings::default(), 0);
    for at in sound {
        match (strings.step(text[at]), text[at], open.last_mut()) {
            (Class::Quote, ..) if strings.inside => last_string = at,
            (Class::Structural, b'[', _) => open.push(Open::Array { position: 0 }),
            (Class::Structural, b'{', _) => open.push(Open::Object { key: None }),
            (Class::Structural, b',', Some(Open::Array { position })) => *position += 1,
            (Class::Structural, b',', Some(Open::Object { key })) => *key = None,
            (Class::Structural, b':', Some(Open::Object { key })) => *key = Some(last_string),
            (Class::Structural, ..) => drop(open.pop()),
            _ => {}
        }
    }
    let steps = open.iter().filter_map(|container| match *container {
        Open::Array { position } => Some(step(None, position)),
        Open::Object { key } => Some(step(Some(&String::from_utf8_lossy(&reference::string(text, key?, rules)?)), 0)),
    });
    steps.collect()
}
