// The buffers that all passes share. An invocation takes a block of 64 bytes, and a workgroup a section of 256 blocks.

const BLOCK = 64u;
const GROUP = 256u;
const NO_BAD_BYTE = 0xFFFFFFFFu;

// One bit for each byte of a block, the first 32 in `x`. WGSL has no portable 64-bit integer.
alias Mask = vec2<u32>;

struct Batch {
    len: u32,
    // Zero if the batch follows on from the last one.
    starts_text: u32,
    // The four bytes that come before the batch.
    before: u32,
    // Bytes past `len` are left over from earlier batches.
    @align(128) text: array<vec4<u32>>,
}

struct Section {
    transfer: Transfer,
    start: State,
}

struct Sections {
    // The state after the last batch.
    carry: State,
    each: array<Section>,
}

struct Results {
    first_bad: atomic<u32>,
    rows: array<vec4<u32>>,
}

@group(0) @binding(0) var<storage, read> batch: Batch;
// For each block, what the blocks before it in its section do to the state.
@group(0) @binding(1) var<storage, read_write> prefixes: array<Transfer>;
@group(0) @binding(2) var<storage, read_write> sections: Sections;
@group(0) @binding(3) var<storage, read_write> results: Results;

fn block_count() -> u32 {
    return (batch.len + BLOCK - 1u) / BLOCK;
}

// The bytes of a block that are part of the batch.
fn present(block: u32) -> Mask {
    let start = vec2(block * BLOCK) + vec2(0u, 32u);
    let count = max(vec2(batch.len), start) - start;
    return select((Mask(1u) << (count & vec2(31u))) - 1u, ~Mask(), count >= vec2(32u));
}
