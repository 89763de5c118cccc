//! Views that give tensors enough dimensions, or the same ones.

use crate::ops::prelude::*;

ops! {
    /// The tensor itself, or a 0-d one as a vector.
    [at(Op::TORCH)]
    pub fn atleast_1d(input: Tensor) -> Tensor
    compute { if input.dim() < 1 { input.unsqueeze(0) } else { Ok(input.clone()) } }

    /// The tensor itself, or one with fewer dimensions as a matrix of one row.
    [at(Op::TORCH)]
    pub fn atleast_2d(input: Tensor) -> Tensor
    compute { if input.dim() < 2 { input.atleast_1d()?.unsqueeze(0) } else { Ok(input.clone()) } }

    /// The tensor itself, or one with fewer dimensions as `[1, 1, 1]`, `[1, n, 1]` or `[m, n, 1]`.
    [at(Op::TORCH)]
    pub fn atleast_3d(input: Tensor) -> Tensor
    compute { if input.dim() < 3 { input.atleast_2d()?.unsqueeze(2) } else { Ok(input.clone()) } }

    /// `atleast_1d` of each tensor.
    [named("atleast_1d")]
    pub fn atleast_1d_each(tensors: Tensors) -> [Tensor]
    compute { each(tensors, &Tensor::atleast_1d) }

    /// `atleast_2d` of each tensor.
    [named("atleast_2d")]
    pub fn atleast_2d_each(tensors: Tensors) -> [Tensor]
    compute { each(tensors, &Tensor::atleast_2d) }

    /// `atleast_3d` of each tensor.
    [named("atleast_3d")]
    pub fn atleast_3d_each(tensors: Tensors) -> [Tensor]
    compute { each(tensors, &Tensor::atleast_3d) }

    /// Each tensor expanded to the shape that all of them broadcast to.
    pub fn broadcast_tensors(tensors: Tensors) -> [Tensor]
    compute {
        let shape = tensors.iter().try_fold(Dims::default(), |shape, tensor| Dims::broadcast(&shape, &tensor.shape()))?;
        each(tensors, &|tensor| tensor.expand(&shape))
    }
}

fn each(tensors: &[Tensor], view: &dyn Fn(&Tensor) -> Result<Tensor>) -> Result<Vec<Tensor>> {
    tensors.iter().map(view).collect()
}
