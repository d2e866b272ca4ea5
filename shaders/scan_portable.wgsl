// A prefix scan over a workgroup, in workgroup memory alone. The pass supplies `Item`, `IDENTITY` and `combine`.

struct Invocation {
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(local_invocation_index) index: u32,
}

// The invocation's place in the scan.
fn rank(invocation: Invocation) -> u32 {
    return invocation.index;
}

// Two halves that take turns, so that a round needs only one barrier.
var<workgroup> partial: array<Item, 2u * GROUP>;

// All the items of lower rank, combined in order.
fn scan(invocation: Invocation, item: Item) -> Item {
    let at = invocation.index;
    var through = item;
    var side = 0u;
    for (var distance = 1u; distance < GROUP; distance *= 2u) {
        partial[side + at] = through;
        workgroupBarrier();
        if at >= distance {
            through = combine(partial[side + at - distance], through);
        }
        side ^= GROUP;
    }
    partial[side + at] = through;
    workgroupBarrier();
    return select(partial[side + max(at, 1u) - 1u], IDENTITY, at == 0u);
}
