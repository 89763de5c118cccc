// Recurrent networks, and their single steps.

import * as ops from "../../../generated/torch.js";
import { CressetError } from "../../error.js";
import {
  type Arguments,
  bind,
  count,
  flag,
  kind,
  listOf,
  maybeTensor,
  oneOf,
  orNull,
  PLACE,
  positive,
  probability,
  type Signature,
  tensor,
} from "../../signature.js";
import type { Tensor } from "../../tensor.js";
import { Layer } from "../layer.js";
import type { Parameter } from "../parameter.js";
import { initializeByFan } from "./linear.js";

/** An LSTM's hidden state and cell state. */
export type LSTMState = [h: Tensor, c: Tensor];

const SIZES = [
  ["inputSize", count],
  ["hiddenSize", positive],
] as const;
const BIAS = ["bias", flag, true] as const;
const NONLINEARITY = ["nonlinearity", oneOf("tanh", "relu"), "tanh"] as const;
const NUM_LAYERS = ["numLayers", positive, 1] as const;
const STACKED = [
  BIAS,
  ["batchFirst", flag, false],
  ["dropout", probability, 0],
  ["bidirectional", flag, false],
] as const;

const statePair = kind<Readonly<LSTMState>>("[h, c]", (value) => listOf(tensor).admits(value) && value.length === 2);
const WITH_STATE = [
  ["input", tensor],
  ["hx", maybeTensor, null],
] as const;
const WITH_STATES = [
  ["input", tensor],
  ["hx", orNull(statePair), null],
] as const;

/** What recurrent cells and networks share. */
export abstract class Recurrent extends Layer<{ bias: boolean }> {
  declare inputSize: number;
  declare hiddenSize: number;

  /** Draws the parameters anew. */
  resetParameters(): void {
    initializeByFan(this.hiddenSize, this.parameters(false));
  }

  /** Whether `input` has a batch dimension. It must have `rank` dimensions with one, and one fewer without. */
  protected isBatched(input: Tensor, rank: number): boolean {
    if (input.dim() === rank || input.dim() === rank - 1) return input.dim() === rank;
    const problem = `the input must have ${rank - 1} or ${rank} dimensions, but has shape [${input.shape.join(", ")}]`;
    throw new CressetError("shape", `${this.constructor.name}: ${problem}`);
  }
}

/** What `RNNCell`, `GRUCell` and `LSTMCell` share. */
export abstract class RNNCellBase extends Recurrent {
  weightIh: Parameter;
  weightHh: Parameter;
  biasIh: Parameter | null;
  biasHh: Parameter | null;

  protected constructor(gates: number, signature: Signature, args: readonly unknown[]) {
    super(signature, args);
    const rows = gates * this.hiddenSize;
    this.weightIh = this.newParameter([rows, this.inputSize]);
    this.weightHh = this.newParameter([rows, this.hiddenSize]);
    this.biasIh = this.given.bias ? this.newParameter([rows]) : null;
    this.biasHh = this.given.bias ? this.newParameter([rows]) : null;
    this.usePyTorchKeys();
    this.resetParameters();
  }

  /** Calls `step` with a batch, and with zeros for each state that is `null`. */
  protected advance<State extends Tensor[]>(
    input: Tensor,
    states: { [At in keyof State]: Tensor | null },
    step: (input: Tensor, states: State, ...weights: [Tensor, Tensor, Tensor | null, Tensor | null]) => State,
  ): State {
    const isBatched = this.isBatched(input, 2);
    const batched = (each: Tensor) => (isBatched ? each : each.unsqueeze(0));
    const batch = batched(input);
    const first = states.map((state) => (state ? batched(state) : batch.newZeros([batch.size(0), this.hiddenSize])));
    const next = step(batch, first as State, this.weightIh, this.weightHh, this.biasIh, this.biasHh);
    return next.map((state) => (isBatched ? state : state.squeeze(0))) as State;
  }

  /** The `forward` of a cell whose state is one tensor. */
  protected advanceOne(op: typeof ops.gruCell, args: readonly unknown[]): Tensor {
    const { input, hx } = bind(`${this.constructor.name}.forward`, WITH_STATE, args);
    return this.advance<[Tensor]>(input, [hx], (batch, [h], ...weights) => [op(batch, h, ...weights)])[0];
  }
}

const CELL = [...SIZES, BIAS, ...PLACE] as const;
const RNN_CELL = [...SIZES, BIAS, NONLINEARITY, ...PLACE] as const;

/** `RNNCell(inputSize, hiddenSize, bias = true, nonlinearity = "tanh")`: one step of an Elman network. */
export class RNNCell extends RNNCellBase {
  declare nonlinearity: "tanh" | "relu";

  constructor(...args: Arguments<typeof RNN_CELL>) {
    super(1, RNN_CELL, args);
  }

  /** The next hidden state. */
  override forward(...args: Arguments<typeof WITH_STATE>): Tensor {
    return this.advanceOne(this.nonlinearity === "tanh" ? ops.rnnTanhCell : ops.rnnReluCell, args);
  }
}

/** `GRUCell(inputSize, hiddenSize, bias = true)`: one step of a gated recurrent unit. */
export class GRUCell extends RNNCellBase {
  constructor(...args: Arguments<typeof CELL>) {
    super(3, CELL, args);
  }

  /** The next hidden state. */
  override forward(...args: Arguments<typeof WITH_STATE>): Tensor {
    return this.advanceOne(ops.gruCell, args);
  }
}

/** `LSTMCell(inputSize, hiddenSize, bias = true)`: one step of a long short-term memory. */
export class LSTMCell extends RNNCellBase {
  constructor(...args: Arguments<typeof CELL>) {
    super(4, CELL, args);
  }

  /** The next hidden state and cell state. */
  override forward(...args: Arguments<typeof WITH_STATES>): LSTMState {
    const { input, hx } = bind("LSTMCell.forward", WITH_STATES, args);
    return this.advance<LSTMState>(input, hx ? [...hx] : [null, null], ops.lstmCell);
  }
}

/** What the ops of whole networks take after the input and the state. */
type Network = [
  params: Tensor[],
  hasBiases: boolean,
  numLayers: number,
  dropout: number,
  train: boolean,
  bidirectional: boolean,
  batchFirst: boolean,
];

/** What `RNN`, `GRU` and `LSTM` share. Their parameters have names such as `weightIhL0` and `biasHhL1Reverse`. */
export abstract class RNNBase extends Recurrent {
  [name: `${"weight" | "bias"}${"Ih" | "Hh" | "Hr"}L${string}`]: Parameter;
  declare numLayers: number;
  declare batchFirst: boolean;
  /** The probability of dropout between layers. */
  declare dropout: number;
  declare bidirectional: boolean;
  declare projSize?: number;
  /** The parameters' fields, in the order in which the ops take them. */
  private readonly weightFields: string[];

  protected constructor(gates: number, signature: Signature, args: readonly unknown[]) {
    super(signature, args);
    const { inputSize, hiddenSize, numLayers, directions, projSize = 0, outputSize } = this;
    if (projSize >= hiddenSize) {
      throw new CressetError(
        "value",
        `${new.target.name}: projSize ${projSize} must be below hiddenSize ${hiddenSize}`,
      );
    }
    const rows = gates * hiddenSize;
    this.weightFields = [];
    for (let level = 0; level < numLayers; level++) {
      const shapes = Object.entries({
        weightIh: [rows, level === 0 ? inputSize : outputSize * directions.length],
        weightHh: [rows, outputSize],
        ...(this.given.bias && { biasIh: [rows], biasHh: [rows] }),
        ...(projSize > 0 && { weightHr: [projSize, hiddenSize] }),
      });
      for (const direction of directions) {
        for (const [name, shape] of shapes) {
          const field = `${name}L${level}${direction}`;
          this.registerParameter(field, this.newParameter(shape));
          this.weightFields.push(field);
        }
      }
    }
    this.usePyTorchKeys();
    this.resetParameters();
  }

  /** Does nothing: the parameters need no special layout. */
  flattenParameters(): void {
    // Ported code calls it.
  }

  private get directions(): string[] {
    return this.bidirectional ? ["", "Reverse"] : [""];
  }

  private get outputSize(): number {
    return this.projSize === undefined || this.projSize === 0 ? this.hiddenSize : this.projSize;
  }

  /** Calls `op` with a batch, and with zeros for each state that is `null`. Gives the output, then the last states. */
  protected run<State extends Tensor[]>(
    input: Tensor,
    states: { [At in keyof State]: Tensor | null },
    op: (input: Tensor, states: State, ...network: Network) => [Tensor, ...State],
  ): [Tensor, ...State] {
    const { numLayers, dropout, training, bidirectional, batchFirst } = this;
    const [isBatched, batchDim] = [this.isBatched(input, 3), batchFirst ? 0 : 1];
    const batch = isBatched ? input : input.unsqueeze(batchDim);
    const first = states.map((state, at) => {
      if (state) return isBatched ? state : state.unsqueeze(1);
      return batch.newZeros([
        numLayers * this.directions.length,
        batch.size(batchDim),
        at === 0 ? this.outputSize : this.hiddenSize,
      ]);
    });
    const params = this.weightFields.map((field) => Reflect.get(this, field) as Tensor);
    const results = op(
      batch,
      first as State,
      params,
      this.given.bias,
      numLayers,
      dropout,
      training,
      bidirectional,
      batchFirst,
    );
    return results.map((result, at) => (isBatched ? result : result.squeeze(at === 0 ? batchDim : 1))) as [
      Tensor,
      ...State,
    ];
  }

  /** The `forward` of a network whose state is one tensor. */
  protected runOne(op: typeof ops.gru, args: readonly unknown[]): [output: Tensor, hN: Tensor] {
    const { input, hx } = bind(`${this.constructor.name}.forward`, WITH_STATE, args);
    return this.run<[Tensor]>(input, [hx], (batch, [h], ...network) => op(batch, h, ...network));
  }
}

const ELMAN = [...SIZES, NUM_LAYERS, NONLINEARITY, ...STACKED, ...PLACE] as const;
const GATED = [...SIZES, NUM_LAYERS, ...STACKED, ...PLACE] as const;
const PROJECTED = [...SIZES, NUM_LAYERS, ...STACKED, ["projSize", count, 0], ...PLACE] as const;

/** `RNN(inputSize, hiddenSize, numLayers = 1, nonlinearity = "tanh", bias = true, batchFirst = false, …)`. */
export class RNN extends RNNBase {
  declare nonlinearity: "tanh" | "relu";

  constructor(...args: Arguments<typeof ELMAN>) {
    super(1, ELMAN, args);
  }

  /** The last layer's hidden state at every step, and every layer's at the last. */
  override forward(...args: Arguments<typeof WITH_STATE>): [output: Tensor, hN: Tensor] {
    return this.runOne(this.nonlinearity === "tanh" ? ops.rnnTanh : ops.rnnRelu, args);
  }
}

/** `GRU(inputSize, hiddenSize, numLayers = 1, bias = true, batchFirst = false, dropout = 0, bidirectional = false)`. */
export class GRU extends RNNBase {
  constructor(...args: Arguments<typeof GATED>) {
    super(3, GATED, args);
  }

  /** The last layer's hidden state at every step, and every layer's at the last. */
  override forward(...args: Arguments<typeof WITH_STATE>): [output: Tensor, hN: Tensor] {
    return this.runOne(ops.gru, args);
  }
}

/**
 * `LSTM(inputSize, hiddenSize, numLayers = 1, bias = true, batchFirst = false, dropout = 0, bidirectional = false,
 * projSize = 0)`.
 */
export class LSTM extends RNNBase {
  constructor(...args: Arguments<typeof PROJECTED>) {
    super(4, PROJECTED, args);
  }

  /** The last layer's hidden state at every step, and every layer's states at the last. */
  override forward(...args: Arguments<typeof WITH_STATES>): [output: Tensor, last: LSTMState] {
    const { input, hx } = bind("LSTM.forward", WITH_STATES, args);
    const [output, h, c] = this.run<LSTMState>(input, hx ? [...hx] : [null, null], ops.lstm);
    return [output, [h, c]];
  }
}
