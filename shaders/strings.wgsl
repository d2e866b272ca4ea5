// Strings and escapes. A block cannot know the state that it starts in, so it first works out what it does to any
// state. Those transfers compose, which makes even a text of nothing but backslashes a prefix scan.

alias State = u32;
const ESCAPED = 1u;
const INSIDE = 2u;

// The state that follows a start outside a string: in bits 0 and 1, or in bits 2 and 3 if the first byte is escaped.
alias Transfer = u32;
const NO_CHANGE = ESCAPED << 2u;

fn apply(transfer: Transfer, state: State) -> State {
    return ((transfer >> ((state & ESCAPED) * 2u)) & 3u) ^ (state & INSIDE);
}

fn compose(first: Transfer, second: Transfer) -> Transfer {
    return apply(second, first & 3u) | (apply(second, first >> 2u) << 2u);
}

// In a run of backslashes every other one starts an escape. Adding a run's first bit clears the run, which singles
// out the runs that start on an even bit.
fn escape_starts(backslashes: u32, escaped: u32) -> u32 {
    const EVEN = 0x55555555u;
    let runs = backslashes & ~escaped;
    let even_runs = runs & ~(runs + (runs & ~(runs << 1u) & EVEN));
    return runs & (even_runs ^ ~EVEN);
}

//            "a\"b\\",1
// escapes    ..1..1....
// quotes     1......1..
// inside     1111111...
struct Strings {
    escapes: Mask,
    quotes: Mask,
    inside: Mask,
    end: State,
}

fn find_strings(classes: Classes, start: State) -> Strings {
    let low = escape_starts(classes.backslashes.x, start & ESCAPED);
    let escapes = Mask(low, escape_starts(classes.backslashes.y, low >> 31u));
    let quotes = classes.quotes & ~((escapes << vec2(1u)) | Mask(start & ESCAPED, low >> 31u));

    var inside = quotes ^ Mask(start / INSIDE, 0u);
    inside.y ^= countOneBits(inside.x) & 1u;
    let odd = countOneBits(inside.y) & 1u;
    inside ^= inside << vec2(1u);
    inside ^= inside << vec2(2u);
    inside ^= inside << vec2(4u);
    inside ^= inside << vec2(8u);
    inside ^= inside << vec2(16u);
    return Strings(escapes, quotes, inside, (escapes.y >> 31u) | (odd * INSIDE));
}
