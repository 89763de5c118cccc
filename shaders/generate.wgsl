// Kernels without inputs: counting, and random numbers.

fn kernel_iota(i: u32) { out_store(i, vec2(p.first + i, 0u)); }

// Philox4x32-10 at `ahead` counters past the launch's own.
fn philox(ahead: u32) -> vec4u {
    var state = vec4(i64_add(p.counter, vec2(ahead, 0u)), 0u, 0u);
    var key = p.seed;
    for (var turn = 0; turn < 10; turn++) {
        let a = full_product(0xd2511f53u, state.x);
        let b = full_product(0xcd9e8d57u, state.z);
        state = vec4(b.y ^ state.y ^ key.x, b.x, a.y ^ state.w ^ key.y, a.x);
        key += vec2(0x9e3779b9u, 0xbb67ae85u);
    }
    return state;
}

fn unit_interval(words: vec4u) -> vec4f { return vec4f(words >> vec4(8u)) * 0x1p-24f; }

fn box_muller(u: vec2f) -> vec2f {
    let angle = 2.0 * PI * u.y;
    return sqrt(-2.0 * f32_log(u.x + 0x1p-24f)) * vec2(f32_cos(angle), f32_sin(angle));
}

fn store_draws(task: u32, draws: vec4f) {
    for (var i = 4u * task; i < min(4u * task + 4u, p.count); i++) { out_store(i, draws[i % 4u]); }
}

fn kernel_uniform(task: u32) { store_draws(task, unit_interval(philox(task))); }

fn kernel_normal(task: u32) {
    let u = unit_interval(philox(task));
    store_draws(task, vec4(box_muller(u.xy), box_muller(u.zw)));
}

fn kernel_bits(task: u32) {
    let words = philox(task);
    out_store(2u * task, unsigned_shr(words.xy, 1u));
    if 2u * task + 1u < p.count { out_store(2u * task + 1u, unsigned_shr(words.zw, 1u)); }
}
