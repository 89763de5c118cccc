// Reductions. A team folds one part, of `p.part_length` values, for one of `p.outputs` results.

fn divided(total: f32) -> f32 { return f32_quotient(total, p.divisor); }

fn kernel_reduce(seat: Seat) {
    let output = seat.task % p.outputs;
    let part = seat.task / p.outputs;
    let base = kept_input(output);
    let end = min((part + 1u) * p.part_length, p.length);
    var share = neutral_load(0u);
    for (var i = part * p.part_length + seat.member; i < end; i += p.team) {
        share = COMBINE(share, input_load(base + folded_input(i)));
    }
    let total = TEAM_TOTAL(seat, share);
    if seat.member == 0u {
        let place = part * p.outputs + kept_out(output);
        out_store(place, FINISH(total));
        TAIL(place);
    }
}

struct Candidate {
    value: T,
    at: u32,
}

// The candidate that BEATS the other. The earlier of equals wins, but of two NaNs the later does if LAST_NAN.
fn better_candidate(a: Candidate, b: Candidate) -> Candidate {
    if b.at == NOWHERE { return a; }
    if a.at == NOWHERE || BEATS(b.value, a.value) { return b; }
    if BEATS(a.value, b.value) || (a.at < b.at) != (LAST_NAN && T_is_nan(a.value)) { return a; }
    return b;
}

// After the first pass, the candidates are the winners of the pass before.
fn kernel_arg_reduce(seat: Seat) {
    let output = seat.task % p.outputs;
    let part = seat.task / p.outputs;
    let base = kept_input(output);
    let end = min((part + 1u) * p.part_length, p.length);
    var share = Candidate(T(), NOWHERE);
    for (var i = part * p.part_length + seat.member; i < end; i += p.team) {
        let at = POSITION(i * p.outputs + output, i);
        share = better_candidate(share, Candidate(input_load(base + at * p.stride), at));
    }
    let best = TEAM_TOTAL(seat, share);
    if seat.member == 0u { out_store(part * p.outputs + kept_out(output), i32(best.at)); }
}
