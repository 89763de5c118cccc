// Attention and its gradients, without storing the scores.
//
// Each pass gives every one of `p.owners` a weighted sum of the `terms` of `p.others`. A pair's score is the dot
// product of a row of `left` and one of `right`. Its flow, which is the gradient of its weight, is the dot product of a
// row of `left_flow` and one of `right_flow`.
//
//   result        owners   terms   weight
//   output        queries  value   softmax(score)                   FORWARD
//   query's grad  queries  key     softmax(score) × (flow - delta)  FLOWS
//   key's grad    keys     query   softmax(score) × (flow - delta)  FLOWS
//   value's grad  keys     grad    softmax(score)
//
// A query's `stats` are the greatest of its scores, and the sum of their `decay` from it. If `p.resumes`, earlier
// launches have covered some of the others, and left what they found in `out` and `stats`.
//
// The slabs and `left_four` are those of `matmul.wgsl`, and `decay` and `merge_exponentials` those of `rows.wgsl`.

// The greatest of no scores. It is finite, so that -∞ decays from it to 0.
const LOWEST = -0x1.fffffep127f;

fn right_four(at: vec4u) -> vec4f {
    return vec4(right_load(at.x), right_load(at.y), right_load(at.z), right_load(at.w));
}

fn terms_four(at: vec4u) -> vec4f {
    return vec4(terms_load(at.x), terms_load(at.y), terms_load(at.z), terms_load(at.w));
}

fn stats_four(at: vec4u) -> vec4f {
    return vec4(stats_load(at.x), stats_load(at.y), stats_load(at.z), stats_load(at.w));
}

fn delta_four(at: vec4u) -> vec4f {
    return vec4(delta_load(at.x), delta_load(at.y), delta_load(at.z), delta_load(at.w));
}

fn spill_four(at: vec4u) -> vec4f {
    return vec4(spill_load(at.x), spill_load(at.y), spill_load(at.z), spill_load(at.w));
}

// The two meanings of MASK_AT.
fn float_mask(at: u32) -> f32 { return mask_load(at); }
fn bool_mask(at: u32) -> f32 { return select(f32_signed_infinity(true), 0.0, mask_load(at) != 0); }

// Causality lets an owner see only the others from `p.reach.x` places after its own to before `p.reach.y`.
fn visible_others(first_owner: u32, last_owner: u32) -> vec2u {
    return vec2u(clamp(vec2i(vec2(first_owner, last_owner) + p.reach), vec2(0), vec2(i32(p.others))));
}

fn pair_score(product: f32, batch: u32, owner: u32, other: u32) -> f32 {
    let seen = visible_others(owner, owner);
    let bias = MASK_AT(batch_mask(batch) + owner_mask(owner) + other_mask(min(other, p.others - 1u)));
    return select(f32_signed_infinity(true), settled(product * p.scale + bias), other >= seen.x && other < seen.y);
}

fn pair_scores(products: vec4f, batch: u32, owners: vec4u, other: u32) -> vec4f {
    return vec4(
        pair_score(products.x, batch, owners.x, other), pair_score(products.y, batch, owners.y, other),
        pair_score(products.z, batch, owners.z, other), pair_score(products.w, batch, owners.w, other));
}

// `decay` by the driver's `exp`, which is good to a few ULP for the weights that matter, and is kept from -∞ and NaN.
fn quick_decays(x: vec4f, top: vec4f) -> vec4f {
    let gap = x - top;
    let bits = bitcast<vec4u>(gap);
    // These are the bits of the numbers below -87, whose exponentials are about to be subnormal.
    let decayed = select(exp(min(gap, vec4f())), vec4f(), bits > vec4(0xc2ae0000u));
    return select(decayed, gap, (bits & vec4(0x7fffffffu)) > vec4(INFINITE));
}

// A query that sees no key has a total of 0, and gets zeros.
fn inverse_totals(totals: vec4f) -> vec4f { return select(1.0 / totals, vec4f(), bitcast<vec4u>(totals) == vec4u()); }

// The two meanings of BLEND: the weights in an owner's result of this launch's sums, and of what earlier ones left.
fn plain_blend(at: u32, found: vec2f, stores: bool) -> vec2f { return vec2(1.0); }

fn softmax_blend(at: u32, found: vec2f, stores: bool) -> vec2f {
    var earlier = vec2(LOWEST, 0.0);
    if p.resumes != 0u { earlier = vec2(stats_load(at), stats_load(at + 1u)); }
    // All the threads of an owner must have read these before one of them writes.
    storageBarrier();
    let fades = quick_decays(vec4(found.x, earlier.xxx), vec4(max(found.x, earlier.x))).xy * vec2(1.0, earlier.y);
    let total = found.y * fades.x + fades.y;
    if stores {
        stats_store(at, max(found.x, earlier.x));
        stats_store(at + 1u, total);
    }
    return fades * inverse_totals(vec4(total)).x;
}

fn store_weighted(batch: u32, owner: u32, columns: vec4u, sums: vec4f, found: vec2f) {
    let stats = batch_stats(batch) + owner_stats(min(owner, p.owners - 1u));
    // `p.columns` holds the two ends of this launch's band, and the end of all. Every band must find the earlier
    // statistics, so only the last band stores the new ones.
    let blend = BLEND(stats, found, owner < p.owners && columns.x == p.columns.x && p.columns.y == p.columns.z);
    for (var i = 0u; i < 4u; i++) {
        if owner < p.owners && columns[i] < p.columns.y {
            let at = batch_out(batch) + owner_out(owner) + columns[i];
            var value = sums[i] * blend.x;
            if p.resumes != 0u { value += out_load(at) * blend.y; }
            out_store(at, value);
        }
    }
}

// Adds the product of the slabs. Each column of `sums` runs over the thread's quad of the left one.
fn add_slabs(sums: mat4x4f, lane: u32) -> mat4x4f {
    var result = sums;
    workgroupBarrier();
    for (var level = 0u; level < 16u * SLAB_PITCH; level += SLAB_PITCH) {
        let a = left_slab[level + lane / 16u];
        let b = right_slab[level + lane % 16u];
        result += mat4x4f(a * b.x, a * b.y, a * b.z, a * b.w);
    }
    workgroupBarrier();
    return result;
}

// The dot products for the scores or the flows of a tile. Rows past the edge repeat the last.
fn tile_products(flows: bool, batch: u32, owners: vec4u, first_other: u32, lane: u32) -> mat4x4f {
    let others = min(first_other + lane / 16u + 16u * QUAD, vec4(p.others - 1u));
    let left = select(
        batch_left(batch) + owners * owner_left(1u), batch_left_flow(batch) + owners * owner_left_flow(1u), flows);
    let right = select(
        batch_right(batch) + others * other_right(1u), batch_right_flow(batch) + others * other_right_flow(1u), flows);
    let width = select(p.widths.x, p.widths.y, flows);
    var sums = mat4x4f();
    for (var first = 0u; first < width; first += 16u) {
        let k = first + lane % 16u;
        var quads = mat2x4f();
        if k < width && flows {
            let a = left + column_left_flow(k);
            let b = right + column_right_flow(k);
            quads = mat2x4f(
                left_flow_load(a.x), left_flow_load(a.y), left_flow_load(a.z), left_flow_load(a.w),
                right_flow_load(b.x), right_flow_load(b.y), right_flow_load(b.z), right_flow_load(b.w));
        } else if k < width {
            quads = mat2x4f(left_four(left + column_left(k)), right_four(right + column_right(k)));
        }
        left_slab[lane % 16u * SLAB_PITCH + lane / 16u] = quads[0];
        right_slab[lane % 16u * SLAB_PITCH + lane / 16u] = quads[1];
        sums = add_slabs(sums, lane);
    }
    return sums;
}

var<workgroup> owner_shares: array<vec4f, LANES>;

// The greatest and the sum of the shares of the 16 threads that have the same owners.
fn across_owners(share: vec4f, lane: u32) -> mat2x4f {
    owner_shares[lane] = share;
    workgroupBarrier();
    var folds = mat2x4f(share, vec4f());
    for (var i = 0u; i < 16u; i++) {
        let theirs = owner_shares[lane / 16u * 16u + i];
        folds = mat2x4f(max(folds[0], theirs), folds[1] + theirs);
    }
    return folds;
}

// Rotates the columns, so that a loop can take each in turn without indexing the matrix by a variable.
fn next_column(matrix: mat4x4f) -> mat4x4f { return mat4x4f(matrix[1], matrix[2], matrix[3], matrix[0]); }

// A workgroup takes 64 owners against 64 others at a time, for 64 columns of the result. A thread has 4 neighbouring
// owners, and every 16th other and column. So its scores stay in registers, and become a slab 16 others at a time.
fn kernel_tiled_attention(task: u32, lane: u32) {
    let tiles = (p.owners + 63u) / 64u;
    let batch = task / tiles;
    let corner = 64u * (task % tiles);
    let owners = min(corner + lane / 16u * 4u + QUAD, vec4(p.owners - 1u));
    let columns = p.columns.x + lane % 16u + 16u * QUAD;
    let terms = batch_terms(batch) + min(columns, vec4(p.columns.y - 1u)) * column_terms(1u);
    let seen = visible_others(corner, corner + 63u);

    var sums = mat4x4f();
    var top = vec4(LOWEST);
    var total = vec4f();
    for (var first = seen.x; first < seen.y; first += 64u) {
        let others = first + lane % 16u + 16u * QUAD;
        let products = tile_products(false, batch, owners, first, lane);
        var scores = mat4x4f(
            pair_scores(products[0], batch, owners, others.x), pair_scores(products[1], batch, owners, others.y),
            pair_scores(products[2], batch, owners, others.z), pair_scores(products[3], batch, owners, others.w));
        var flows = mat4x4f();
        if FLOWS { flows = tile_products(true, batch, owners, first, lane); }
        if FORWARD {
            let peak = max(top, across_owners(max(max(scores[0], scores[1]), max(scores[2], scores[3])), lane)[0]);
            let fade = quick_decays(top, peak);
            sums = mat4x4f(sums[0] * fade, sums[1] * fade, sums[2] * fade, sums[3] * fade);
            total *= fade;
            top = peak;
        }
        for (var slab = first; slab < min(first + 64u, seen.y); slab += 16u) {
            var weights: vec4f;
            if FORWARD {
                weights = quick_decays(scores[0], top);
                total += weights;
            } else {
                let other = min(slab + lane % 16u, p.others - 1u);
                let stats = batch_stats(batch) + owners * owner_stats(1u) + other_stats(other);
                weights = quick_decays(scores[0], stats_four(stats)) * inverse_totals(stats_four(stats + 1u));
                let deltas = batch_delta(batch) + owners * owner_delta(1u) + other_delta(other);
                if FLOWS { weights *= (flows[0] - delta_four(deltas)) * p.scale; }
            }
            var quad = vec4f();
            if slab + lane / 16u < seen.y { quad = terms_four(terms + other_terms(slab + lane / 16u)); }
            left_slab[lane % 16u * SLAB_PITCH + lane / 16u] = weights;
            right_slab[lane / 16u * SLAB_PITCH + lane % 16u] = quad;
            sums = add_slabs(sums, lane);
            scores = next_column(scores);
            flows = next_column(flows);
        }
    }

    if FORWARD { total = across_owners(total, lane)[1]; }
    var rows = transpose(sums);
    for (var i = 0u; i < 4u; i++) {
        store_weighted(batch, corner + lane / 16u * 4u + i, columns, rows[0], vec2(top[i], total[i]));
        rows = next_column(rows);
    }
}

// The output for few queries, as in decoding. A workgroup takes one query and one part of the keys, 256 at a time, and
// `p.column_lanes` threads share each value.
//
// If there are several parts, each leaves its statistics and sums in `spill`, and a launch that `p.merges` takes those
// for its scores and values. It is the same shader, so a growing cache never needs another.
fn kernel_lone_attention(task: u32, lane: u32) {
    let batch = task % p.queries / p.owners;
    let owner = task % p.owners;
    let part = task / p.queries;
    let merges = p.merges != 0u;
    let end = select(min((part + 1u) * p.part_length, visible_others(owner, owner).y), p.parts, merges);
    let places = lane % p.column_lanes + p.column_lanes * QUAD;
    let terms = batch_terms(batch) + min(p.columns.x + places, vec4(p.columns.y - 1u)) * column_terms(1u);
    let record = 2u + 4u * p.column_lanes;
    let records = task % p.queries * p.parts * record;
    let left = batch_left(batch) + owner_left(owner);

    var found = vec2(LOWEST, 0.0);
    var sums = vec4f();
    for (var first = part * p.part_length; first < end; first += LANES) {
        var share = vec2(f32_signed_infinity(true), 0.0);
        if merges {
            if lane < end {
                share = vec2(spill_load(records + lane * record), spill_load(records + lane * record + 1u));
            }
        } else {
            // Four threads share four keys, so that they read neighbouring memory.
            let right = batch_right(batch) + min(first + lane / 4u * 4u + QUAD, vec4(end - 1u)) * other_right(1u);
            var products = vec4f();
            for (var k = lane % 4u; k < p.widths.x; k += 4u) {
                products += left_load(left + column_left(k)) * right_four(right + column_right(k));
            }
            left_slab[lane] = products;
            workgroupBarrier();
            products = left_slab[lane & ~3u] + left_slab[(lane & ~3u) + 1u]
                + left_slab[(lane | 3u) - 1u] + left_slab[lane | 3u];
            if first + lane < end { share = vec2(pair_score(products[lane % 4u], batch, owner, first + lane), 1.0); }
        }
        let merged = merge_exponentials(found, tree_total(Seat(task, lane, lane), share));
        sums *= decay(found.x, merged.x);
        found = merged;
        right_slab[lane].x = decay(share.x, found.x);
        workgroupBarrier();
        for (var i = lane / p.column_lanes; i < min(end - first, LANES); i += LANES / p.column_lanes) {
            if merges {
                sums += right_slab[i].x * spill_four(records + i * record + 2u + places);
            } else {
                sums += right_slab[i].x * terms_four(terms + other_terms(first + i));
            }
        }
    }

    left_slab[lane] = sums;
    workgroupBarrier();
    let leads = lane < p.column_lanes;
    for (var i = lane + p.column_lanes; leads && i < LANES; i += p.column_lanes) { sums += left_slab[i]; }
    if merges || p.parts == 1u {
        store_weighted(batch, select(p.owners, owner, leads), p.columns.x + places, sums, found);
    } else if leads {
        let at = records + part * record;
        if lane < 2u { spill_store(at + lane, found[lane]); }
        for (var i = 0u; i < 4u; i++) { spill_store(at + 2u + places[i], sums[i]); }
    }
}
