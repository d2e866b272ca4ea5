// Last pass of indexing: a row for each block, and the first bad byte. Reading the text again moves no more memory
// than keeping the first pass's masks would.
//
// No byte is in two bitmaps, so the three travel back to the host as two: a quote sets a bit in the first, an escape in
// the second, and a structural character in both.

@compute @workgroup_size(GROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let block = id.x;
    if block >= block_count() {
        return;
    }
    let planes = load_planes(block);
    let classes = classify(planes, present(block));
    let strings = find_strings(classes, apply(prefixes[block], sections.each[block / GROUP].start));
    let structurals = (classes.opens | classes.closes | classes.separators) & ~strings.inside;
    results.rows[block] = vec4(strings.quotes | structurals, strings.escapes | structurals);

    var before = batch.before;
    if block > 0u {
        before = batch.text[block * 4u - 1u].w;
    }
    let bad = (classes.controls & strings.inside) | (utf8_errors(planes, before) & present(block));
    if any(bad != Mask()) {
        let at = block * BLOCK + select(firstTrailingBit(bad.x), 32u + firstTrailingBit(bad.y), bad.x == 0u);
        // Looking first keeps a text that is bad all over from queueing at one address.
        if at < atomicLoad(&results.first_bad) {
            atomicMin(&results.first_bad, at);
        }
    }
}
