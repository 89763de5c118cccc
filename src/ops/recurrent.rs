//! Recurrent networks: one step of a cell, and stacks of cells run along a sequence.

use std::slice;

use crate::ops::prelude::*;

/// Declares a step and a whole network for each cell whose state is one tensor.
macro_rules! recurrences {
    ($($cell:ident: #[doc = $step_doc:literal] $step:ident #[doc = $network_doc:literal] $network:ident)+) => { ops! {
        $(
            #[doc = $step_doc]
            [at(Op::TORCH), autocast(Autocast::Lower)]
            pub fn $step(
                input: Tensor, hx: Tensor, w_ih: Tensor, w_hh: Tensor; b_ih: Option<Tensor>, b_hh: Option<Tensor>
            ) -> Tensor
            compute {
                let layer = Layer { cell: Cell::$cell, w_ih, w_hh, b_ih, b_hh, w_hr: None };
                Ok(layer.once(input, slice::from_ref(hx))?.remove(0))
            }

            #[doc = $network_doc]
            [at(Op::TORCH), autocast(Autocast::Lower)]
            pub fn $network(
                input: Tensor, hx: Tensor, params: Tensors, has_biases: bool, num_layers: i64, dropout: f64,
                train: bool, bidirectional: bool, batch_first: bool
            ) -> (output, h_n)
            compute {
                let network = Network { has_biases, num_layers, dropout, train, bidirectional, batch_first };
                network.run(Cell::$cell, input, slice::from_ref(hx), params)
            }
        )+

        /// One step of an LSTM, from and to a hidden state and a cell state.
        [at(Op::TORCH), autocast(Autocast::Lower)]
        pub fn lstm_cell(
            input: Tensor, hx: Tensors, w_ih: Tensor, w_hh: Tensor; b_ih: Option<Tensor>, b_hh: Option<Tensor>
        ) -> (h, c)
        compute { Layer { cell: Cell::Lstm, w_ih, w_hh, b_ih, b_hh, w_hr: None }.once(input, both_states(hx)?) }

        /// What `nn.LSTM` computes. It has projections if the hidden state is narrower than the cell state.
        [at(Op::TORCH), autocast(Autocast::Lower)]
        pub fn lstm(
            input: Tensor, hx: Tensors, params: Tensors, has_biases: bool, num_layers: i64, dropout: f64,
            train: bool, bidirectional: bool, batch_first: bool
        ) -> (output, h_n, c_n)
        compute {
            let network = Network { has_biases, num_layers, dropout, train, bidirectional, batch_first };
            network.run(Cell::Lstm, input, both_states(hx)?, params)
        }
    }};
}

recurrences! {
    Tanh:
    /// `tanh(linear(input, w_ih, b_ih) + linear(hx, w_hh, b_hh))`.
    rnn_tanh_cell
    /// What `nn.RNN` computes. `params` holds `w_ih`, `w_hh` and any biases for each layer and direction in turn.
    rnn_tanh

    Relu:
    /// `relu(linear(input, w_ih, b_ih) + linear(hx, w_hh, b_hh))`.
    rnn_relu_cell
    /// `rnn_tanh` with `relu` as the nonlinearity.
    rnn_relu

    Gru:
    /// One step of a gated recurrent unit.
    gru_cell
    /// What `nn.GRU` computes, with the arguments of `rnn_tanh`.
    gru
}

fn both_states(states: &[Tensor]) -> Result<&[Tensor]> {
    ensure!(states.len() == 2, Value, "an LSTM takes a hidden state and a cell state, not {} tensors", states.len());
    Ok(states)
}

#[derive(Clone, Copy, PartialEq)]
enum Cell {
    Tanh,
    Relu,
    Gru,
    Lstm,
}

impl Cell {
    fn gates(self) -> usize {
        match self {
            Self::Tanh | Self::Relu => 1,
            Self::Gru => 3,
            Self::Lstm => 4,
        }
    }
}

/// One direction of one layer. Its *state* is the hidden state, and for an LSTM then the cell state.
struct Layer<'a> {
    cell: Cell,
    w_ih: &'a Tensor,
    w_hh: &'a Tensor,
    b_ih: Option<&'a Tensor>,
    b_hh: Option<&'a Tensor>,
    /// The projection of an LSTM's hidden state.
    w_hr: Option<&'a Tensor>,
}

impl Layer<'_> {
    /// `step` is the shape of one step's input.
    fn check(&self, step: &[usize], state: &[Tensor]) -> Result<()> {
        let (first, last) = (state[0].shape(), state[state.len() - 1].shape());
        let (&[batch, features], &[_, outputs], &[_, hidden]) = (step, &*first, &*last) else {
            bail!(Shape, "a step's input, {step:?}, and its states, {first} and {last}, must be [batch, features]");
        };
        let (rows, outputs) = (self.cell.gates() * hidden, if self.w_hr.is_some() { outputs } else { hidden });
        let expected: [(_, _, &[usize]); _] = [
            ("hidden state", state.first(), &[batch, outputs]),
            ("cell state", state.get(1), &[batch, hidden]),
            ("input weight", Some(self.w_ih), &[rows, features]),
            ("hidden weight", Some(self.w_hh), &[rows, outputs]),
            ("input bias", self.b_ih, &[rows]),
            ("hidden bias", self.b_hh, &[rows]),
            ("projection", self.w_hr, &[outputs, hidden]),
        ];
        for (name, tensor, wanted) in expected {
            let Some(shape) = tensor.map(Tensor::shape) else { continue };
            ensure!(*shape == *wanted, Shape, "for an input of {step:?}, the {name} must be {wanted:?}, not {shape}");
        }
        Ok(())
    }

    /// All that goes into the gates without depending on the state, which one product gives for a whole sequence.
    /// A GRU's hidden bias is left out, since its reset gate scales that.
    fn project_input(&self, input: &Tensor) -> Result<Tensor> {
        let bias = match (self.b_ih, self.b_hh.filter(|_| self.cell != Cell::Gru)) {
            (Some(first), Some(second)) => Some(first.add(second)?),
            (first, second) => first.or(second).cloned(),
        };
        input.linear_with(self.w_ih, LinearOptions::new().bias(bias.as_ref()))
    }

    fn step(&self, projected: &Tensor, state: &[Tensor]) -> Result<Vec<Tensor>> {
        let (hidden, width) = (&state[0], projected.size(1)? / self.cell.gates());
        let split =
            |gates: &Tensor, sizes: &[usize]| gates.split_with_sizes_with(sizes, SplitWithSizesOptions::new().dim(1));
        let gates = || projected.addmm(hidden, self.w_hh.t()?);
        Ok(match self.cell {
            Cell::Tanh => vec![gates()?.tanh()?],
            Cell::Relu => vec![gates()?.relu()?],
            Cell::Gru => {
                let of_hidden = hidden.linear_with(self.w_hh, LinearOptions::new().bias(self.b_hh))?;
                let of_hidden = split(&of_hidden, &[2 * width, width])?;
                let of_input = split(projected, &[2 * width, width])?;
                let reset_and_update = split(&of_input[0].add(&of_hidden[0])?.sigmoid()?, &[width; 2])?;
                let candidate = of_input[1].addcmul(&reset_and_update[0], &of_hidden[1])?.tanh()?;
                vec![candidate.lerp(hidden, &reset_and_update[1])?]
            }
            Cell::Lstm => {
                let gates = split(&gates()?, &[2 * width, width, width])?;
                let input_and_forget = split(&gates[0].sigmoid()?, &[width; 2])?;
                let cell = input_and_forget[1].mul(&state[1])?.addcmul(&input_and_forget[0], gates[1].tanh()?)?;
                let hidden = gates[2].sigmoid()?.mul(cell.tanh()?)?;
                vec![if let Some(projection) = self.w_hr { hidden.linear(projection)? } else { hidden }, cell]
            }
        })
    }

    /// One checked step from a raw input.
    fn once(&self, input: &Tensor, state: &[Tensor]) -> Result<Vec<Tensor>> {
        self.check(&input.shape(), state)?;
        self.step(&self.project_input(input)?, state)
    }

    /// The hidden state at every step of `[length, batch, features]`, and the last state.
    fn scan(&self, input: &Tensor, mut state: Vec<Tensor>, is_reversed: bool) -> Result<(Tensor, Vec<Tensor>)> {
        self.check(&input.shape()[1..], &state)?;
        let mut steps = self.project_input(input)?.unbind()?;
        for count in 0..steps.len() {
            let at = if is_reversed { steps.len() - 1 - count } else { count };
            state = self.step(&steps[at], &state)?;
            steps[at] = state[0].clone();
        }
        Ok((Tensor::stack(steps)?, state))
    }
}

struct Network {
    has_biases: bool,
    num_layers: i64,
    dropout: f64,
    train: bool,
    bidirectional: bool,
    batch_first: bool,
}

impl Network {
    /// The output, then each part of the last state.
    fn run(&self, cell: Cell, input: &Tensor, states: &[Tensor], params: &[Tensor]) -> Result<Vec<Tensor>> {
        let (directions, layers) = (1 + usize::from(self.bidirectional), self.layers(cell, states, params)?);
        let shape = input.shape();
        ensure!(
            shape.len() == 3 && shape[usize::from(self.batch_first)] > 0,
            Shape,
            "the input must have 3 dimensions and at least one step, not shape {shape}"
        );
        let swapped = |sequence: Tensor| if self.batch_first { sequence.transpose(0, 1) } else { Ok(sequence) };
        let (mut sequence, mut last_states) = (swapped(input.clone())?, vec![Vec::new(); states.len()]);
        for (depth, level) in layers.chunks(directions).enumerate() {
            if depth > 0 {
                sequence = sequence.dropout_with(DropoutOptions::new().p(self.dropout).training(self.train))?;
            }
            let mut outputs = Vec::new();
            for (direction, layer) in level.iter().enumerate() {
                let first = states.iter().map(|state| state.select(0, depth * directions + direction));
                let (output, last) = layer.scan(&sequence, first.collect::<Result<_>>()?, direction == 1)?;
                outputs.push(output);
                last_states.iter_mut().zip(last).for_each(|(all, part)| all.push(part));
            }
            sequence = if self.bidirectional {
                Tensor::cat_with(outputs, CatOptions::new().dim(2))?
            } else {
                outputs.remove(0)
            };
        }
        [swapped(sequence)].into_iter().chain(last_states.into_iter().map(Tensor::stack)).collect()
    }

    /// One for each layer and direction.
    fn layers<'a>(&self, cell: Cell, states: &[Tensor], params: &'a [Tensor]) -> Result<Vec<Layer<'a>>> {
        ensure!(self.num_layers > 0, Value, "the number of layers must be positive, not {}", self.num_layers);
        let count = to_size(self.num_layers, "the number of layers")? * (1 + usize::from(self.bidirectional));
        for shape in states.iter().map(Tensor::shape) {
            ensure!(
                shape.len() == 3 && shape[0] == count,
                Shape,
                "a state must be [{count}, batch, features], not {shape}"
            );
        }
        let is_projected = states[0].size(2)? != states[states.len() - 1].size(2)?;
        let each = 2 + 2 * usize::from(self.has_biases) + usize::from(is_projected);
        ensure!(
            count.checked_mul(each) == Some(params.len()),
            Value,
            "{count} layers and directions take {each} parameters each, but there are {} in all",
            params.len()
        );
        let layer = |own: &'a [Tensor]| {
            let [b_ih, b_hh] = [2, 3].map(|at| own.get(at).filter(|_| self.has_biases));
            Layer { cell, w_ih: &own[0], w_hh: &own[1], b_ih, b_hh, w_hr: own.last().filter(|_| is_projected) }
        };
        Ok(params.chunks(each).map(layer).collect())
    }
}
