//! Each kind of workload, in the public API. `../python/pytorch_gpu.py` has the same.

use cresset::{
    Device, Result, Tensor,
    optim::{Adam, AdamOptions, Optimizer},
    options::{
        Approximate, Conv2dOptions, GeluOptions, LayerNormOptions, LinearOptions, ScaledDotProductAttentionOptions,
    },
};

use crate::workload::{Kind, Workload};

const HEADS: i64 = 12;

/// Queues one call of a workload, and gives its results.
pub type Task = Box<dyn FnMut() -> Result<Vec<Tensor>>>;

pub fn prepare(workload: &Workload, device: Device) -> Result<Task> {
    let inputs = workload.tensors(device)?;
    let op: fn(&[Tensor]) -> Result<Tensor> = match workload.kind {
        Kind::Matmul => |inputs| inputs[0].matmul(&inputs[1]),
        Kind::Copy => |inputs| computed(inputs[0].deep_clone()?),
        Kind::Add => |inputs| computed(inputs[0].add(&inputs[1])?),
        Kind::Softmax => |inputs| inputs[0].softmax(-1),
        Kind::Attention => |inputs| attention(inputs, false),
        Kind::Conv => |inputs| inputs[0].conv2d_with(&inputs[1], Conv2dOptions::new().padding(1)),
        Kind::AttentionTrain => return attention_training(inputs),
        Kind::Decode => return decoding(&inputs),
        Kind::Train => return training(inputs),
    };
    Ok(Box::new(move || Ok(vec![op(&inputs)?])))
}

/// A pointwise result that nothing reads is never computed. So this asks for one element, and does not wait for it.
fn computed(result: Tensor) -> Result<Tensor> {
    drop(result.get(0)?.get(0)?.item::<f32>());
    Ok(result)
}

/// Over `[batch, tokens, heads, width]`, as a projection leaves them.
fn attention(inputs: &[Tensor], is_causal: bool) -> Result<Tensor> {
    let (heads, options) = (|at: usize| inputs[at].transpose(1, 2), ScaledDotProductAttentionOptions::new());
    Tensor::scaled_dot_product_attention_with(heads(0)?, heads(1)?, heads(2)?, options.is_causal(is_causal))?
        .transpose(1, 2)
}

fn attention_training(inputs: Vec<Tensor>) -> Result<Task> {
    inputs.iter().try_for_each(|input| input.set_requires_grad(true))?;
    Ok(Box::new(move || {
        let loss = attention(&inputs, true)?.square()?.sum()?;
        cresset::autograd::grad(&[&loss], &inputs.iter().collect::<Vec<_>>())
    }))
}

/// One of GPT-2's blocks.
struct Block {
    /// The keys and the values, `[2, tokens, features]`, of which the last are the new token's.
    cache: Tensor,
    /// The weight and the bias of each norm.
    norms: [[Tensor; 2]; 2],
    /// The weight, as `[inputs, outputs]`, and the bias of each linear layer.
    layers: [[Tensor; 2]; 4],
}

impl Block {
    /// The 13 rows of `vectors` are the norms' weights and biases, and then the layers' biases.
    fn new([cache, vectors, qkv, merge, up, down]: [Tensor; 6]) -> Result<Self> {
        let features = cache.size(-1)? as i64;
        let vector = |start: i64, count: i64| vectors.narrow(0, start, count)?.flatten();
        let layer = |weight: Tensor, start, count| -> Result<_> {
            Ok([weight.view([-1, count * features])?, vector(start, count)?])
        };
        Ok(Self {
            cache,
            norms: [[vector(0, 1)?, vector(1, 1)?], [vector(2, 1)?, vector(3, 1)?]],
            layers: [layer(qkv, 4, 3)?, layer(merge, 7, 1)?, layer(up, 8, 4)?, layer(down, 12, 1)?],
        })
    }

    fn normalize(&self, norm: usize, x: &Tensor) -> Result<Tensor> {
        let [weight, bias] = &self.norms[norm];
        x.layer_norm_with(weight.shape(), LayerNormOptions::new().weight(weight).bias(bias))
    }

    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        let project = |layer: usize, x: &Tensor| self.layers[layer][1].addmm(x, &self.layers[layer][0]);
        let heads = |tokens: Tensor| tokens.unflatten(-1, [HEADS, -1])?.unsqueeze(0);
        let qkv = project(0, &self.normalize(0, x)?)?.view([3, -1])?;
        self.cache.select(1, -1)?.copy_(qkv.get(1..)?)?;
        let factors = [heads(qkv.get(..1)?)?, heads(self.cache.get(0)?)?, heads(self.cache.get(1)?)?];
        let x = (x + project(1, &attention(&factors, false)?.reshape(x.shape())?))?;
        let hidden =
            project(2, &self.normalize(1, &x)?)?.gelu_with(GeluOptions::new().approximate(Approximate::Tanh))?;
        x + project(3, &hidden)
    }
}

/// A step of a model of distilgpt2's shape. Like a real one, it waits for the token that it picks.
fn decoding(inputs: &[Tensor]) -> Result<Task> {
    let block = |at: usize| {
        let parts = inputs[1..].iter().map(|stack| stack.select(0, at)).collect::<Result<Vec<_>>>()?;
        Block::new(std::array::from_fn(|part| parts[part].clone()))
    };
    let (tokens, blocks) = (inputs[0].clone(), (0..inputs[1].size(0)?).map(block).collect::<Result<Vec<_>>>()?);
    Ok(Box::new(move || {
        let x = Tensor::from_slice(&[7i64], [1])?.to(tokens.device())?.embedding(&tokens)?;
        let x = blocks.iter().try_fold(x, |x, block| block.forward(&x))?;
        let logits = blocks[0].normalize(0, &x)?.linear(&tokens)?;
        logits.argmax()?.item_blocking::<i64>()?;
        Ok(vec![logits])
    }))
}

/// A step of Adam on an MLP.
fn training(inputs: Vec<Tensor>) -> Result<Task> {
    inputs[2..].iter().try_for_each(|param| param.set_requires_grad(true))?;
    let mut optimizer = Adam::new(inputs[2..].to_vec(), AdamOptions::new())?;
    Ok(Box::new(move || {
        let linear = |x: &Tensor, at: usize| x.linear_with(&inputs[at], LinearOptions::new().bias(&inputs[at + 1]));
        optimizer.zero_grad();
        let loss = linear(&linear(&inputs[0], 2)?.relu()?, 4)?.cross_entropy(&inputs[1])?;
        loss.backward()?;
        optimizer.step()?;
        Ok(vec![loss, inputs[5].clone()])
    }))
}
