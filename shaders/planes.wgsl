// Classification. A block is transposed into eight masks, one for each bit of a byte. After that, one logical
// operation tests 32 bytes, with no branch and no table.

alias Planes = array<Mask, 8>;

struct Words {
    low: vec4<u32>,
    high: vec4<u32>,
}

// A bit of 32 bytes has an address of eight digits: three for its word, five for its place in the word. This swaps the
// word's top digit with one digit of the place, then rotates the word's digits.
fn exchange(words: Words, distance: u32, stay: u32) -> Words {
    let low = (words.low & vec4(stay)) | ((words.high << vec4(distance)) & vec4(~stay));
    let high = ((words.low >> vec4(distance)) & vec4(stay)) | (words.high & vec4(~stay));
    return Words(vec4(low.x, high.x, low.y, high.y), vec4(low.z, high.z, low.w, high.w));
}

// Afterwards word `n` holds bit `n` of each of the 32 bytes.
fn transposed(at: u32) -> Words {
    var words = Words(batch.text[at], batch.text[at + 1u]);
    words = exchange(words, 16u, 0x0000FFFFu);
    words = exchange(words, 8u, 0x00FF00FFu);
    words = exchange(words, 4u, 0x0F0F0F0Fu);
    words = exchange(words, 2u, 0x33333333u);
    return exchange(words, 1u, 0x55555555u);
}

fn load_planes(block: u32) -> Planes {
    let a = transposed(block * 4u);
    let b = transposed(block * 4u + 2u);
    return Planes(
        Mask(a.low.x, b.low.x), Mask(a.low.y, b.low.y), Mask(a.low.z, b.low.z), Mask(a.low.w, b.low.w),
        Mask(a.high.x, b.high.x), Mask(a.high.y, b.high.y), Mask(a.high.z, b.high.z), Mask(a.high.w, b.high.w),
    );
}

struct Classes {
    quotes: Mask,
    backslashes: Mask,
    opens: Mask,
    closes: Mask,
    separators: Mask,
    controls: Mask,
}

fn classify(bit: Planes, present: Mask) -> Classes {
    let below_40 = present & ~bit[7] & ~bit[6];
    let row_2 = below_40 & bit[5] & ~bit[4];
    let row_3 = below_40 & bit[5] & bit[4];
    let rows_5_and_7 = present & ~bit[7] & bit[6] & bit[4];
    let column_2_or_a = ~bit[2] & bit[1] & ~bit[0];
    let column_b = bit[3] & ~bit[2] & bit[1] & bit[0];
    let column_c = bit[3] & bit[2] & ~bit[1] & ~bit[0];
    let column_d = bit[3] & bit[2] & ~bit[1] & bit[0];
    return Classes(
        row_2 & column_2_or_a & ~bit[3],                      // 22 "
        rows_5_and_7 & ~bit[5] & column_c,                    // 5C \
        rows_5_and_7 & column_b,                              // 5B [  7B {
        rows_5_and_7 & column_d,                              // 5D ]  7D }
        (row_2 & column_c) | (row_3 & column_2_or_a & bit[3]), // 2C ,  3A :
        below_40 & ~bit[5],                                   // 00 to 1F
    );
}
