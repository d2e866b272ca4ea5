// UTF-8 validation on bit planes. A `vec3` is a mask with one more word in front, whose top bits stand for the bytes
// before the block.

fn extended(plane: Mask, before: u32, bit: u32) -> vec3<u32> {
    // The product gathers one bit of each of the four bytes at the top.
    return vec3(((before >> bit) & 0x01010101u) * 0x10204080u, plane);
}

// The bytes that stand `distance` after a marked one.
fn after(marks: vec3<u32>, distance: u32) -> Mask {
    return (marks.yz << vec2(distance)) | (marks.xy >> vec2(32u - distance));
}

// The bytes that cannot follow the three before them. Only the first such byte of a text is sure to be marked rightly.
fn utf8_errors(planes: Planes, before: u32) -> Mask {
    if (planes[7].x | planes[7].y | (before & 0x80808080u)) == 0u {
        return Mask();
    }
    let b0 = extended(planes[0], before, 0u);
    let b1 = extended(planes[1], before, 1u);
    let b2 = extended(planes[2], before, 2u);
    let b3 = extended(planes[3], before, 3u);
    let b4 = extended(planes[4], before, 4u);
    let b5 = extended(planes[5], before, 5u);
    let from_c0 = extended(planes[7], before, 7u) & extended(planes[6], before, 6u);
    let from_e0 = from_c0 & b5;
    let from_f0 = from_e0 & b4;
    let owed = after(from_c0, 1u) | after(from_e0, 2u) | after(from_f0, 3u);
    let continuations = planes[7] & ~planes[6];

    let column_0 = ~(b3 | b2 | b1 | b0);
    let c0_or_c1 = from_c0 & ~(b5 | b4 | b3 | b2 | b1);
    let e0 = from_e0 & ~b4 & column_0;
    let ed = from_e0 & ~b4 & b3 & b2 & ~b1 & b0;
    let f0 = from_f0 & column_0;
    let from_f4 = from_f0 & (b3 | b2);
    let from_f5 = from_f4 & (b3 | b1 | b0);
    let from_a0 = planes[5];
    let from_90 = planes[5] | planes[4];

    let overlong = after(c0_or_c1, 1u) | (after(e0, 1u) & ~from_a0) | (after(f0, 1u) & ~from_90);
    let surrogate = after(ed, 1u) & from_a0;
    let too_large = after(from_f5, 1u) | (after(from_f4, 1u) & from_90);
    return (owed ^ continuations) | overlong | surrogate | too_large;
}
