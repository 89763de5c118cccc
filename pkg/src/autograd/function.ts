// Ops whose derivative the user writes.

import * as core from "../../generated/core.js";
import { wrap } from "../call.js";
import { checkSyncFunction } from "../checks.js";
import { CressetError } from "../error.js";
import { requireWasm } from "../loader.js";
import { isTensor, type Tensor } from "../tensor.js";
import { asArray, callback, Template, tensorSlots } from "./callback.js";

/** What `forward` tells autograd, and leaves for `backward`. Other values can go in fields of your own. */
export interface FunctionContext {
  /** For each argument, whether its gradient is wanted. */
  readonly needsInputGrad: readonly boolean[];
  /** In `backward`, what {@link saveForBackward} was given. */
  readonly savedTensors: readonly (Tensor | null)[];
  /** Keeps tensors for `backward`. It is an error if they are written to meanwhile. */
  saveForBackward(...tensors: (Tensor | null)[]): void;
  /** Says that these inputs were written in place. They must be among the outputs. */
  markDirty(...inputs: Tensor[]): void;
  /** Says that these outputs have no gradient. */
  markNonDifferentiable(...outputs: Tensor[]): void;
}

interface Definition {
  name: string;
  forward(ctx: never, ...args: never[]): unknown;
  backward(ctx: never, ...gradients: never[]): unknown;
}

/**
 * An op with a derivative of your own. Extend it with two static methods, and call `apply`.
 *
 * - `forward(ctx, …args)` computes a tensor, or an array with tensors in it. No gradients are recorded meanwhile.
 * - `backward(ctx, …gradients)` turns a gradient for each output, zeros if it got none, into a gradient or `null` for
 *   each argument.
 */
// eslint-disable-next-line @typescript-eslint/no-extraneous-class -- PyTorch's is a class of static methods
export abstract class Function {
  /** Runs `forward`, and records it as one node of the graph. */
  static apply<Args extends unknown[], Result>(
    this: { forward(ctx: never, ...args: Args): Result },
    ...args: Args
  ): Result {
    return record(this as unknown as Definition, args) as Result;
  }
}

/** Runs `forward` by way of the wasm, which makes the node, and gives its result with the node's outputs in it. */
function record(definition: Definition, args: readonly unknown[]): unknown {
  const { name } = definition;
  requireWasm();
  // eslint-disable-next-line @typescript-eslint/unbound-method -- it is not called here
  checkSyncFunction(`${name}.forward`, definition.forward);
  const application = new Application(definition, args);
  let result: unknown;
  const forward = callback(`${name}.forward`, (_, needs) => {
    const outcome = application.forward(args, needs);
    result = outcome.result;
    // They cross as one list, in which a `null` ends each.
    return outcome.lists.flatMap((list) => [...list, null]);
  });
  const slots = core.applyFunction(
    name,
    forward,
    backwardOf(application),
    tensorSlots(name, "args", args.filter(isTensor)),
  );
  const outputs = new Template(asArray(result)).fill(Array.from(slots, wrap));
  return Array.isArray(result) ? outputs : outputs[0];
}

/** The node keeps this closure, so it is made where it can capture no tensor. */
function backwardOf(application: Application) {
  return callback(`${application.name}.backward`, (tensors, needs) => application.backward(tensors, needs));
}

/** One call of a custom function. Between its two halves it holds no tensor: the node does. */
class Application {
  readonly name: string;
  readonly #definition: Definition;
  readonly #arguments: Template;
  readonly #context: Record<string, unknown> = {};
  #outputs = new Template([]);
  #saved = new Template([]);
  #tensorFields: string[] = [];

  constructor(definition: Definition, args: readonly unknown[]) {
    this.name = definition.name;
    this.#definition = definition;
    this.#arguments = new Template(args);
  }

  /** Gives the lists that `Custom::forward` in `src/wasm/callback.rs` expects. */
  forward(args: readonly unknown[], needs: Uint8Array | undefined): { result: unknown; lists: unknown[][] } {
    let saved: (Tensor | null)[] = [];
    const [dirty, constant]: [Tensor[], Tensor[]] = [[], []];
    const interfaceFields: FunctionContext = {
      needsInputGrad: this.#needs(needs),
      savedTensors: [],
      saveForBackward: (...tensors) => void (saved = tensors),
      markDirty: (...inputs) => void dirty.push(...inputs),
      markNonDifferentiable: (...outputs) => void constant.push(...outputs),
    };
    const context = Object.assign(this.#context, interfaceFields);
    const result = this.#definition.forward(context as never, ...(args as never[]));

    [this.#outputs, this.#saved] = [new Template(asArray(result)), new Template(saved)];
    this.#tensorFields = Object.keys(context).filter((key) => isTensor(context[key]));
    const fields = this.#tensorFields.map((key) => context[key]);
    this.#forget([...Object.keys(interfaceFields), ...this.#tensorFields]);
    return { result, lists: [asArray(result).filter(isTensor), saved.filter((item) => item), dirty, constant, fields] };
  }

  /** `tensors` are the outputs' gradients, then those saved, then those of the context's fields. */
  backward(tensors: Tensor[], needs: Uint8Array | undefined): unknown[] {
    // eslint-disable-next-line @typescript-eslint/unbound-method -- it is not called here
    checkSyncFunction(`${this.name}.backward`, this.#definition.backward);
    const gradients = this.#outputs.fill(tensors, null) as never[];
    Object.assign(this.#context, { needsInputGrad: this.#needs(needs), savedTensors: this.#saved.fill(tensors) });
    for (const key of this.#tensorFields) this.#context[key] = tensors.shift();
    try {
      const results = asArray(this.#definition.backward(this.#context as never, ...gradients));
      const { length } = this.#arguments;
      if (results.length >= length && !results.slice(length).some(isTensor)) return this.#arguments.pick(results);
      throw new CressetError(
        "autograd",
        `${this.name}.backward: ${results.length} gradients came for ${length} arguments`,
      );
    } finally {
      this.#forget(["savedTensors", ...this.#tensorFields]);
    }
  }

  #needs(flags: Uint8Array | undefined): boolean[] {
    return this.#arguments.fill(Array.from(flags ?? []), false).map(Boolean);
  }

  #forget(keys: readonly string[]): void {
    for (const key of keys) this.#context[key] = undefined;
  }
}
