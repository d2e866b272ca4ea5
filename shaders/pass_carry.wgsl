// Second pass, in one workgroup: the state at the start of each section. It is a pass of its own because workgroups
// that wait for one another can hang on some GPUs.

alias Item = Transfer;
const IDENTITY = NO_CHANGE;

fn combine(first: Item, second: Item) -> Item {
    return compose(first, second);
}

@compute @workgroup_size(GROUP)
fn main(invocation: Invocation) {
    let count = (block_count() + GROUP - 1u) / GROUP;
    let share = (count + GROUP - 1u) / GROUP;
    let first = rank(invocation) * share;
    let end = min(first + share, count);

    var transfer = NO_CHANGE;
    for (var section = first; section < end; section++) {
        transfer = compose(transfer, sections.each[section].transfer);
    }
    let carry = select(0u, sections.carry, batch.starts_text == 0u);
    var state = apply(scan(invocation, transfer), carry);
    for (var section = first; section < end; section++) {
        sections.each[section].start = state;
        state = apply(sections.each[section].transfer, state);
    }

    // Every invocation has read the old carry before the last one replaces it.
    storageBarrier();
    if rank(invocation) == GROUP - 1u {
        sections.carry = state;
        atomicStore(&results.first_bad, NO_BAD_BYTE);
    }
}
