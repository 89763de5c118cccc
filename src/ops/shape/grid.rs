//! Every way to choose elements of vectors.

use crate::ops::prelude::*;

choice! {
    /// Which dimension of [`Tensor::meshgrid`] each vector runs along.
    pub enum GridIndexing {
        /// Vector `i` runs along dimension `i`.
        Ij = "ij",
        /// Likewise, with the first two swapped: x is the column, and y the row.
        Xy = "xy",
    }
}

ops! {
    /// Each vector expanded to a grid that has a dimension for each of them. `indexing` is `"ij"` by default.
    pub fn meshgrid(tensors: Tensors;; indexing: Option<GridIndexing>) -> [Tensor]
    compute {
        ensure!(!tensors.is_empty(), Value, "the list of tensors is empty");
        check_vectors(tensors, 0)?;
        same_dtype(tensors)?;
        same_device(tensors)?;
        let swaps = indexing == Some(GridIndexing::Xy) && tensors.len() > 1;
        let dim_of = |at: usize| if swaps && at < 2 { 1 - at } else { at };
        let shape: Dims = (0..tensors.len()).map(|at| tensors[dim_of(at)].numel()).collect();
        let grid = |(at, vector): (usize, &Tensor)| {
            let mut lone = Dims::filled(1, shape.len());
            lone[dim_of(at)] = vector.numel();
            vector.view(lone)?.expand(&shape)
        };
        tensors.iter().enumerate().map(grid).collect::<Result<Vec<_>>>()
    }

    /// Every way to take one element of each vector, one in each row. A lone vector stays as it is.
    pub fn cartesian_prod(tensors: Tensors) -> Tensor
    compute {
        check_vectors(tensors, 1)?;
        match tensors {
            [only] => Ok(only.clone()),
            _ => {
                let points = Tensor::stack_with(Tensor::meshgrid(tensors)?, StackOptions::new().dim(-1))?;
                points.flatten_with(FlattenOptions::new().end_dim(-2))
            }
        }
    }

    /// Every way to take `r` elements of a vector in their order, one in each row.
    [at(Op::TORCH)]
    pub fn combinations(input: Tensor; r: i64 = 2, with_replacement: bool = false) -> Tensor
    compute {
        check_vectors(std::slice::from_ref(input), 1)?;
        ensure!((0..=MAX_CHOSEN).contains(&r), Value, "r must be from 0 to {MAX_CHOSEN}, not {r}");
        if r == 0 {
            return input.new_empty(0);
        }
        let positions = chosen_positions(input.numel() as i64, r, (!with_replacement).into())?;
        input.take(Tensor::from_slice(&positions, [positions.len() / r as usize, r as usize])?)
    }
}

/// PyTorch's limit, which comes from its having a dimension for each element that is taken.
const MAX_CHOSEN: i64 = 64;

fn check_vectors(tensors: &[Tensor], least_rank: usize) -> Result<()> {
    match tensors.iter().find(|tensor| !(least_rank..=1).contains(&tensor.dim())) {
        Some(other) => bail!(Shape, "it takes vectors, not shape {}", other.shape()),
        None => Ok(()),
    }
}

/// Every list of `r` positions below `size` that rise by at least `gap`, one after another in lexical order.
fn chosen_positions(size: i64, r: i64, gap: i64) -> Result<Vec<i64>> {
    let (mut all, mut list) = (Vec::new(), (0..r).map(|at| at * gap).collect::<Vec<_>>());
    let has_room = |list: &[i64], at: usize, raise: i64| list[at] + raise + (r - 1 - at as i64) * gap < size;
    while has_room(&list, 0, 0) {
        all.try_reserve(list.len()).map_err(|_| error!(OutOfMemory, "{size} elements have too many choices of {r}"))?;
        all.extend_from_slice(&list);
        let raised = (0..list.len()).rfind(|&at| has_room(&list, at, 1)).unwrap_or(0);
        let first = list[raised] + 1;
        list[raised..].iter_mut().zip(0..).for_each(|(position, step)| *position = first + step * gap);
    }
    Ok(all)
}
