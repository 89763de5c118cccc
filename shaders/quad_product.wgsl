// The products of `matmul.wgsl`, for factors that can be read four elements at a time: each is dense along one of its
// dimensions, and every line along that starts on a multiple of 4. What a load takes from past a line's end is dropped.

// For few rows: a team for each 4 neighbouring outputs. A column's rows are neighbouring tasks, and share its loads.
fn kernel_thin_quads(seat: Seat) {
    let quads = (p.columns + 3u) / 4u;
    let row = seat.task % p.rows;
    let column = seat.task / p.rows % quads * 4u;
    let batch = seat.task / p.rows / quads % p.batches;
    let part = seat.task / p.rows / quads / p.batches;
    let left = batch_left(batch) + row_left(row);
    let right = batch_right(batch) + min(column + QUAD, vec4(p.columns - 1u)) * column_right(1u);
    let end = min((part + 1u) * p.part_depth, p.depth);
    var share = vec4f();
    if p.right_runs_deep != 0u {
        for (var quad = part * p.part_depth / 4u + seat.member; quad < end / 4u; quad += p.team) {
            let at = right + 4u * quad;
            let block = mat4x4f(right_load4(at.x), right_load4(at.y), right_load4(at.z), right_load4(at.w));
            share += left_four(left + (4u * quad + QUAD) * depth_left(1u)) * block;
        }
    } else {
        for (var k = part * p.part_depth + seat.member; k < end; k += p.team) {
            share += left_load(left + depth_left(k)) * right_load4(right.x + depth_right(k));
        }
    }
    let sums = TEAM_TOTAL(seat, share);
    for (var i = seat.member; i < min(p.columns - column, 4u); i += p.team) {
        store_product(part, batch, row, column + i, sums[i]);
    }
}

fn add_quads(a: vec4f, b: vec4f) -> vec4f { return a + b; }

// A workgroup makes a tile of 64 by 64 outputs, 32 deep at a time, or if WIDE, of 128 by 128, 16 deep. Each thread
// keeps one or four squares of 4 by 4 outputs in registers.
const SIDE_QUADS = select(16u, 32u, WIDE);
const DEPTH_QUADS = 128u / SIDE_QUADS;

// The left factor's slab and then the right one's, in all the workgroup memory that WebGPU promises.
var<workgroup> quad_slabs: array<vec4f, 1024u>;

// Where a quad of rows or columns lies at the first of four depths. There is no room for padding, so the order of the
// quads varies with the depth instead, which spreads the stores of neighbouring threads over the memory banks.
fn slab_place(factor: u32, quad: u32, depth_quad: u32) -> u32 {
    return 512u * factor + 4u * SIDE_QUADS * depth_quad + (quad ^ (depth_quad * 8u / DEPTH_QUADS));
}

fn slab_block(place: u32) -> mat4x4f {
    return mat4x4f(
        quad_slabs[place], quad_slabs[place + SIDE_QUADS],
        quad_slabs[place + 2u * SIDE_QUADS], quad_slabs[place + 3u * SIDE_QUADS]);
}

// `sums[row][column]`, plus the products of four depths of `a[depth][row]` and `b[depth][column]`.
fn add_block(sums: mat4x4f, a: mat4x4f, b: mat4x4f) -> mat4x4f {
    let rows = transpose(a);
    return mat4x4f(
        add_row(sums[0], rows[0], b), add_row(sums[1], rows[1], b),
        add_row(sums[2], rows[2], b), add_row(sums[3], rows[3], b));
}

fn add_row(sum: vec4f, a: vec4f, b: mat4x4f) -> vec4f {
    return sum + a.x * b[0] + a.y * b[1] + a.z * b[2] + a.w * b[3];
}

fn kernel_tiled_quads(task: u32, lane: u32) {
    let tiles = (vec2(p.rows, p.columns) - 1u) / (4u * SIDE_QUADS) + 1u;
    let corner = 4u * SIDE_QUADS * vec2(task / tiles.y % tiles.x, task % tiles.y);
    let batch = task / tiles.y / tiles.x % p.batches;
    let part = task / tiles.y / tiles.x / p.batches;
    let own = vec2(lane / 16u, lane % 16u);

    // Half of the threads fetch each factor. Each takes a block of 4 by 4, such that neighbours read neighbouring
    // memory, and turns it in its registers if it runs deep. Pairs are of a place across the factor and one in depth.
    let is_left = lane < 128u;
    let runs_deep = select(p.right_runs_deep, p.left_runs_deep, is_left) != 0u;
    let seat = lane % 128u;
    let job = select(
        vec2(seat % SIDE_QUADS, seat / SIDE_QUADS), vec2(seat / DEPTH_QUADS, seat % DEPTH_QUADS), runs_deep);
    let start = select(batch_right(batch), batch_left(batch), is_left);
    let steps = select(vec2(column_right(1u), depth_right(1u)), vec2(row_left(1u), depth_left(1u)), is_left);
    let last = vec2(select(p.columns, p.rows, is_left), p.depth) - 1u;
    let slot = slab_place(lane / 128u, job.x, job.y);

    var sums = array<mat4x4f, 4>();
    let end = min((part + 1u) * p.part_depth, p.depth);
    for (var first = part * p.part_depth; first < end; first += 4u * DEPTH_QUADS) {
        let wanted = vec2(select(corner.y, corner.x, is_left), first) + 4u * job;
        let at = min(wanted, last / 4u * 4u);
        let lines = start + select(
            min(at.y + QUAD, last.yyyy) * steps.y + at.x, min(at.x + QUAD, last.xxxx) * steps.x + at.y, runs_deep);
        var block: mat4x4f;
        if is_left {
            block = mat4x4f(left_load4(lines.x), left_load4(lines.y), left_load4(lines.z), left_load4(lines.w));
        } else {
            block = mat4x4f(right_load4(lines.x), right_load4(lines.y), right_load4(lines.z), right_load4(lines.w));
        }
        if runs_deep { block = transpose(block); }
        quad_slabs[slot] = select(vec4f(), block[0], wanted.y < end);
        quad_slabs[slot + SIDE_QUADS] = select(vec4f(), block[1], wanted.y + 1u < end);
        quad_slabs[slot + 2u * SIDE_QUADS] = select(vec4f(), block[2], wanted.y + 2u < end);
        quad_slabs[slot + 3u * SIDE_QUADS] = select(vec4f(), block[3], wanted.y + 3u < end);
        workgroupBarrier();
        for (var level = 0u; level < DEPTH_QUADS; level++) {
            let places = vec2(slab_place(0u, own.x, level), slab_place(1u, own.y, level));
            let a = slab_block(places.x);
            let b = slab_block(places.y);
            sums[0] = add_block(sums[0], a, b);
            if WIDE {
                let lower = slab_block(places.x + 16u);
                sums[2] = add_block(sums[2], lower, b);
                let further = slab_block(places.y + 16u);
                sums[1] = add_block(sums[1], a, further);
                sums[3] = add_block(sums[3], lower, further);
            }
        }
        workgroupBarrier();
    }

    // Indexing by a variable may force an array out of registers, so it is done to a copy.
    var results = sums;
    for (var i = 0u; i < select(16u, 64u, WIDE); i++) {
        let at = corner + 64u * vec2(i / 32u, i / 16u % 2u) + 4u * own + vec2(i / 4u % 4u, i % 4u);
        if at.x < p.rows && at.y < p.columns {
            store_product(part, batch, at.x, at.y, results[i / 16u][i / 4u % 4u][i % 4u]);
        }
    }
}
