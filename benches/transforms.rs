//! Transforms beside plain conversion: NDJSON to NDJSON on one thread, over generated log records.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use tapemill::sink::Output;
use tapemill::transform::{Flatten, Jolt};
use tapemill::{Format, Options};

const SHIFT: &str = r#"[{"operation": "shift", "spec": {
    "id": "id", "time": "at", "level": "severity", "message": "text", "tags": "labels",
    "user": {"name": "who.name", "address": {"city": "who.city"}},
    "request": {"method": "http.method", "path": "http.path", "status": "http.status", "bytes": "size", "ms": "took"}
}}]"#;

const WILDCARDS: &str = r#"[{"operation": "shift", "spec": {"request": {"*": "request_&"}, "*": "&"}}]"#;

const MODIFY: &str = r#"[{"operation": "modify-overwrite", "spec": {
    "level": "=toUpper",
    "day": "=substring(@(1,time),0,10)",
    "line": "=concat(@(1,request.method),' ',@(1,request.path))",
    "tagCount": "=size(@(1,tags))",
    "seconds": "=divideAndRound(3,@(1,request.ms),1000)"
}}]"#;

fn records() -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(1);
    let record = |id| {
        let [name, city, path, message, tag] = [12, 16, 40, 120, 8].map(|longest| {
            let len = rng.usize(2..longest);
            std::iter::repeat_with(|| rng.lowercase()).take(len).collect::<String>()
        });
        let record = serde_json::json!({
            "id": id,
            "time": format!("2024-05-06T07:{:02}:{:02}Z", rng.u8(..60), rng.u8(..60)),
            "level": rng.choice(["debug", "info", "warning"]),
            "user": {"name": name, "admin": rng.bool(), "address": {"city": city, "zip": rng.u16(..)}},
            "request": {"method": "GET", "path": path, "status": 200, "bytes": rng.u32(..99_999), "ms": rng.u16(..)},
            "message": message,
            "tags": vec![tag; rng.usize(..4)],
        });
        format!("{record}\n").into_bytes()
    };
    (0..50_000).flat_map(record).collect()
}

fn transforms(criterion: &mut Criterion) {
    let (input, plain) = (records(), Options { threads: 1, ..Options::default() });
    let jolt = |spec: &str| Options { jolt: Some(Jolt::compile(spec.as_bytes()).unwrap()), ..plain.clone() };
    let flatten = |lists| Options { flatten: Some(Flatten { lists, ..Flatten::default() }), ..plain.clone() };
    let mut group = criterion.benchmark_group("transforms");
    group.throughput(Throughput::Bytes(input.len() as u64)).sample_size(20);
    for (name, options) in [
        ("none", plain.clone()),
        ("shift", jolt(SHIFT)),
        ("shift-wildcards", jolt(WILDCARDS)),
        ("modify", jolt(MODIFY)),
        ("flatten", flatten(false)),
        ("flatten-lists", flatten(true)),
    ] {
        let format = Format::Ndjson { zstd: false };
        let convert = || tapemill::convert(&input, Output::writer(std::io::sink()), &format, &options).unwrap();
        group.bench_function(name, |bencher| bencher.iter(convert));
    }
    group.finish();
}

criterion_group!(benches, transforms);
criterion_main!(benches);
