// Functions that read the same for f32, i32 and i64. `ANY_f` serves each type that has no `f` of its own.

fn ANY_same(a: ANY) -> ANY { return a; }
fn ANY_second(a: ANY, b: ANY) -> ANY { return b; }
fn ANY_choose(condition: bool, a: ANY, b: ANY) -> ANY { return select(b, a, condition); }
fn ANY_truth(condition: bool) -> ANY { return ANY_int(i32(condition)); }
fn ANY_int(value: i32) -> ANY { return ANY(value); }
fn ANY_add(a: ANY, b: ANY) -> ANY { return a + b; }
fn ANY_mul(a: ANY, b: ANY) -> ANY { return a * b; }

fn ANY_is_nan(a: ANY) -> bool { return false; }
fn ANY_nonzero(a: ANY) -> bool { return ANY_ne(a, ANY()); }
fn ANY_ne(a: ANY, b: ANY) -> bool { return !ANY_eq(a, b); }
fn ANY_le(a: ANY, b: ANY) -> bool { return ANY_lt(a, b) || ANY_eq(a, b); }
fn ANY_gt(a: ANY, b: ANY) -> bool { return ANY_lt(b, a); }
fn ANY_ge(a: ANY, b: ANY) -> bool { return ANY_le(b, a); }

// Strict orders in which NaN is beyond every number.
fn ANY_above(a: ANY, b: ANY) -> bool { return ANY_lt(b, a) || (ANY_is_nan(a) && !ANY_is_nan(b)); }
fn ANY_below(a: ANY, b: ANY) -> bool { return ANY_lt(a, b) || (ANY_is_nan(a) && !ANY_is_nan(b)); }
fn ANY_max(a: ANY, b: ANY) -> ANY { return select(a, b, ANY_above(b, a)); }
fn ANY_min(a: ANY, b: ANY) -> ANY { return select(a, b, ANY_below(b, a)); }

// The rest are for integers.

fn ANY_and(a: ANY, b: ANY) -> ANY { return a & b; }
fn ANY_or(a: ANY, b: ANY) -> ANY { return a | b; }
fn ANY_xor(a: ANY, b: ANY) -> ANY { return a ^ b; }
fn ANY_not(a: ANY) -> ANY { return ~a; }
fn ANY_neg(a: ANY) -> ANY { return ANY_sub(ANY(), a); }
fn ANY_negated_if(condition: bool, a: ANY) -> ANY { return select(a, ANY_neg(a), condition); }
fn ANY_abs(a: ANY) -> ANY { return ANY_negated_if(ANY_is_negative(a), a); }

// Drivers disagree about the signed forms, so division is done on magnitudes.
fn ANY_div(a: ANY, b: ANY) -> ANY {
    if !ANY_nonzero(b) { return b; }
    return ANY_negated_if(ANY_is_negative(a ^ b), ANY_unsigned_div(ANY_abs(a), ANY_abs(b)));
}

fn ANY_rem(a: ANY, b: ANY) -> ANY { return select(b, ANY_sub(a, ANY_mul(ANY_div(a, b), b)), ANY_nonzero(b)); }

fn ANY_pow(base: ANY, exponent: ANY) -> ANY {
    let one = ANY_int(1);
    if ANY_is_negative(exponent) {
        return select(ANY(), select(one, base, ANY_nonzero(exponent & one)), ANY_eq(ANY_abs(base), one));
    }
    var power = one;
    var square = base;
    for (var rest = exponent; ANY_nonzero(rest); rest = ANY_shr(rest, one)) {
        if ANY_nonzero(rest & one) { power = ANY_mul(power, square); }
        square = ANY_mul(square, square);
    }
    return power;
}

fn ANY_gcd(a: ANY, b: ANY) -> ANY {
    var kept = a;
    var rest = b;
    while ANY_nonzero(rest) {
        let next = ANY_rem(kept, rest);
        kept = rest;
        rest = next;
    }
    return ANY_abs(kept);
}
