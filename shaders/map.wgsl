// Pointwise kernels. The launch writes `evaluate` from a formula.

fn kernel_map(i: u32) { out_store(each_out(i), evaluate(i)); }

// For a contiguous output of a packed dtype that starts on a word: each thread makes a whole word.
fn kernel_map_words(task: u32) {
    let first = task * p.per_word;
    let whole = first + p.per_word <= p.count;
    var word = 0u;
    for (var i = first; i < min(first + p.per_word, p.count); i++) {
        let value = evaluate(i);
        word |= out_encode(value) << ((i - first) * (32u / p.per_word));
        if !whole { out_store(i, value); }
    }
    if whole { out_put(p.out_offset / p.per_word + task, word); }
}
