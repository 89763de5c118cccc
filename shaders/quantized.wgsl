// Quantised matrices, whose layout is in `src/kernel/packing.rs`. `p.low` and `p.high` hold the levels of 4-bit codes.

fn code_level(code: u32) -> f32 {
    let levels = select(p.low, p.high, code > 7u);
    return f32(int8_decode(select(levels.x, levels.y, (code & 4u) != 0u) >> (code % 4u * 8u)));
}

// Four bytes from any place: a row with spare bytes may begin inside a word.
fn packed_word(byte: u32) -> u32 {
    let at = p.weight_offset + byte;
    let word = weight_word(at / 4u) >> (at % 4u * 8u);
    if at % 4u == 0u { return word; }
    return word | (weight_word(at / 4u + 1u) << (32u - at % 4u * 8u));
}

// The four weights from `column` on, which is a multiple of 4.
fn four_weights(row: u32, column: u32) -> vec4f {
    let block = row * p.row_bytes + column / 32u * p.block_bytes;
    let codes = vec4(packed_word(block + 4u + column % select(32u, 16u, NIBBLES)));
    var levels = vec4f(bitcast<vec4i>(codes << vec4(24u, 16u, 8u, 0u)) >> vec4(24u));
    if NIBBLES {
        let code = (codes >> (vec4(0u, 8u, 16u, 24u) + (column & 16u) / 4u)) & vec4(15u);
        levels = vec4(code_level(code.x), code_level(code.y), code_level(code.z), code_level(code.w));
    }
    let scales = packed_word(block);
    return levels * vec2(bfloat16_decode(scales), bfloat16_decode(scales >> 16u)).xxyy;
}

// A thread for every four weights.
fn kernel_dequantize(task: u32) {
    let fours = (p.columns + 3u) / 4u;
    let column = task % fours * 4u;
    let weights = four_weights(task / fours, column);
    for (var i = 0u; i < min(4u, p.columns - column); i++) {
        out_store(task / fours * p.columns + column + i, weights[i]);
    }
}

// The input is taken to end in zeros.
fn padded_input(row: u32, column: u32) -> f32 {
    return select(0.0, input_load(row * p.columns + column), column < p.columns);
}

// A team for each output. Those that read one row of weights are neighbours.
fn kernel_quantized_linear(seat: Seat) {
    let row = seat.task % p.rows;
    let feature = seat.task / p.rows;
    var share = 0.0;
    for (var four = seat.member; four < (p.columns + 3u) / 4u; four += p.team) {
        let at = 4u * four;
        let x = vec4(
            padded_input(row, at), padded_input(row, at + 1u), padded_input(row, at + 2u), padded_input(row, at + 3u));
        share += dot(x, four_weights(feature, at));
    }
    let total = TEAM_TOTAL(seat, share);
    if seat.member == 0u {
        out_store(row * p.out_stride + feature, total + bias_load(feature));
        TAIL(row * p.out_stride + feature);
    }
}

fn nearest_code(value: f32) -> u32 {
    var code = 0u;
    for (var i = 0u; i < 15u; i++) { code += u32(2.0 * round(value) > code_level(i) + code_level(i + 1u)); }
    return code;
}

// The bits of the scale for the pairs of weights from `first` on, as `src/cpu/quantized/blocks.rs` finds it.
fn fitted_scale(row: u32, first: u32) -> u32 {
    var peak = 0.0;
    for (var i = 0u; i < 16u; i++) {
        let weight = padded_input(row, first + 2u * i - i % 2u);
        if size_bits(weight) > size_bits(peak) { peak = weight; }
    }
    if !f32_is_finite(peak) { return 0x7fc0u; }
    if !NIBBLES || peak == 0.0 { return bfloat16_encode(abs(peak) / 127.0); }
    var best = vec2f();
    for (var end = 0u; end < 16u; end += 15u) {
        var sums = vec2f();
        for (var i = 0u; i < 16u; i++) {
            let share = padded_input(row, first + 2u * i - i % 2u) / peak;
            let level = code_level(nearest_code(share * code_level(end)));
            sums += level * vec2(share, level);
        }
        let fit = vec2(sums.x * sums.x, sums.x) / sums.y;
        if fit.x > best.x { best = fit; }
    }
    return bfloat16_encode(peak * best.y);
}

// A thread for each block.
fn kernel_quantize(task: u32) {
    let blocks = (p.columns + 31u) / 32u;
    let row = task / blocks;
    let first = task % blocks * 32u;
    let block = row * p.row_bytes + task % blocks * p.block_bytes;
    let scales = fitted_scale(row, first) | (fitted_scale(row, first + 2u) << 16u);
    for (var i = 0u; i < 4u; i++) { out_store(block + i, i32(scales >> (8u * i))); }
    for (var i = 0u; i < p.block_bytes - 4u; i++) {
        let scale = bfloat16_decode(scales >> ((i & 2u) * 8u));
        let values = vec2(padded_input(row, first + i), padded_input(row, first + i + 16u))
            / select(scale, 1.0, scale == 0.0);
        var byte = i32(round(clamp(values.x, -127.0, 127.0)));
        if NIBBLES { byte = i32(nearest_code(values.x) | (nearest_code(values.y) << 4u)); }
        out_store(block + 4u + i, byte);
    }
}
