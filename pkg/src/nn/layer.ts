// What built-in modules are made from: a signature gives a constructor and fields, and a function gives `forward`.

import { empty } from "../../generated/torch.js";
import { bindArguments } from "../checks.js";
import { type Arguments, bind, type Bound, maybeTensor, nothing, type Signature, tensor } from "../signature.js";
import { isTensor, type Tensor } from "../tensor.js";
import type { Device, DType } from "../types.js";
import { Module } from "./module.js";
import { intoParameter, type Parameter } from "./parameter.js";

/** The arguments that do not become fields: `bias` names a parameter, and `to` would make the others stale. */
const NOT_FIELDS = ["bias", "device", "dtype", "sizeAverage", "reduce"] as const;

/** A built-in module, which remembers how it was made. */
export class Layer<Given> extends Module {
  /** The constructor's arguments, with their defaults. */
  protected readonly given: Given;
  private readonly signature: Signature;

  constructor(signature: Signature, args: readonly unknown[]) {
    super();
    const given: Record<string, unknown> = bind(new.target.name, signature, args);
    this.signature = signature;
    this.given = given as Given;
    for (const [name, kind] of signature) {
      if (kind === maybeTensor) this.registerBuffer(name, given[name] as Tensor | null);
      else if (!NOT_FIELDS.some((other) => other === name)) Reflect.set(this, name, given[name]);
    }
    this.usePyTorchKeys();
  }

  /** The arguments that are required, or differ from their defaults. */
  override extraRepr(): string {
    const shown = this.signature.flatMap(([name, , fallback]) => {
      const value: unknown = Reflect.get(name === "bias" ? (this.given as object) : this, name);
      const isPlain = value !== undefined && !isTensor(value) && typeof value !== "function";
      if (!isPlain || [value].flat().every((part) => part === fallback)) return [];
      // JSON has no infinities.
      return [`${name}=${typeof value === "number" ? value : JSON.stringify(value)}`];
    });
    return shown.join(", ");
  }

  /** Where the constructor was told to make tensors. */
  protected get place(): { device: Device | null; dtype: DType | null } {
    const { device = null, dtype = null } = this.given as { device?: Device | null; dtype?: DType | null };
    return { device, dtype };
  }

  /** A parameter in that {@link place}, not yet initialised. */
  protected newParameter(shape: readonly number[]): Parameter {
    return intoParameter(empty(shape, this.place), true);
  }
}

/** The fields that a signature gives a module. */
export type Fields<Of extends Signature> = Omit<Bound<Of>, (typeof NOT_FIELDS)[number]>;

/** A class whose constructor has a signature. */
export type LayerClass<Of extends Signature, Methods = unknown> = new (
  ...args: Arguments<Of>
) => Methods & Layer<Bound<Of>> & Fields<Of>;

/** A base class that takes the arguments of `signature`, by position or keyword, and keeps them as fields. */
/* @__NO_SIDE_EFFECTS__ */
export function layer<const Of extends Signature>(signature: Of): LayerClass<Of> {
  return class extends Layer<Bound<Of>> {
    constructor(...args: unknown[]) {
      super(signature, args);
    }
  } as unknown as LayerClass<Of>;
}

/** `forward` for tensors with these names. */
export interface Forward<Names extends readonly string[], Output = Tensor> {
  /** Computes the output. */
  forward(tensors: Record<Names[number], Tensor>): Output;
  /** Computes the output. */
  forward(...tensors: { [At in keyof Names]: Tensor }): Output;
}

/**
 * A base class whose `forward` calls `op` with the tensors `inputs`, and with the module's fields as keywords: those of
 * `signature`, and any `more`.
 */
/* @__NO_SIDE_EFFECTS__ */
export function thin<const Of extends Signature, const Names extends readonly string[] = ["input"]>(
  op: (...args: never[]) => unknown,
  signature: Of,
  inputs: Names | ["input"] = ["input"],
  more: readonly (keyof Module)[] = [],
): LayerClass<Of, Forward<Names>> {
  const fields = [...signature.filter(([, kind]) => kind !== nothing).map(([name]) => name), ...more];
  const call = op as (...args: unknown[]) => Tensor;
  return class extends layer<Signature>(signature) {
    override forward(...args: unknown[]): Tensor {
      const settings = fields.map((name) => [name, Reflect.get(this, name) ?? undefined]);
      return call(...positional(this, args, inputs), Object.fromEntries(settings));
    }
  } as unknown as LayerClass<Of, Forward<Names>>;
}

/** The arguments of a `forward` in order, whether they came by position or by keyword. */
export function positional(module: Module, args: readonly unknown[], names: readonly string[]): readonly unknown[] {
  if (args.length === names.length && isTensor(args.at(-1))) return args;
  const bound = bindArguments(`${module.constructor.name}.forward`, args, names);
  return names.map((name) => bound[name]);
}

/** What a `forward` with one input takes. */
export type Input = Tensor | { input: Tensor };

/** The tensor that the arguments of such a `forward` give. */
export function inputOf(module: Module, args: readonly unknown[]): Tensor {
  const [first] = args;
  if (args.length === 1 && isTensor(first)) return first;
  return bind(`${module.constructor.name}.forward`, ONE_INPUT, args).input;
}

const ONE_INPUT = [["input", tensor]] as const;
