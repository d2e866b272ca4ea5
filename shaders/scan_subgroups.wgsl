// A prefix scan over a workgroup, by subgroup shuffles and one barrier. The pass supplies `Item`, `IDENTITY` and
// `combine`.

struct Invocation {
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(subgroup_id) subgroup: u32,
    @builtin(subgroup_size) lanes: u32,
    @builtin(subgroup_invocation_id) lane: u32,
}

// The invocation's place in the scan. Nothing ties lanes to `local_invocation_index`, so that is not used.
fn rank(invocation: Invocation) -> u32 {
    return invocation.subgroup * invocation.lanes + invocation.lane;
}

// A subgroup has at least four lanes.
var<workgroup> totals: array<Item, GROUP / 4u>;

// All the items of lower rank, combined in order.
fn scan(invocation: Invocation, item: Item) -> Item {
    let lane = invocation.lane;
    var through = item;
    for (var distance = 1u; distance < invocation.lanes; distance *= 2u) {
        let earlier = subgroupShuffleUp(through, distance);
        through = combine(select(earlier, IDENTITY, lane < distance), through);
    }
    let in_subgroup = select(subgroupShuffleUp(through, 1u), IDENTITY, lane == 0u);
    if lane == invocation.lanes - 1u {
        totals[invocation.subgroup] = through;
    }
    workgroupBarrier();
    var before = IDENTITY;
    for (var subgroup = 0u; subgroup < invocation.subgroup; subgroup++) {
        before = combine(before, totals[subgroup]);
    }
    return combine(before, in_subgroup);
}
