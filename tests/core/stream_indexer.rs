//! `StreamIndexer`, and the positions and masks of `Bitmaps`. The GPU's tests share this file.

use tapemill::{Backend, Bitmaps, StreamIndexer};

const PIECES: [&str; 12] = ["\"", "\\", "\\\\", "\\\"", "{", "],", ":", "word ", "é", "€", "😀", "0123456789abcdef"];

/// The offsets of quotes, escapes, structural characters and the bytes in strings.
type Offsets = [Vec<usize>; 4];

fn add(offsets: &mut Offsets, bitmaps: &Bitmaps, start: usize) {
    let in_string = bitmaps.in_string().flat_map(|word| (0..64).map(move |bit| word >> bit & 1 == 1));
    offsets[0].extend(bitmaps.quote_positions().map(|at| start + at));
    offsets[1].extend(bitmaps.escape_positions().map(|at| start + at));
    offsets[2].extend(bitmaps.structural_positions().map(|at| start + at));
    offsets[3].extend((start..).zip(in_string).filter_map(|(at, is_inside)| is_inside.then_some(at)));
}

fn by_hand(text: &[u8]) -> Offsets {
    let (mut offsets, mut is_inside, mut is_escaped) = (Offsets::default(), false, false);
    for (at, byte) in text.iter().enumerate() {
        match (byte, std::mem::take(&mut is_escaped)) {
            (b'"', false) => (is_inside, _) = (!is_inside, offsets[0].push(at)),
            (b'\\', false) => (is_escaped, _) = (true, offsets[1].push(at)),
            (b'{' | b']' | b',' | b':', _) if !is_inside => offsets[2].push(at),
            _ => {}
        }
        offsets[3].extend(is_inside.then_some(at));
    }
    offsets
}

pub fn windows_of_any_size_give_the_whole_index(backend: Backend, rounds: u64) {
    let mut indexer = StreamIndexer::new(backend).unwrap();
    for seed in 0..rounds {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut text: Vec<u8> = (0..rng.usize(1..400)).flat_map(|_| rng.choice(PIECES).unwrap().bytes()).collect();
        if seed % 3 == 0 {
            let at = rng.usize(..=text.len());
            text.splice(at..[at, text.len()][rng.usize(..2)], rng.choice(*b"\n\x80\xC3\xF0"));
        }
        let expected = Bitmaps::of(&text, Backend::Scalar).map(|_| by_hand(&text));
        let mut fed = || {
            let (mut offsets, mut rest) = (Offsets::default(), &text[..]);
            while !rest.is_empty() {
                let len = [rng.usize(..4), rng.usize(..200), 64 * rng.usize(..4)][rng.usize(..3)].min(rest.len());
                let start = indexer.offset() as usize;
                add(&mut offsets, indexer.feed(rest.split_off(..len).unwrap())?, start);
            }
            indexer.finish().map(|()| offsets)
        };
        let place = |error: tapemill::Error| error.data().map(|place| (place.offset, place.line, place.column));
        assert_eq!(fed().map_err(place), expected.map_err(place), "{backend}: {}", text.escape_ascii());
    }
}
