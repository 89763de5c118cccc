// Pooling over three axes. A team makes one element of planes of `p.out_size`, from a box of `p.in_size`'s elements.

struct Box {
    first: vec3u,
    count: vec3u,
    step: vec3u,
}

fn coordinates(i: u32, size: vec3u) -> vec3u {
    return vec3(i / size.z / size.y % size.x, i / size.z % size.y, i % size.z);
}

fn volume(size: vec3u) -> u32 { return size.x * size.y * size.z; }

fn plane_place(at: vec3u) -> u32 { return (at.x * p.in_size.y + at.y) * p.in_size.z + at.z; }

fn box_element(box: Box, i: u32) -> vec3u { return box.first + coordinates(i, box.count) * box.step; }

fn saturating_sub(a: vec3u, b: vec3u) -> vec3u { return a - min(a, b); }

fn ceiling_div(a: vec3u, b: vec3u) -> vec3u { return (a + b - 1u) / b; }

// The taps of output `at` that fall inside the input.
fn sliding_box(at: vec3u) -> Box {
    let start = at * p.stride;
    let skipped = ceiling_div(saturating_sub(p.padding, start), p.dilation);
    let taps = min(p.taps, ceiling_div(saturating_sub(p.in_size + p.padding, start), p.dilation));
    return Box(start + skipped * p.dilation - p.padding, saturating_sub(taps, skipped), p.dilation);
}

// The pools that reach from before input `at` to after it.
fn sliding_pools(at: vec3u) -> Box {
    let first = ceiling_div(saturating_sub(at + p.padding, (p.taps - 1u) * p.dilation), p.stride);
    return Box(first, saturating_sub(min((at + p.padding) / p.stride + 1u, p.in_size), first), vec3(1u));
}

// `(index * inputs + extra) / outputs`, in 64 bits.
fn scaled_index(index: u32, inputs: u32, outputs: u32, extra: u32) -> u32 {
    return unsigned_divide(i64_add(full_product(index, inputs), vec2(extra, 0u)), vec2(outputs, 0u)).x;
}

// The rule is its own inverse: with the sizes swapped, it gives the pools that hold an input.
fn adaptive_box(at: vec3u) -> Box {
    var first = vec3u();
    var end = vec3u();
    for (var axis = 0; axis < 3; axis++) {
        first[axis] = scaled_index(at[axis], p.in_size[axis], p.out_size[axis], 0u);
        end[axis] = scaled_index(at[axis] + 1u, p.in_size[axis], p.out_size[axis], p.out_size[axis] - 1u);
    }
    return Box(first, end - first, vec3(1u));
}

// Candidates are compared as in `reduce.wgsl`.
fn kernel_max_pool(seat: Seat) {
    let base = seat.task / volume(p.out_size) * volume(p.in_size);
    let box = BOX(coordinates(seat.task, p.out_size));
    var share = Candidate(neutral_load(0u), NOWHERE);
    for (var i = seat.member; i < volume(box.count); i += p.team) {
        let at = plane_place(box_element(box, i));
        share = better_candidate(share, Candidate(input_load(base + at), at));
    }
    let best = TEAM_TOTAL(seat, share);
    if seat.member == 0u {
        out_store(seat.task, best.value);
        indices_store(seat.task, i32(select(best.at, 0u, best.at == NOWHERE)));
    }
}

// With GAPS, the box holds dilated pools, of which only those count that have a tap on this element.
fn kernel_sum_pool(seat: Seat) {
    let base = seat.task / volume(p.out_size) * volume(p.in_size);
    let own = coordinates(seat.task, p.out_size);
    let box = BOX(own);
    var share = 0.0;
    for (var i = seat.member; i < volume(box.count); i += p.team) {
        let at = box_element(box, i);
        if !GAPS || all((own + p.padding - at * p.stride) % p.dilation == vec3(0u)) {
            share += input_load(base + plane_place(at));
        }
    }
    let sum = TEAM_TOTAL(seat, share);
    if seat.member == 0u { out_store(seat.task, sum); }
}
