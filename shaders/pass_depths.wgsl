// Last pass of summarizing: two rows for each section. The first holds its change of depth and the least on the way, if
// it starts outside a string and if it starts inside one. The second says whether it has an odd number of quotes.

// The two changes in `xy`, and the two lows in `zw`.
alias Item = vec4<i32>;
const IDENTITY = Item();

fn combine(first: Item, second: Item) -> Item {
    return Item(first.xy + second.xy, min(first.zw, first.xy + second.zw));
}

// The change and the low over 32 bytes.
fn depth(opens: u32, closes: u32) -> vec2<i32> {
    var least = 0;
    for (var left = closes; left != 0u; left &= left - 1u) {
        let through = left ^ (left - 1u);
        least = min(least, i32(countOneBits(opens & through)) - i32(countOneBits(closes & through)));
    }
    return vec2(i32(countOneBits(opens)) - i32(countOneBits(closes)), least);
}

fn both_depths(opens: u32, closes: u32, inside: u32) -> Item {
    return Item(depth(opens & ~inside, closes & ~inside), depth(opens & inside, closes & inside)).xzyw;
}

@compute @workgroup_size(GROUP)
fn main(invocation: Invocation) {
    let section = invocation.group.x;
    let block = section * GROUP + rank(invocation);
    let start = sections.each[section].start & ESCAPED;
    let classes = classify(load_planes(block), present(block));
    let strings = find_strings(classes, apply(prefixes[block], start));
    let own = combine(
        both_depths(classes.opens.x, classes.closes.x, strings.inside.x),
        both_depths(classes.opens.y, classes.closes.y, strings.inside.y),
    );
    let total = bitcast<vec4<u32>>(combine(scan(invocation, own), own));
    if rank(invocation) == GROUP - 1u {
        results.rows[2u * section] = total.xzyw;
        results.rows[2u * section + 1u] = vec4(strings.end / INSIDE);
    }
}
