//! Random inputs for each way of finding records, and what each should give, worked out on whole trees.

use fastrand::Rng;
use tapemill::{KeyPath, Records};

use crate::awkward::{Json, pick};

/// A way of finding records, and the documents of each input.
pub fn case(rng: &mut Rng) -> (Records, Vec<Vec<Json>>) {
    let path = pick::<&[&str]>(rng, &[&[], &["data"], &["rows"], &["data", "rows"], &["data", "data", "rows"]]);
    let by_path = Records::Path(KeyPath::new(path.iter().copied()));
    let records =
        pick(rng, &[Records::Default, Records::None, Records::Auto, Records::Single, by_path.clone(), by_path]);
    let document = |rng: &mut Rng| match records {
        Records::Path(_) | Records::Auto if rng.u8(..20) > 0 => envelope(rng, path),
        _ if rng.bool() => envelope(rng, &[]),
        _ => Json::any(rng, 2),
    };
    let input = |rng: &mut Rng| (0..pick(rng, &[0, 1, 1, 1, 1, 2, 5])).map(|_| document(rng)).collect();
    let inputs = (0..pick(rng, &[1, 1, 1, 2, 4])).map(|_| input(rng)).collect();
    (records, inputs)
}

/// Records at `path`, among members that look much like the way to them.
fn envelope(rng: &mut Rng, path: &[&str]) -> Json {
    let Some((key, rest)) = path.split_first() else {
        let count = rng.usize(..7);
        let mut records = Json::family(rng, count);
        records.extend((0..pick(rng, &[0, 0, 2])).map(|_| Json::any(rng, 1)));
        return Json::List(records);
    };
    let mut members = vec![((*key).to_owned(), envelope(rng, rest))];
    for decoy in ["rows", "next", "dat", "data2"].into_iter().filter(|decoy| decoy != key) {
        match rng.u8(..8) {
            0 => members.push((decoy.to_owned(), envelope(rng, rest))),
            1 => members.push((decoy.to_owned(), envelope(rng, &[]))),
            2 | 3 => members.push((decoy.to_owned(), Json::any(rng, 1))),
            _ => {}
        }
    }
    rng.shuffle(&mut members);
    Json::Object(members)
}

/// What `auto` stands for.
pub fn decide(records: &Records, inputs: &[Vec<Json>]) -> Records {
    let at = |keys: &[&str]| Records::Path(KeyPath::new(keys.iter().copied()));
    match (records, inputs.iter().flatten().next()) {
        (Records::Auto, Some(Json::List(_))) => at(&[]),
        (Records::Auto, Some(Json::Object(members))) => {
            let arrays = members.iter().filter(|(_, value)| matches!(value, Json::List(_)));
            match &arrays.map(|(key, _)| key.as_str()).collect::<Vec<_>>()[..] {
                keys if keys.contains(&"data") => at(&["data"]),
                [only] => at(&[only]),
                _ => Records::None,
            }
        }
        (Records::Auto, _) => Records::None,
        _ => records.clone(),
    }
}

/// The records of one input, or `None` if it must be refused.
pub fn records_of(records: &Records, documents: &[Json]) -> Option<Vec<Json>> {
    let holds_records = |document: &Json| match document {
        Json::List(items) => Some(matches!(items.first(), None | Some(Json::Object(_)))),
        _ => None,
    };
    let sorts: Vec<_> = documents.iter().filter_map(holds_records).collect();
    let is_ambiguous = sorts.contains(&true) && sorts.contains(&false);
    if *records == Records::Default && is_ambiguous || *records == Records::Single && documents.len() != 1 {
        return None;
    }
    let each = documents.iter().map(|document| match (records, document) {
        (Records::Path(path), _) => take(&mut document.clone(), path.keys()),
        (Records::Default, Json::List(items)) if sorts[0] => Some(items.clone()),
        (Records::Single, Json::List(items)) => Some(items.clone()),
        _ => Some(vec![document.clone()]),
    });
    Some(each.collect::<Option<Vec<_>>>()?.concat())
}

/// Takes the array at `path` out of `document`, with its key.
pub fn take(document: &mut Json, path: &[String]) -> Option<Vec<Json>> {
    match (document, path) {
        (Json::List(items), []) => Some(items.clone()),
        (Json::Object(members), [key, rest @ ..]) => {
            let index = members.iter().position(|(name, _)| name == key)?;
            if rest.is_empty() { take(&mut members.remove(index).1, rest) } else { take(&mut members[index].1, rest) }
        }
        _ => None,
    }
}
