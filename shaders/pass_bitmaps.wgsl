// Last pass of indexing: the quote, escape and structural bitmaps, one after another, and the first bad byte. Reading
// the text again moves no more memory than keeping the first pass's masks would.

@compute @workgroup_size(GROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let block = id.x;
    let count = block_count();
    if block >= count {
        return;
    }
    let planes = load_planes(block);
    let classes = classify(planes, present(block));
    let strings = find_strings(classes, apply(prefixes[block], sections.each[block / GROUP].start));
    results.words[block] = strings.quotes;
    results.words[count + block] = strings.escapes;
    results.words[2u * count + block] = (classes.opens | classes.closes | classes.separators) & ~strings.inside;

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
