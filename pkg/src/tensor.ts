// The tensor: what can be asked of it, its place in autograd, indexing and reads. Its ops are generated from the table.

import * as core from "../generated/core.js";
import * as indexing from "../generated/indexing.js";
import { TensorOps } from "../generated/methods.js";
import { callback } from "./autograd/callback.js";
import { backwardFrom, type BackwardOptions } from "./autograd/engine.js";
import { type Node, nodeIn } from "./autograd/node.js";
import { callAsync, callInPlace, callNow, wrap, wrapOptional } from "./call.js";
import { checkBoolean, checkSyncFunction } from "./checks.js";
import { tensor, type TensorData } from "./create.js";
import { CressetError, wrongArgument } from "./error.js";
import { Handle, liveSlot } from "./handle.js";
import { type Index, Subscript } from "./indexing.js";
import { relievePressure } from "./memory.js";
import * as reads from "./reads.js";
import { lendGradient, retireGradient } from "./scope.js";
import { type Device, type DType, dtypeFromNumber, type Int } from "./types.js";

/** What registering a hook gives. */
export interface RemovableHandle {
  /** Stops the hook from being called. */
  remove(): void;
}

const INSPECT = /* @__PURE__ */ Symbol.for("nodejs.util.inspect.custom");

/** A strided, typed window on a storage that views share. `torch.tensor` and the other factories make one. */
export class Tensor extends TensorOps {
  /** The handle that `grad` last gave, so that it gives the same one until the gradient is replaced. */
  #grad: Tensor | null = null;

  /** The size of each dimension. */
  get shape(): number[] {
    return measureAll(liveSlot("shape", this), core.size);
  }

  /** The type of the elements. */
  get dtype(): DType {
    return dtypeFromNumber(core.dtype(liveSlot("dtype", this)));
  }

  /** Where the elements live. */
  get device(): Device {
    return core.isOnCpu(liveSlot("device", this)) ? "cpu" : "gpu";
  }

  /** The number of dimensions. */
  get ndim(): number {
    return this.dim();
  }

  /** How many in-place writes this tensor and its aliases have had: PyTorch's `_version`. */
  get version(): number {
    return core.version(liveSlot("version", this));
  }

  /** The number of dimensions. */
  dim(): number {
    return core.dim(liveSlot("dim", this));
  }

  /** The shape, or the size of one dimension. */
  size(): number[];
  size(dim: Int): number;
  size(dim?: Int): number[] | number {
    return oneOrAll("size", this, core.size, dim);
  }

  /** The step in the storage, in elements, for each dimension or for one. */
  stride(): number[];
  stride(dim: Int): number;
  stride(dim?: Int): number[] | number {
    return oneOrAll("stride", this, core.stride, dim);
  }

  /** Where the first element lies in the storage, in elements. */
  storageOffset(): number {
    return core.storageOffset(liveSlot("storageOffset", this));
  }

  /** The number of elements. */
  numel(): number {
    return core.numel(liveSlot("numel", this));
  }

  /** The bytes that one element takes. */
  elementSize(): number {
    return core.elementSize(liveSlot("elementSize", this));
  }

  /** Whether the elements lie in row-major order without gaps. */
  isContiguous(): boolean {
    return core.isContiguous(liveSlot("isContiguous", this));
  }

  /** Whether the dtype is a floating-point type. */
  isFloatingPoint(): boolean {
    return this.dtype.includes("float");
  }

  /** Whether gradients are recorded for it. Only a leaf's can be set. */
  get requiresGrad(): boolean {
    return core.requiresGrad(liveSlot("requiresGrad", this));
  }

  set requiresGrad(flag: boolean) {
    core.setRequiresGrad(liveSlot("requiresGrad", this), checkBoolean("requiresGrad", "its value", flag));
  }

  /** Sets {@link requiresGrad}. */
  requiresGrad_(requiresGrad = true): this {
    this.requiresGrad = requiresGrad;
    return this;
  }

  /** Makes it a leaf that requires no gradient. */
  detach_(): this {
    core.detachInPlace(liveSlot("detach_", this));
    return this;
  }

  /** Whether it was not made by a recorded op. */
  get isLeaf(): boolean {
    return core.isLeaf(liveSlot("isLeaf", this));
  }

  /** The node of the graph that made it, or `null` for a leaf. */
  get gradFn(): Node | null {
    return nodeIn(core.gradFn(liveSlot("gradFn", this)));
  }

  /** The tensor that it is a view of, or `null`: PyTorch's `_base`. */
  get base(): Tensor | null {
    return wrapOptional(core.base(liveSlot("base", this)));
  }

  /** The gradient that `backward` has accumulated, or `null`. */
  get grad(): Tensor | null {
    const known = this.#grad === null ? 0 : Handle.slotOf(this.#grad);
    const slot = core.grad(liveSlot("grad", this), known);
    const isNew = slot === 0 || slot !== known;
    if (isNew) this.#rememberGrad(wrapOptional(slot));
    if (this.#grad) lendGradient(this.#grad, isNew);
    return this.#grad;
  }

  set grad(gradient: Tensor | null) {
    core.setGrad(liveSlot("grad", this), gradient === null ? 0 : tensorSlot("grad", "its value", gradient));
    if (gradient !== this.#grad) this.#rememberGrad(gradient);
  }

  #rememberGrad(gradient: Tensor | null): void {
    if (this.#grad) retireGradient(this.#grad);
    this.#grad = gradient;
  }

  /** The same elements, hidden from autograd: even writes to them go unnoticed. Setting it swaps the elements. */
  get data(): Tensor {
    return wrap(core.data(liveSlot("data", this)));
  }

  set data(source: Tensor) {
    core.setData(liveSlot("data", this), tensorSlot("data", "its value", source));
  }

  /** Adds this tensor's gradient to the `grad` of each leaf. `gradient` is needed unless it has one element. */
  backward(options?: BackwardOptions & { gradient?: Tensor | null }): void;
  backward(gradient: Tensor | null, options?: BackwardOptions): void;
  backward(gradient: Tensor | null, retainGraph: boolean | null, createGraph?: boolean): void;
  backward(...args: unknown[]): void {
    backwardFrom(this, args);
  }

  /** Has `backward` fill in {@link grad}, though this is not a leaf. */
  retainGrad(): void {
    core.retainGrad(liveSlot("retainGrad", this));
  }

  /** Whether {@link retainGrad} has taken effect. */
  get retainsGrad(): boolean {
    return core.retainsGrad(liveSlot("retainsGrad", this));
  }

  /** Calls `hook` with each gradient that is computed for this tensor. A tensor that it returns takes its place. */
  registerHook(hook: (grad: Tensor) => unknown): RemovableHandle {
    checkSyncFunction("registerHook", hook);
    const slot = liveSlot("registerHook", this);
    return new core.Hook(
      slot,
      callback("hook", ([grad]) => [hook(grad as Tensor)].filter(isTensor)),
    );
  }

  /** Python's `x[…]`: `x.get(0, "1:3", null, "...", rows)`. Without tensors or arrays in it, the result is a view. */
  get(...indices: Index[]): Tensor {
    return Subscript.lend(
      "get",
      indices,
      (subscript) => callNow("getAsync", indexing.GET, [subscript], this) as Tensor,
    );
  }

  /** {@link get}, which can also wait for a mask that is on the GPU. */
  async getAsync(...indices: Index[]): Promise<Tensor> {
    return (await Subscript.lend("getAsync", indices, (subscript) =>
      callAsync(indexing.GET, [subscript], this),
    )) as Tensor;
  }

  /** Python's `x[…] = value`: `x.set([0, "::2"], value)`. */
  set(indices: Index | readonly Index[], value: Tensor | TensorData): this {
    const isData = Array.isArray(value) || ArrayBuffer.isView(value);
    const made = isData ? tensor(value, { dtype: this.dtype, device: this.device }) : undefined;
    try {
      const parts = Array.isArray(indices) ? indices : [indices];
      Subscript.lend("set", parts, (subscript) => callInPlace(indexing.SET, [subscript, made ?? value], this));
      return this;
    } finally {
      made?.dispose();
    }
  }

  /** The views along the first dimension. */
  [Symbol.iterator](): Iterator<Tensor> {
    return this.unbind(0).values();
  }

  /** The value of a tensor with one element: a boolean for `bool`, and otherwise a number. */
  item<Value extends reads.Item = number>(): Promise<Value> {
    return reads.read("item", this, reads.asItem) as Promise<Value>;
  }

  /** {@link item}, for a CPU tensor. */
  // eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- the caller knows the dtype
  itemSync<Value extends reads.Item = number>(): Value {
    return reads.readSync("itemSync", this, reads.asItem) as Value;
  }

  /** The elements, in nested arrays. */
  tolist(): Promise<reads.Nested> {
    return reads.read("tolist", this, reads.asNested);
  }

  /** {@link tolist}, for a CPU tensor. */
  tolistSync(): reads.Nested {
    return reads.readSync("tolistSync", this, reads.asNested);
  }

  /** A row-major copy of the elements. */
  toTypedArray(): Promise<reads.TypedArray> {
    return reads.read("toTypedArray", this, reads.asTypedArray);
  }

  /** {@link toTypedArray}, for a CPU tensor. */
  toTypedArraySync(): reads.TypedArray {
    return reads.readSync("toTypedArraySync", this, reads.asTypedArray);
  }

  /** The same values on the CPU, detached. A tensor that is already there is not copied. */
  async cpu(): Promise<Tensor> {
    const arrived = wrap((await core.toCpu(liveSlot("cpu", this))) as number);
    await relievePressure();
    return arrived;
  }

  /** {@link cpu}, for a CPU tensor. */
  cpuSync(): Tensor {
    reads.requireCpu("cpuSync", this);
    return this.detach();
  }

  /** A CPU tensor as PyTorch prints it, and a GPU tensor's shape, dtype and device. */
  override toString(): string {
    return Handle.slotOf(this) === 0 ? "tensor(<disposed>)" : core.display(liveSlot("toString", this));
  }

  /** @internal Otherwise `x * 2` would be `NaN`, and `x > 0` false, without a word. */
  [Symbol.toPrimitive](hint: string): string {
    if (hint !== "number") return this.toString();
    throw new CressetError("value", "a tensor is not a number: use a method such as mul or gt, or await its item()");
  }

  /** @internal */
  [INSPECT](): string {
    return this.toString();
  }
}

/** Whether `value` is a tensor. */
export function isTensor(value: unknown): value is Tensor {
  return value instanceof Tensor;
}

/** The number of elements. */
export function numel(input: Tensor): number {
  return core.numel(tensorSlot("numel", "input", input));
}

/** Whether the dtype is a floating-point type. */
export function isFloatingPoint(input: Tensor): boolean {
  tensorSlot("isFloatingPoint", "input", input);
  return input.isFloatingPoint();
}

/** The slot of the argument `name` of `op`, which must be a live tensor. */
export function tensorSlot(op: string, name: string, value: unknown): number {
  if (!isTensor(value)) throw wrongArgument(op, name, "a tensor", value);
  return liveSlot(op, value);
}

type Measure = (slot: number, dim: number) => number;

function measureAll(slot: number, measure: Measure): number[] {
  const measures = [];
  for (let dim = 0, rank = core.dim(slot); dim < rank; dim++) measures.push(measure(slot, dim));
  return measures;
}

function oneOrAll(op: string, input: Tensor, measure: Measure, dim: Int | undefined): number[] | number {
  const slot = liveSlot(op, input);
  if (dim === undefined) return measureAll(slot, measure);
  if (typeof dim !== "bigint" && !Number.isInteger(dim)) throw wrongArgument(op, "dim", "an integer", dim);
  const rank = core.dim(slot);
  if (dim >= -rank && dim < rank) return measure(slot, (Number(dim) + rank) % rank);
  throw new CressetError("index", `${op}: dimension ${dim} is out of range for a ${rank}-d tensor`);
}
