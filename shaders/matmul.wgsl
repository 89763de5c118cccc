// `out = left × right + bias`, for `p.batches` matrices of `p.rows` by `p.columns`. The sum over `p.depth` is cut into
// parts of `p.part_depth`, each with an output of its own.
//
// The right factor is read through RIGHT_COLUMN, which does the work that a column's elements share, and RIGHT_AT.

fn left_four(at: vec4u) -> vec4f { return vec4(left_load(at.x), left_load(at.y), left_load(at.z), left_load(at.w)); }

fn strided_column(batch: u32, column: u32) -> u32 { return batch_right(batch) + column_right(column); }

fn strided_at(column: u32, k: u32) -> f32 { return right_load(column + depth_right(k)); }

// A convolution's right factor is a matrix of patches that is never stored. Each element's plane in the image, and its
// three coordinates there, are the sum of a term for its column and a term for its depth.
fn patch_column(batch: u32, column: u32) -> vec4u {
    return vec4(vec3(column_z(column), column_y(column), column_x(column)) + p.origin, strided_column(batch, column));
}

fn patch_at(column: vec4u, k: u32) -> f32 {
    var at = column.xyz + vec3(depth_z(k), depth_y(k), depth_x(k));
    if SPREAD {
        if any(at % p.spread != vec3(0u)) { return 0.0; }
        at /= p.spread;
    }
    // A negative coordinate has wrapped around, and fails this test too.
    if any(at >= p.extent) { return 0.0; }
    return strided_at(column.w + (at.x * p.extent.y + at.y) * p.extent.z + at.z, k);
}

fn store_product(part: u32, batch: u32, row: u32, column: u32, sum: f32) {
    var value = sum;
    if part == 0u { value += bias_load(batch_bias(batch) + row_bias(row) + column_bias(column)); }
    let place = part * p.outputs + batch_out(batch) + row_out(row) + column_out(column);
    out_store(place, value);
    TAIL(place);
}

// Matrix-vector products, and others too thin or too small for tiles: a team for each output.
fn kernel_thin_product(seat: Seat) {
    let column = seat.task % p.columns;
    let row = seat.task / p.columns % p.rows;
    let batch = seat.task / p.columns / p.rows % p.batches;
    let part = seat.task / p.outputs;
    let left = batch_left(batch) + row_left(row);
    let right = RIGHT_COLUMN(batch, column);
    let end = min((part + 1u) * p.part_depth, p.depth);
    var share = 0.0;
    for (var k = part * p.part_depth + seat.member; k < end; k += p.team) {
        share += left_load(left + depth_left(k)) * RIGHT_AT(right, k);
    }
    let sum = TEAM_TOTAL(seat, share);
    if seat.member == 0u { store_product(part, batch, row, column, sum); }
}

// A workgroup makes a tile of 64 by 64 outputs, 16 deep at a time, and each thread keeps 4 by 4 of them in registers.
// A slab holds 16 quads of rows or columns at each depth, and one spare, which spreads a quad over the memory banks.
const SLAB_PITCH = 17u;
var<workgroup> left_slab: array<vec4f, 16u * SLAB_PITCH>;
var<workgroup> right_slab: array<vec4f, 16u * SLAB_PITCH>;

fn kernel_tiled_product(task: u32, lane: u32) {
    let tiles = (vec2(p.rows, p.columns) + 63u) / 64u;
    let corner = 64u * vec2(task / tiles.y % tiles.x, task % tiles.y);
    let batch = task / tiles.y / tiles.x % p.batches;
    let part = task / tiles.y / tiles.x / p.batches;
    let own = vec2(lane / 16u, lane % 16u);

    // Each thread fetches one quad of each factor at one depth, such that neighbours read neighbouring memory.
    // Rows and columns past the edge repeat the last, and their results are dropped.
    let left_job = select(own, own.yx, p.left_runs_deep != 0u);
    let right_job = select(own, own.yx, p.right_runs_deep != 0u);
    let rows = min(corner.x + 4u * left_job.y + QUAD, vec4(p.rows - 1u));
    let columns = min(corner.y + 4u * right_job.y + QUAD, vec4(p.columns - 1u));
    let left = batch_left(batch) + vec4(row_left(rows.x), row_left(rows.y), row_left(rows.z), row_left(rows.w));
    let right = array(
        RIGHT_COLUMN(batch, columns.x), RIGHT_COLUMN(batch, columns.y),
        RIGHT_COLUMN(batch, columns.z), RIGHT_COLUMN(batch, columns.w));

    var sums = mat4x4f();
    let end = min((part + 1u) * p.part_depth, p.depth);
    for (var first = part * p.part_depth; first < end; first += 16u) {
        var left_quad = vec4f();
        if first + left_job.x < end {
            let at = left + depth_left(first + left_job.x);
            left_quad = vec4(left_load(at.x), left_load(at.y), left_load(at.z), left_load(at.w));
        }
        var right_quad = vec4f();
        let k = first + right_job.x;
        if k < end {
            right_quad = vec4(
                RIGHT_AT(right[0], k), RIGHT_AT(right[1], k), RIGHT_AT(right[2], k), RIGHT_AT(right[3], k));
        }
        left_slab[left_job.x * SLAB_PITCH + left_job.y] = left_quad;
        right_slab[right_job.x * SLAB_PITCH + right_job.y] = right_quad;
        workgroupBarrier();
        for (var level = 0u; level < 16u * SLAB_PITCH; level += SLAB_PITCH) {
            let a = left_slab[level + own.x];
            let b = right_slab[level + own.y];
            sums += mat4x4f(a.x * b, a.y * b, a.z * b, a.w * b);
        }
        workgroupBarrier();
    }

    // Indexing by a variable may force a matrix out of registers, so it is done to a copy.
    var results = sums;
    for (var i = 0u; i < 16u; i++) {
        let at = corner + 4u * own + vec2(i / 4u, i % 4u);
        if at.x < p.rows && at.y < p.columns { store_product(part, batch, at.x, at.y, results[i / 4u][i % 4u]); }
    }
}
