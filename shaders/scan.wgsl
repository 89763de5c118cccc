// Running folds of `[outer, p.length, p.inner]`. A thread takes one short run of one line: first to total it, and then,
// once the totals have been scanned in their turn, to write it out. Tasks are laid out as `[outer, p.runs, p.inner]`.

struct Run {
    outer: u32,
    inner: u32,
    first: u32,
    end: u32,
    base: u32,
}

fn run_of(task: u32) -> Run {
    let outer = task / p.inner / p.runs;
    let inner = task % p.inner;
    let first = task / p.inner % p.runs * p.run_length;
    return Run(outer, inner, first, min(first + p.run_length, p.length), lines_input(outer * p.inner + inner));
}

fn kernel_scan_totals(task: u32) {
    let run = run_of(task);
    var total = input_load(run.base + run.first * p.stride);
    for (var i = run.first + 1u; i < run.end; i++) { total = FOLD(total, input_load(run.base + i * p.stride)); }
    out_store(task, total);
}

fn kernel_scan(task: u32) {
    let run = run_of(task);
    var total = T();
    if run.first > 0u { total = carries_load(task - p.inner); }
    for (var i = run.first; i < run.end; i++) {
        let value = input_load(run.base + i * p.stride);
        total = select(FOLD(total, value), value, i == 0u);
        out_store((run.outer * p.length + i) * p.inner + run.inner, total);
    }
}
