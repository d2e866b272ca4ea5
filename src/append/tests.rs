//! The vectors here have as little room as they may, so that a sanitizer sees any write beyond it.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;

use super::{Appender, SHORT, SPARE, Snippet};

#[test]
fn an_appender_does_what_a_vector_does() {
    let source: Vec<u8> = (0..=250).cycle().take(20 * SPARE).collect();
    for mut rng in (0..500).map(Rng::with_seed) {
        let mut wanted = source[..rng.usize(..2 * SPARE)].to_vec();
        let mut found = wanted.clone();
        let mut appender = Appender::new(&mut found);
        for _ in 0..40 {
            let longest = [7, 25, SHORT + 1, SPARE + 1, 17 * SPARE][rng.usize(..5)];
            let len = rng.usize(..=longest);
            let start = source.len() - len - rng.usize(..2 * SPARE);
            let bytes = &source[start..start + len];
            match rng.u8(..6) {
                0 => appender.extend(bytes),
                1 => appender.extend_short(bytes),
                2 => bytes.chunks(SPARE).for_each(|chunk| {
                    let mut items = [0; SPARE];
                    items[..chunk.len()].copy_from_slice(chunk);
                    appender.put(items, chunk.len());
                }),
                3 => bytes.chunks(7).for_each(|chunk| {
                    let word = chunk.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
                    appender.make_room().put_snippet(&Snippet::new((word, chunk.len())));
                }),
                4 => appender.with_vec(|vec| *vec = [&vec[..], bytes].concat()),
                _ => appender.copy(&source, start..start + len),
            }
            wanted.extend(bytes);
            if rng.u8(..8) == 0 {
                let len = rng.usize(..wanted.len() + 10);
                appender.truncate(len);
                wanted.truncate(len);
            }
            assert_eq!(appender.as_mut_slice(), wanted);
        }
        drop(appender);
        assert_eq!(found, wanted);
    }
}

#[test]
fn a_fixed_appender_panics_when_it_is_full() {
    let (mut vec, mut pushed) = (vec![7_u64], 0);
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        Appender::fixed(&mut vec, 10, |appender| {
            for _ in 0..100 * SPARE {
                appender.put([pushed; SPARE], 1);
                pushed += 1;
            }
        })
    }));
    assert!(outcome.is_err() && pushed >= 10, "{pushed}");
    assert_eq!(vec, [7]);
}

#[test]
fn a_panic_while_the_vector_is_lent_leaves_a_usable_appender() {
    let mut vec = b"lost".to_vec();
    let mut appender = Appender::new(&mut vec);
    assert!(catch_unwind(AssertUnwindSafe(|| appender.with_vec(|_| panic!("on purpose")))).is_err());
    appender.push(b'x');
    drop(appender);
    assert_eq!(vec, b"x");
}
