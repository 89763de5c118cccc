//! Recurrent networks, and their cells.

use super::{Members, Module, Parameter, Training, init::default_parameter};
use crate::{Result, Tensor, io::Dict, options as op};

/// What an [`Rnn`] applies at each step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Nonlinearity {
    /// `tanh`.
    Tanh,
    /// `relu`.
    Relu,
}

builder! {
    /// The optional arguments of [`Rnn`], [`Gru`] and [`Lstm`].
    pub struct RnnOptions {
        /// How many layers are stacked.
        num_layers: usize = 1,
        /// Whether the layers add biases.
        bias: bool = true,
        /// Whether sequences are `[batch, length, features]` instead of `[length, batch, features]`.
        batch_first: bool = false,
        /// The probability of dropout between layers.
        dropout: f64 = 0.0,
        /// Whether each layer also runs backwards.
        bidirectional: bool = false,
        /// For an [`Rnn`] only.
        nonlinearity: Nonlinearity = Nonlinearity::Tanh,
        /// For an [`Lstm`] only: the size that its hidden state is projected to, or 0 for none.
        proj_size: usize = 0,
    }
}

builder! {
    /// The optional arguments of [`RnnCell`], [`GruCell`] and [`LstmCell`].
    pub struct CellOptions {
        /// Whether it adds biases.
        bias: bool = true,
        /// For an [`RnnCell`] only.
        nonlinearity: Nonlinearity = Nonlinearity::Tanh,
    }
}

/// A network's or a cell's update, with the number of gates that are stacked in the rows of its weights.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Rnn = 1,
    Gru = 3,
    Lstm = 4,
}

/// The state and the shape rules that all networks and cells share. A cell is one layer with unnumbered weights.
#[derive(Debug)]
struct Layers {
    weights: Dict<Parameter>,
    hidden_size: usize,
    is_cell: bool,
    training: Training,
    options: RnnOptions,
}

impl Layers {
    fn new(
        name: &str,
        kind: Kind,
        [input_size, hidden_size]: [usize; 2],
        options: RnnOptions,
        is_cell: bool,
    ) -> Result<Self> {
        let RnnOptions { num_layers, bias, dropout, proj_size, nonlinearity, .. } = options;
        ensure!(
            hidden_size > 0 && num_layers > 0,
            Value,
            "{name}: it cannot have {num_layers} layers of size {hidden_size}"
        );
        ensure!((0.0..=1.0).contains(&dropout), Value, "{name}: the dropout must be from 0 to 1, not {dropout}");
        ensure!(
            kind == Kind::Rnn || nonlinearity == Nonlinearity::Tanh,
            Value,
            "{name}: only an Rnn has a choice of nonlinearity"
        );
        ensure!(
            proj_size == 0 || (kind == Kind::Lstm && proj_size < hidden_size),
            Value,
            "{name}: only an Lstm has a projection, to less than its hidden size; {proj_size} came for {hidden_size}"
        );
        let mut layers = Self { weights: Dict::new(), hidden_size, is_cell, training: Training::default(), options };
        let rows = hidden_size.saturating_mul(kind as usize);
        let (outputs, directions) = (layers.output_size(), layers.directions());
        for (layer, direction) in (0..num_layers).flat_map(|layer| directions.iter().map(move |way| (layer, way))) {
            let inputs = if layer == 0 { input_size } else { outputs * directions.len() };
            let shapes: [(_, _, &[usize]); _] = [
                (true, "weight_ih", &[rows, inputs]),
                (true, "weight_hh", &[rows, outputs]),
                (bias, "bias_ih", &[rows]),
                (bias, "bias_hh", &[rows]),
                (proj_size > 0, "weight_hr", &[proj_size, hidden_size]),
            ];
            for (_, key, shape) in shapes.into_iter().filter(|(is_wanted, ..)| *is_wanted) {
                let key = if is_cell { key.into() } else { format!("{key}_l{layer}{direction}") };
                layers.weights.insert(key, default_parameter(shape, hidden_size)?);
            }
        }
        Ok(layers)
    }

    /// What ends the keys of each direction.
    fn directions(&self) -> &'static [&'static str] {
        if self.options.bidirectional { &["", "_reverse"] } else { &[""] }
    }

    fn output_size(&self) -> usize {
        if self.options.proj_size > 0 { self.options.proj_size } else { self.hidden_size }
    }

    fn tensors(&self) -> Vec<&Tensor> {
        self.weights.values().map(|weight| &**weight).collect()
    }

    /// Calls `op` with the input and its states, which are zeros by default. `op` always gets a batch: an input without
    /// one is made a batch of 1, and that dimension is taken off the results again.
    fn run<const STATES: usize, const RESULTS: usize>(
        &self,
        input: &Tensor,
        states: Option<[&Tensor; STATES]>,
        op: impl FnOnce(&Tensor, &[Tensor]) -> Result<[Tensor; RESULTS]>,
    ) -> Result<[Tensor; RESULTS]> {
        let (rank, state_batch_dim) = if self.is_cell { (2, 0) } else { (3, 1) };
        let batch_dim = if self.options.batch_first { 0 } else { state_batch_dim };
        let is_batched = input.dim() == rank;
        ensure!(
            is_batched || input.dim() == rank - 1,
            Shape,
            "forward: the input must have {} or {rank} dimensions, not shape {}",
            rank - 1,
            input.shape()
        );
        let batched = |tensor: &Tensor, dim| if is_batched { Ok(tensor.clone()) } else { tensor.unsqueeze(dim) };
        let input = batched(input, batch_dim)?;
        let (depth, samples) = (self.options.num_layers * self.directions().len(), input.size(batch_dim)?);
        // Those of the hidden state, and of an LSTM's cell state.
        let widths = [self.output_size(), self.hidden_size];
        let state = |at: usize| match states {
            Some(states) => batched(states[at], state_batch_dim),
            None if self.is_cell => input.new_zeros([samples, widths[at]]),
            None => input.new_zeros([depth, samples, widths[at]]),
        };
        let mut results = op(&input, &(0..STATES).map(state).collect::<Result<Vec<_>>>()?)?;
        for (at, result) in results.iter_mut().enumerate().filter(|_| !is_batched) {
            *result = result.select(if at == 0 { batch_dim } else { state_batch_dim }, 0)?;
        }
        Ok(results)
    }
}

/// Declares each network and cell, but for its `forward`.
macro_rules! recurrent {
    ($(#[doc = $doc:literal] $name:ident($kind:expr, $options:ident, is_cell: $is_cell:literal))+) => {$(
        #[doc = $doc]
        #[derive(Debug)]
        pub struct $name(Layers);

        impl $name {
            /// With PyTorch's initialisation.
            pub fn new(input_size: usize, hidden_size: usize) -> Result<Self> {
                Self::new_with(input_size, hidden_size, $options::new())
            }

            /// `new` with its optional arguments.
            pub fn new_with(input_size: usize, hidden_size: usize, options: $options) -> Result<Self> {
                let sizes = [input_size, hidden_size];
                Layers::new(stringify!($name), $kind, sizes, options.for_layers(), $is_cell).map(Self)
            }
        }

        impl Module for $name {
            fn members(&self, members: &mut Members) {
                self.0.weights.members(members);
                self.0.training.members(members);
            }
        }
    )+};
}

recurrent! {
    /// An Elman network.
    Rnn(Kind::Rnn, RnnOptions, is_cell: false)
    /// A network of gated recurrent units.
    Gru(Kind::Gru, RnnOptions, is_cell: false)
    /// A long short-term memory network.
    Lstm(Kind::Lstm, RnnOptions, is_cell: false)
    /// One step of an [`Rnn`].
    RnnCell(Kind::Rnn, CellOptions, is_cell: true)
    /// One step of a [`Gru`].
    GruCell(Kind::Gru, CellOptions, is_cell: true)
    /// One step of an [`Lstm`].
    LstmCell(Kind::Lstm, CellOptions, is_cell: true)
}

impl RnnOptions {
    fn for_layers(self) -> Self {
        self
    }
}

impl CellOptions {
    fn for_layers(self) -> RnnOptions {
        RnnOptions::new().bias(self.bias).nonlinearity(self.nonlinearity)
    }
}

/// Calls the op of a whole network, with the weights and options of `$layers`.
macro_rules! network_op {
    ($layers:expr, $input:ident.$op:ident($state:expr)) => {{
        let RnnOptions { bias, num_layers, dropout, bidirectional, batch_first, .. } = $layers.options;
        let train = $layers.training.is_on();
        $input
            .$op($state, $layers.tensors(), bias, num_layers, dropout, train, bidirectional, batch_first)
            .map(Into::into)
    }};
}

/// Calls the op of a cell, with the weights of `$layers`.
macro_rules! cell_op {
    ($layers:expr, $input:ident.$op:ident($state:expr, $options:ident)) => {{
        let weights = $layers.tensors();
        $input.$op(
            $state,
            weights[0],
            weights[1],
            op::$options::new().b_ih(weights.get(2).copied()).b_hh(weights.get(3).copied()),
        )
    }};
}

impl Rnn {
    /// The last layer's hidden state at every step, and every layer's at the last step.
    pub fn forward(&self, input: &Tensor, hidden: Option<&Tensor>) -> Result<(Tensor, Tensor)> {
        let results = self.0.run::<1, 2>(input, hidden.map(|h| [h]), |x, state| match self.0.options.nonlinearity {
            Nonlinearity::Tanh => network_op!(self.0, x.rnn_tanh(&state[0])),
            Nonlinearity::Relu => network_op!(self.0, x.rnn_relu(&state[0])),
        });
        results.map(Into::into)
    }
}

impl Gru {
    /// The last layer's hidden state at every step, and every layer's at the last step.
    pub fn forward(&self, input: &Tensor, hidden: Option<&Tensor>) -> Result<(Tensor, Tensor)> {
        self.0.run::<1, 2>(input, hidden.map(|h| [h]), |x, state| network_op!(self.0, x.gru(&state[0]))).map(Into::into)
    }
}

impl Lstm {
    /// The last layer's hidden state at every step, and every layer's hidden and cell state at the last step.
    ///
    /// ```
    /// use cresset::{Tensor, nn::Lstm};
    ///
    /// let lstm = Lstm::new(4, 8)?;
    /// let (_, (hidden, cell)) = lstm.forward(&Tensor::randn([10, 2, 4])?, None)?;
    /// let (next, _) = lstm.forward(&Tensor::randn([1, 2, 4])?, Some((&hidden, &cell)))?;
    /// assert_eq!(next.shape(), [1, 2, 8]);
    /// # Ok::<(), cresset::Error>(())
    /// ```
    pub fn forward(&self, input: &Tensor, state: Option<(&Tensor, &Tensor)>) -> Result<(Tensor, (Tensor, Tensor))> {
        let [output, h, c] =
            self.0.run::<2, 3>(input, state.map(Into::into), |x, state| network_op!(self.0, x.lstm(state)))?;
        Ok((output, (h, c)))
    }
}

impl RnnCell {
    /// The next hidden state.
    pub fn forward(&self, input: &Tensor, hidden: Option<&Tensor>) -> Result<Tensor> {
        let step = |x: &Tensor, state: &[Tensor]| match self.0.options.nonlinearity {
            Nonlinearity::Tanh => cell_op!(self.0, x.rnn_tanh_cell_with(&state[0], RnnTanhCellOptions)),
            Nonlinearity::Relu => cell_op!(self.0, x.rnn_relu_cell_with(&state[0], RnnReluCellOptions)),
        };
        self.0.run(input, hidden.map(|h| [h]), |x, state| Ok([step(x, state)?])).map(|[next]| next)
    }
}

impl GruCell {
    /// The next hidden state.
    pub fn forward(&self, input: &Tensor, hidden: Option<&Tensor>) -> Result<Tensor> {
        let step = |x: &Tensor, state: &[Tensor]| Ok([cell_op!(self.0, x.gru_cell_with(&state[0], GruCellOptions))?]);
        self.0.run(input, hidden.map(|h| [h]), step).map(|[next]| next)
    }
}

impl LstmCell {
    /// The next hidden state and cell state.
    pub fn forward(&self, input: &Tensor, state: Option<(&Tensor, &Tensor)>) -> Result<(Tensor, Tensor)> {
        let step =
            |x: &Tensor, state: &[Tensor]| cell_op!(self.0, x.lstm_cell_with(state, LstmCellOptions)).map(Into::into);
        self.0.run::<2, 2>(input, state.map(Into::into), step).map(Into::into)
    }
}
