// Gather and scatter: `values` move from or to the places in `table` that `index` names.

// Keeps the first bad index for the next read to find. `src/gpu/readback.rs` decodes the record.
fn report_index(index: i64) {
    if atomicExchange(&fault[0], 1u) == 0u {
        atomicStore(&fault[1], p.op);
        atomicStore(&fault[2], index.x);
        atomicStore(&fault[3], index.y);
        atomicStore(&fault[4], p.size);
    }
}

// Where element `i` is in the table, of whose `p.size` rows only `p.length` from `p.first` on may be bound.
fn table_place(i: u32) -> u32 {
    let given = index_load(each_index(i));
    let index = select(given, i64_add(given, vec2(p.size, 0u)), WRAPS && i64_is_negative(given));
    if index.y != 0u || index.x >= p.size {
        report_index(given);
        return NOWHERE;
    }
    let row = index.x - p.first;
    return select(NOWHERE, each_table(i) + row * p.stride, row < p.length);
}

fn kernel_gather(i: u32) {
    let place = table_place(i);
    if place != NOWHERE { values_store(each_values(i), table_load(place)); }
}

fn kernel_scatter(i: u32) {
    let place = table_place(i);
    if place != NOWHERE { WRITE(place, values_load(each_values(i))); }
}

// There are no 64-bit atomics, so an int64 scatter links the elements that share a place into a list, folds each list
// by pointer jumping, and lets the head alone write. A link is an element's number plus 1, and 0 ends a list.

fn kernel_link(i: u32) {
    let place = table_place(i);
    var link = 0u;
    if place != NOWHERE { link = heads_exchange(place, i + 1u); }
    links_store(i, i32(link));
    totals_store(i, values_load(each_values(i)));
}

// `totals[i]` is always the fold of the list from `i` up to, but without, `links[i]`.
fn kernel_jump(i: u32) {
    var total = totals_load(i);
    var link = links_load(i);
    for (var hops = 1u; hops < p.hops && link != 0; hops++) {
        total = FOLD(total, totals_load(u32(link - 1)));
        link = links_load(u32(link - 1));
    }
    next_totals_store(i, total);
    next_links_store(i, link);
}

fn kernel_commit(i: u32) {
    let place = table_place(i);
    if place != NOWHERE && u32(heads_load(place)) == i + 1u {
        table_store(place, FOLD(table_load(place), totals_load(i)));
    }
}
