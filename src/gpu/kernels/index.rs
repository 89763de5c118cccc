//! Gather and scatter, which move `values` from and to the places in a `table` that an `index` names.

use super::{as_bits, fold_function, map, pieces::Cut, reshaped, scratch};
use crate::{
    DType, Result, Scalar,
    gpu::{
        context::Limits,
        launch::Launch,
        shader::{Access, Name},
    },
    kernel::{Fold, Input, Negatives},
    tensor::Window,
};

/// How many links of a list one pass of pointer jumping folds.
const HOPS: usize = 32;

#[derive(Clone, Copy)]
pub enum Direction {
    Gather,
    Scatter(Option<Fold>),
}

/// All of a gather or a scatter, or a piece that fits the bindings.
#[derive(Clone)]
struct Transfer {
    direction: Direction,
    negatives: Negatives,
    dim: usize,
    /// The whole table's size along `dim`, and where `table` starts in it.
    size: usize,
    first: usize,
    /// Has the shape of `index`, but along `dim`.
    table: Window,
    index: Window,
    values: Window,
}

pub fn transfer(
    direction: Direction,
    table: &Window,
    dim: usize,
    index: &Window,
    negatives: Negatives,
    values: &Window,
) -> Result<()> {
    if index.layout.numel() == 0 {
        return Ok(());
    }
    let [mut table, index, mut values] = [table, index, values]
        .map(|window| reshaped(window, |layout| if layout.rank() == 0 { layout.unsqueezed(0) } else { layout }));
    if !matches!(direction, Direction::Scatter(Some(_))) {
        (table, values) = (as_bits(&table), as_bits(&values));
    }
    let size = table.shape()[dim];
    table.layout.shape = index.shape().clone();
    table.layout.shape[dim] = size;
    Transfer { direction, negatives, dim, size, first: 0, table, index, values }.run()
}

impl Transfer {
    fn run(&self) -> Result<()> {
        let Self { table, index, values, .. } = self;
        if table.dtype != table.dtype.widened() {
            return self.fold_widened();
        }
        if let Some(cut) = Cut::needed(&[table, index, values])? {
            return self.run_halves(cut);
        }
        let count = index.layout.numel();
        match self.direction {
            Direction::Gather => self.launch("kernel_gather").input("table", table).output("values", values).run(count),
            Direction::Scatter(fold) if table.dtype == DType::Int64 => self.scatter_by_lists(fold),
            Direction::Scatter(fold) => {
                // A plain store of a packed element is two steps, between which a rival's could mix with it.
                let stores_whole = fold.is_none() && table.dtype.itemsize() == 4;
                self.launch("kernel_scatter")
                    .operand("table", table, table.dtype, if stores_whole { Access::Write } else { Access::Atomic })
                    .input("values", values)
                    .read_once()
                    .define("WRITE", if stores_whole { "table_store" } else { "table_update" })
                    .define("FOLD", fold.map_or("T_second", fold_function))
                    .run(count)
            }
        }
    }

    /// Folds into a `float32` copy of a 16-bit table, which rounding at every step would stall: 2048 + 1 is 2048 there.
    fn fold_widened(&self) -> Result<()> {
        let table = &self.table;
        if 4 * table.layout.numel() as u64 > Limits::of(table)?.binding_bytes {
            return self.run_halves(Cut::longest(0, table));
        }
        let widened = Self { table: table.copied(DType::Float32)?, ..self.clone() };
        widened.run()?;
        map::copy(&widened.table, table)
    }

    fn run_halves(&self, cut: Cut) -> Result<()> {
        (0..2).try_for_each(|half| self.half(cut, half).run())
    }

    /// Along `dim`, the table is halved apart from the rest, and each half skips the indices that fall in the other.
    fn half(&self, cut: Cut, half: usize) -> Self {
        let (cuts_table, cuts_rest) =
            if cut.dim == self.dim { (cut.window == 0, cut.window != 0) } else { (true, true) };
        let piece = |window: &Window, is_cut| if is_cut { cut.half(window, half) } else { window.clone() };
        let table = piece(&self.table, cuts_table);
        Self {
            first: self.first + half * (self.table.shape()[self.dim] - table.shape()[self.dim]),
            table,
            index: piece(&self.index, cuts_rest),
            values: piece(&self.values, cuts_rest),
            ..*self
        }
    }

    /// A launch with all that `table_place` needs.
    fn launch(&self, kernel: Name) -> Launch<'_> {
        let mut table_strides = self.table.layout.strides.clone();
        let stride = std::mem::take(&mut table_strides[self.dim]);
        let [index_strides, value_strides] = [&self.index, &self.values].map(|window| &*window.layout.strides);
        let strides = [("table", &*table_strides), ("index", index_strides), ("values", value_strides)];
        let mut launch = Launch::new(kernel, self.table.dtype);
        launch
            .operand("index", &self.index, DType::Int64, Access::Read)
            .read_once()
            .walk("each", self.index.shape(), &strides)
            .count("size", self.size)
            .count("first", self.first)
            .count("length", self.table.shape()[self.dim])
            .count("stride", stride)
            .flag("WRAPS", self.negatives == Negatives::Wrap)
            .reporting_faults();
        launch
    }

    /// Scatters `int64`, as `index.wgsl` explains.
    fn scatter_by_lists(&self, fold: Option<Fold>) -> Result<()> {
        let count = self.index.layout.numel();
        let lists = || Ok((scratch(&[count], DType::Int64)?, scratch(&[count], DType::Int32)?));
        let (mut totals, mut links) = lists()?;
        let heads = scratch(&[self.table.layout.span()], DType::Int32)?;
        // Without a fold no link is followed, so what the heads held before does not matter.
        if fold.is_some() {
            map::evaluate(&["x"], "x", DType::Int32, &[Input::Scalar(Scalar::Int(0))], &heads)?;
        }
        self.launch("kernel_link")
            .input("values", &self.values)
            .operand("heads", &heads, DType::Int32, Access::Atomic)
            .operand("links", &links, DType::Int32, Access::Write)
            .output("totals", &totals)
            .run(count)?;

        let function = fold.map_or("T_second", fold_function);
        let mut longest_list = if fold.is_some() { count } else { 1 };
        while longest_list > 1 {
            let (next_totals, next_links) = lists()?;
            Launch::new("kernel_jump", DType::Int64)
                .input("totals", &totals)
                .operand("links", &links, DType::Int32, Access::Read)
                .output("next_totals", &next_totals)
                .operand("next_links", &next_links, DType::Int32, Access::Write)
                .count("hops", HOPS)
                .define("FOLD", function)
                .run(count)?;
            (totals, links, longest_list) = (next_totals, next_links, longest_list.div_ceil(HOPS));
        }
        self.launch("kernel_commit")
            .operand("heads", &heads, DType::Int32, Access::Read)
            .input("totals", &totals)
            .output("table", &self.table)
            .define("FOLD", function)
            .run(count)
    }
}
