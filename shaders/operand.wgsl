// Access to one window's elements. It is copied for each operand, with the operand's name for `X`.
//
// MEMORY is its binding, an array of words, and WIDTH the bits in an element. The launch defines `X_word`, `X_put`,
// `X_decode` and `X_encode`, and makes `X_load` and `X_store` mean the forms that suit the width.

fn X_load_packed(i: u32) -> VALUE {
    let at = p.X_offset + i;
    return X_decode(X_word(at / (32u / WIDTH)) >> (at * WIDTH % 32u));
}

fn X_load_single(i: u32) -> VALUE { return X_decode(X_word(p.X_offset + i)); }

fn X_load_double(i: u32) -> VALUE {
    let at = 2u * (p.X_offset + i);
    return X_decode(vec2(X_word(at), X_word(at + 1u)));
}

// Other threads own the rest of the word, so only atomics may touch it.
fn X_store_packed(i: u32, value: VALUE) {
    let at = p.X_offset + i;
    let shift = at * WIDTH % 32u;
    atomicAnd(&MEMORY[at / (32u / WIDTH)], ~((0xffffffffu >> (32u - WIDTH)) << shift));
    atomicOr(&MEMORY[at / (32u / WIDTH)], X_encode(value) << shift);
}

fn X_store_single(i: u32, value: VALUE) { X_put(p.X_offset + i, X_encode(value)); }

fn X_store_double(i: u32, value: VALUE) {
    let at = 2u * (p.X_offset + i);
    let bits = X_encode(value);
    X_put(at, bits.x);
    X_put(at + 1u, bits.y);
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
