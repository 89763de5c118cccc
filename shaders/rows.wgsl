// Softmax and normalisation: a team for each row of `p.length`.

// exp(x - top), where both may be -∞.
fn decay(x: f32, top: f32) -> f32 { return select(f32_exp(x - top), 0.0, f32_is_inf(x) && f32_sign_bit(x)); }

// A share is the greatest of some values, and the sum of their `decay` from it.
fn merge_exponentials(a: vec2f, b: vec2f) -> vec2f {
    let top = f32_max(a.x, b.x);
    return vec2(top, a.y * decay(a.x, top) + b.y * decay(b.x, top));
}

fn kernel_softmax(seat: Seat) {
    let base = seat.task * p.length;
    var share = vec2(f32_signed_infinity(true), 0.0);
    for (var i = seat.member; i < p.length; i += p.team) { share.x = f32_max(share.x, input_load(base + i)); }
    for (var i = seat.member; i < p.length; i += p.team) { share.y += decay(input_load(base + i), share.x); }
    let total = TEAM_TOTAL(seat, share);
    let log_sum = f32_log(total.y);
    for (var i = seat.member; i < p.length; i += p.team) {
        let x = input_load(base + i);
        let value = select(decay(x, total.x) / total.y, settled(x - total.x) - log_sum, LOGARITHM);
        out_store(base + i, select(f32_nan(), value, f32_is_finite(total.x)));
    }
}

fn add_pairs(a: vec2f, b: vec2f) -> vec2f { return a + b; }

fn kernel_normalize(seat: Seat) {
    let base = seat.task * p.length;
    var mean = 0.0;
    if CENTERED {
        var share = vec2f();
        for (var i = seat.member; i < p.length; i += p.team) { share.x += input_load(base + i); }
        mean = TEAM_TOTAL(seat, share).x / f32(p.length);
    }
    var share = vec2f();
    for (var i = seat.member; i < p.length; i += p.team) {
        let deviation = input_load(base + i) - mean;
        share += vec2(deviation, deviation * deviation);
    }
    // The deviations' own mean is what rounding took from `mean`, which matters when that is far from 0.
    let moments = TEAM_TOTAL(seat, share) / f32(p.length);
    let drift = select(0.0, moments.x, CENTERED);
    let scale = f32_quotient(1.0, f32_sqrt(f32_max(moments.y - drift * drift, 0.0) + p.eps));
    for (var i = seat.member; i < p.length; i += p.team) {
        out_store(base + i, (settled(input_load(base + i) - mean) - drift) * scale * weight_load(i) + bias_load(i));
    }
}
