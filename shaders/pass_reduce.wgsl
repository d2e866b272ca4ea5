// First pass: what each section, and each run of blocks from a section's start, does to the state of strings.

alias Item = Transfer;
const IDENTITY = NO_CHANGE;

fn combine(first: Item, second: Item) -> Item {
    return compose(first, second);
}

@compute @workgroup_size(GROUP)
fn main(invocation: Invocation) {
    let section = invocation.group.x;
    let block = section * GROUP + rank(invocation);
    var transfer = NO_CHANGE;
    if block < block_count() {
        let classes = classify(load_planes(block), present(block));
        transfer = find_strings(classes, 0u).end | (find_strings(classes, ESCAPED).end << 2u);
    }
    let before = scan(invocation, transfer);
    prefixes[block] = before;
    if rank(invocation) == GROUP - 1u {
        sections.each[section].transfer = compose(before, transfer);
    }
}
