// One pass of a stable merge sort of each row's indices: `p.ways` sorted runs of `p.run_length` become one.
// Each element finds its own place, by a binary search of every other run.

// Before the first pass the order is 0, 1, 2, …
fn order_at(row: u32, place: u32) -> u32 { return POSITION(row * p.length + place, place); }

fn sorts_before(a: T, b: T) -> bool { return select(T_above(b, a), T_above(a, b), DESCENDING); }

fn kernel_merge(task: u32) {
    let row = task / p.length;
    let place = task % p.length;
    let base = rows_input(row);
    let index = order_at(row, place);
    let value = input_load(base + index * p.stride);
    let own_run = place - place % p.run_length;
    let first = place - place % (p.run_length * p.ways);
    let end = min(first + p.run_length * p.ways, p.length);
    var rank = place - own_run;
    for (var run = first; run < end; run += p.run_length) {
        var low = run;
        var high = select(min(run + p.run_length, end), run, run == own_run);
        while low < high {
            let middle = (low + high) / 2u;
            let other = input_load(base + order_at(row, middle) * p.stride);
            // Equals from earlier runs go first, which keeps the sort stable.
            if select(sorts_before(other, value), !sorts_before(value, other), run < own_run) {
                low = middle + 1u;
            } else {
                high = middle;
            }
        }
        rank += low - run;
    }
    out_store(row * p.length + first + rank, i32(index));
}
