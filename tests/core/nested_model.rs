//! Random documents for `?`, `--members` and `--parent`, and what each should give, worked out on whole trees.

use fastrand::Rng;
use tapemill::{AddedField, Options, Records};

use crate::awkward::{Json, pick};

/// Paths to the records, each with paths that `--parent` may take beside it.
const SHAPES: [(&str, &[&str]); 5] = [
    (".", &[]),
    ("rows", &["id", "meta", "meta.n", "meta.n.m"]),
    ("a.rows", &["id", "a.meta", "a.meta.n"]),
    ("a.?.rows", &["meta", "a.?.id", "a.?.meta.n", "a.?.meta.n.m"]),
    ("?.a.?.rows", &["?.id", "?.a.?.meta", "?.meta.n"]),
];

pub struct Case {
    path: Vec<&'static str>,
    has_members: bool,
    parents: Vec<Vec<&'static str>>,
    pub documents: Vec<Json>,
}

fn steps(path: &str) -> Vec<&str> {
    path.split('.').filter(|step| !step.is_empty()).collect()
}

/// The children of `value` that `step` takes.
fn children<'a>(value: &'a Json, step: &str) -> Vec<&'a Json> {
    match value {
        Json::List(items) if step == "?" => items.iter().collect(),
        Json::Object(members) => members.iter().filter(|(key, _)| step == "?" || key == step).map(|m| &m.1).collect(),
        _ => Vec::new(),
    }
}

impl Case {
    pub fn random(rng: &mut Rng) -> Self {
        let (path, parents) = pick(rng, &SHAPES);
        let mut parents: Vec<_> = parents.iter().filter(|_| rng.bool()).map(|parent| steps(parent)).collect();
        rng.shuffle(&mut parents);
        let mut case = Self { path: steps(path), has_members: rng.bool(), parents, documents: Vec::new() };
        case.documents = (0..pick(rng, &[1, 1, 2, 5])).map(|_| case.value(rng, 0)).collect();
        case
    }

    pub fn options(&self) -> Options {
        let parse = |steps: &[&str]| format!(".{}", steps.join(".")).parse().unwrap();
        let records = match self.has_members {
            true => Records::Members { path: parse(&self.path), key_name: "its key".to_owned() },
            false => Records::Arrays(parse(&self.path)),
        };
        let added_fields = self.parents.iter().map(|parent| AddedField::Parent(parse(parent))).collect();
        Options { records, added_fields, ..Options::default() }
    }

    /// A value for `depth` steps along the path. Only the first child under `?` is sure to lead to records.
    fn value(&self, rng: &mut Rng, depth: usize) -> Json {
        let keyed = |rng: &mut Rng, values: Vec<Json>| {
            let key = |value| (format!("{}{}", pick(rng, &["k", "é", "\\n", "\\u0041", ",}"]), rng.u8(..)), value);
            Json::Object(values.into_iter().map(key).collect())
        };
        match self.path.get(depth) {
            None => {
                let record = |rng: &mut Rng| match rng.u8(..4) {
                    0 => Json::Object(Vec::new()),
                    1 if self.has_members || self.parents.is_empty() => Json::any(rng, 0),
                    2 if self.has_members && rng.bool() => Json::List(Json::family(rng, 2)),
                    _ => Json::Object(vec![("x".to_owned(), Json::any(rng, 2)), ("y".to_owned(), Json::any(rng, 0))]),
                };
                let records = (0..rng.usize(..5)).map(|_| record(rng)).collect();
                if self.has_members { keyed(rng, records) } else { Json::List(records) }
            }
            Some(&"?") => {
                let child = |rng: &mut Rng, index| match rng.u8(..8) {
                    0 if index > 0 => Json::Scalar("7".to_owned()),
                    1 if index > 0 => Json::Object(vec![("id".to_owned(), Json::any(rng, 1))]),
                    2 if index > 0 => {
                        Json::Object(vec![(self.path[depth + 1].to_owned(), Json::Scalar("null".into()))])
                    }
                    _ => self.value(rng, depth + 1),
                };
                let is_first = !self.path[..depth].contains(&"?");
                let children = (0..rng.usize(usize::from(!is_first)..4)).map(|index| child(rng, index)).collect();
                if rng.bool() { keyed(rng, children) } else { Json::List(children) }
            }
            Some(key) => {
                let inside = |key: &str, value| {
                    Json::Object(vec![("z".to_owned(), Json::List(vec![])), (key.to_owned(), value)])
                };
                let meta = inside("n", if rng.bool() { inside("m", Json::any(rng, 1)) } else { Json::List(vec![]) });
                let others = [
                    ("id", Json::any(rng, 1)),
                    ("id", Json::any(rng, 0)),
                    ("meta", meta),
                    ("other", Json::any(rng, 3)),
                ];
                let mut members: Vec<_> = others.into_iter().filter(|_| rng.bool()).collect();
                members.push((key, self.value(rng, depth + 1)));
                rng.shuffle(&mut members);
                Json::Object(members.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
            }
        }
    }

    pub fn records(&self) -> Vec<Json> {
        let mut records = Vec::new();
        self.documents.iter().for_each(|document| self.collect(&[document], &mut records));
        records
    }

    /// `trail` has the values from the document to the current one.
    fn collect(&self, trail: &[&Json], records: &mut Vec<Json>) {
        let value = trail[trail.len() - 1];
        if let Some(step) = self.path.get(trail.len() - 1) {
            return children(value, step)
                .into_iter()
                .for_each(|child| self.collect(&[trail, &[child]].concat(), records));
        }
        let with_key = |(key, value): &(String, Json)| {
            let own =
                if let Json::Object(own) = value { own.clone() } else { vec![("value".to_owned(), value.clone())] };
            Json::Object([vec![("its key".to_owned(), Json::Scalar(format!("\"{key}\"")))], own].concat())
        };
        let own = match value {
            Json::List(items) => items.clone(),
            Json::Object(members) => members.iter().map(with_key).collect(),
            Json::Scalar(_) => Vec::new(),
        };
        let added = self.parents.iter().filter_map(|parent| {
            let scope = parent.iter().rposition(|&step| step == "?").map_or(0, |index| index + 1);
            let found = parent[scope..].iter().try_fold(trail[scope], |value, key| children(value, key).pop())?;
            Some(((*parent.last()?).to_owned(), found.clone()))
        });
        records.extend(own.into_iter().map(|record| match record {
            Json::Object(members) => Json::Object(members.into_iter().chain(added.clone()).collect()),
            other => other,
        }));
    }
}
