// Access to one window's elements. It is copied for each operand, with the operand's name for `X`.
//
// MEMORY is its binding, an array of words, and an element is WIDTH bits, held as BITS. The launch defines `X_word`,
// `X_quad`, `X_put`, `X_decode` and `X_encode`. It makes `X_get`, `X_get4` and `X_set` mean the forms that suit the
// width: `packed` for less than a word, `single` for one word, and `double` for two.

fn X_load(i: u32) -> VALUE { return X_decode(X_get(p.X_offset + i)); }

fn X_store(i: u32, value: VALUE) { X_set(p.X_offset + i, X_encode(value)); }

fn X_bits(i: u32) -> BITS { return X_get(p.X_offset + i); }

fn X_load4(i: u32) -> vec4f {
    let bits = X_get4((p.X_offset + i) / 4u);
    return vec4(X_decode(bits.x), X_decode(bits.y), X_decode(bits.z), X_decode(bits.w));
}

fn X_get_packed(at: u32) -> u32 { return X_word(at / (32u / WIDTH)) >> (at * WIDTH % 32u); }

fn X_get_single(at: u32) -> u32 { return X_word(at); }

fn X_get_double(at: u32) -> vec2u { return vec2(X_word(2u * at), X_word(2u * at + 1u)); }

fn X_four_words(at: u32) -> vec4u { return vec4(X_word(at), X_word(at + 1u), X_word(at + 2u), X_word(at + 3u)); }

fn X_get4_single(quad: u32) -> vec4u { return X_quad(quad); }

// For 16-bit elements.
fn X_get4_packed(quad: u32) -> vec4u {
    let words = X_quad(quad / 2u);
    return select(words.xxyy, words.zzww, quad % 2u == 1u) >> vec4(0u, 16u, 0u, 16u);
}

// Other threads own the rest of the word, so only atomics may touch it.
fn X_set_packed(at: u32, bits: u32) {
    let shift = at * WIDTH % 32u;
    atomicAnd(&MEMORY[at / (32u / WIDTH)], ~((0xffffffffu >> (32u - WIDTH)) << shift));
    atomicOr(&MEMORY[at / (32u / WIDTH)], bits << shift);
}

fn X_set_single(at: u32, bits: u32) { X_put(at, bits); }

fn X_set_double(at: u32, bits: vec2u) {
    X_put(2u * at, bits.x);
    X_put(2u * at + 1u, bits.y);
}

// The two forms of a statement of `count` elements, whose `X_place` and `X_value` the launch defines.
fn X_fill_element(i: u32, count: u32) {
    if i < count { X_set(p.X_offset + X_place(i), X_value(i)); }
}

// For a run of a packed dtype that starts on a word.
fn X_fill_word(task: u32, count: u32) {
    let first = task * (32u / WIDTH);
    let end = min(first + 32u / WIDTH, count);
    var word = 0u;
    for (var i = first; i < end; i++) {
        let bits = X_value(i);
        word |= bits << (i * WIDTH % 32u);
        if end < first + 32u / WIDTH { X_set(p.X_offset + i, bits); }
    }
    if end == first + 32u / WIDTH { X_put(p.X_offset / (32u / WIDTH) + task, word); }
}

// Folds `value` into an element of at most 32 bits, which other threads may be updating too.
fn X_update(i: u32, value: VALUE) {
    let at = p.X_offset + i;
    let word = at / (32u / WIDTH);
    let shift = at * WIDTH % 32u;
    var seen = atomicLoad(&MEMORY[word]);
    loop {
        let wanted = insertBits(seen, X_encode(FOLD(X_decode(seen >> shift), value)), shift, WIDTH);
        let swap = atomicCompareExchangeWeak(&MEMORY[word], seen, wanted);
        if swap.exchanged { break; }
        seen = swap.old_value;
    }
}

fn X_exchange(i: u32, word: u32) -> u32 { return atomicExchange(&MEMORY[p.X_offset + i], word); }
