// The base of all modules. A field is registered by what it holds when someone asks, so class fields need no proxy.

import { noGrad } from "../autograd/modes.js";
import { checkBoolean } from "../checks.js";
import { CressetError, wrongArgument } from "../error.js";
import { keep } from "../scope.js";
import { bind, flag, kind } from "../signature.js";
import { snakeCase } from "../spelling.js";
import { isTensor, type RemovableHandle, type Tensor, tensorSlot } from "../tensor.js";
import type { Device, DType } from "../types.js";
import { type HookOptions, Hooks } from "./hooks.js";
import { destination, type Movable, replaceAll } from "./moving.js";
import { intoParameter, Parameter, takeElements, zeroGradients } from "./parameter.js";
import { type IncompatibleKeys, loadState, type StateDict } from "./state.js";

/** What the named iterators take. */
export interface NamingOptions {
  /** What every name starts with, before a dot. */
  prefix?: string;
  /** Whether to look in submodules too, as by default. */
  recurse?: boolean;
  /** Whether something that is shared comes once only, as by default. */
  removeDuplicate?: boolean;
}

const PREFIX = ["prefix", kind<string>("a string", (value) => typeof value === "string"), ""] as const;
const RECURSE = ["recurse", flag, true] as const;
const REMOVE_DUPLICATE = ["removeDuplicate", flag, true] as const;
const NAMING = [PREFIX, RECURSE, REMOVE_DUPLICATE] as const;

const LOADING = [
  ["strict", flag, true],
  ["assign", flag, false],
] as const;

type Named<Value> = [name: string, value: Value];

/**
 * A layer or a whole model. Extend it and define `forward`. Each field that holds a {@link Parameter} or a module is
 * registered under its own name; arrays, plain objects and `#private` fields are not looked into.
 */
export class Module {
  /** Whether dropout drops and batch norm learns its statistics. {@link train} sets it for all submodules. */
  training = true;

  /** For each buffer's field, whether it is saved. */
  readonly #buffers = new Map<string, boolean>();
  /** The fields of a built-in module, whose keys are PyTorch's spelling of them. */
  #builtInFields = new Set<string>();
  #hooks: Hooks | undefined;
  /** Whether a method of this module is under way in one of its children. */
  #isDescending = false;

  /** Computes the module's output, with its hooks around it. */
  forward(...args: never[]): unknown;
  forward(): unknown {
    throw new CressetError("value", `${this.constructor.name} does not define forward`);
  }

  /** Makes `tensor` the field `name`, as state that is moved and, if `persistent`, saved, but is not trained. */
  registerBuffer(name: string, tensor: Tensor | null, persistent?: boolean | { persistent?: boolean }): void;
  registerBuffer(name: string, tensor: Tensor | null, ...args: unknown[]): void {
    const { persistent } = bind("registerBuffer", [["persistent", flag, true]] as const, args);
    if (!this.#buffers.has(name)) this.#checkName("registerBuffer", name, () => false);
    const kept = (value: Tensor | null) => {
      if (value !== null) tensorSlot("registerBuffer", name, value);
      return value && keep(value);
    };
    let held = kept(tensor);
    const set = (value: Tensor | null) => (held = kept(value));
    Object.defineProperty(this, name, { get: () => held, set, enumerable: true, configurable: true });
    this.#buffers.set(name, persistent);
  }

  /** Assigns `parameter` to the field `name`. */
  registerParameter(name: string, parameter: Parameter | null): void {
    this.#register("registerParameter", name, parameter, Parameter);
  }

  /** Assigns `module` to the field `name`. */
  addModule(name: string, module: Module | null): void {
    this.#register("addModule", name, module, Module);
  }

  /** The parameters, each once. */
  parameters(recurse?: boolean | { recurse?: boolean }): Parameter[];
  parameters(...args: unknown[]): Parameter[] {
    return values(this.namedParameters(bind("parameters", [RECURSE], args)));
  }

  /** The parameters, each with its key. */
  namedParameters(options?: NamingOptions): Named<Parameter>[];
  namedParameters(prefix: string, recurse?: boolean): Named<Parameter>[];
  namedParameters(...args: unknown[]): Named<Parameter>[] {
    return this.#gather(bind("namedParameters", NAMING, args), (module) => module.#fieldsOf(Parameter));
  }

  /** The buffers, each once. */
  buffers(recurse?: boolean | { recurse?: boolean }): Tensor[];
  buffers(...args: unknown[]): Tensor[] {
    return values(this.namedBuffers(bind("buffers", [RECURSE], args)));
  }

  /** The buffers, each with its key. */
  namedBuffers(options?: NamingOptions): Named<Tensor>[];
  namedBuffers(prefix: string, recurse?: boolean): Named<Tensor>[];
  namedBuffers(...args: unknown[]): Named<Tensor>[] {
    return this.#gather(bind("namedBuffers", NAMING, args), (module) => module.#ownBuffers());
  }

  /** The modules in this one's fields. */
  children(): Module[] {
    return values(this.namedChildren());
  }

  /** The modules in this one's fields, each with its key. */
  namedChildren(): Named<Module>[] {
    return this.#gather({ prefix: "", recurse: false, removeDuplicate: true }, (module) => module.#fieldsOf(Module));
  }

  /** This module and all below it, each once. */
  modules(): Module[] {
    return values(this.namedModules());
  }

  /** This module and all below it, each with its path. */
  namedModules(options?: Omit<NamingOptions, "recurse">): Named<Module>[];
  namedModules(...args: unknown[]): Named<Module>[] {
    const { prefix, removeDuplicate } = bind("namedModules", [PREFIX, REMOVE_DUPLICATE], args);
    const found = this.#walk(prefix, []);
    return removeDuplicate ? distinct(found) : found;
  }

  /** The module at a path such as `"encoder.layers.0"`. */
  getSubmodule(path: string): Module {
    const found = this.#walk("", []).find(([name]) => name === path);
    if (!found) throw new CressetError("value", `getSubmodule: ${this.constructor.name} has no submodule ${path}`);
    return found[1];
  }

  /** Calls `fn` with every submodule, children first, and then with this one. */
  apply(fn: (module: Module) => unknown): this {
    if (typeof fn !== "function") throw wrongArgument("apply", "fn", "a function", fn);
    this.#descend(this.children(), (child) => child.apply(fn));
    fn(this);
    return this;
  }

  /** Sets {@link training} here and in all submodules. */
  train(mode?: boolean | { mode?: boolean }): this;
  train(...args: unknown[]): this {
    this.training = bind("train", [["mode", flag, true]] as const, args).mode;
    this.#descend(this.children(), (child) => child.train(this.training));
    return this;
  }

  /** `train(false)`. */
  eval(): this {
    return this.train(false);
  }

  /** Freezes or thaws every parameter. */
  requiresGrad_(requiresGrad = true): this {
    checkBoolean("requiresGrad_", "requiresGrad", requiresGrad);
    for (const parameter of this.parameters()) parameter.requiresGrad = requiresGrad;
    return this;
  }

  /** Frees every parameter's gradient, or with `setToNone: false` fills it with zeros. */
  zeroGrad(setToNone?: boolean | { setToNone?: boolean }): void;
  zeroGrad(...args: unknown[]): void {
    zeroGradients(this.parameters(), args);
  }

  /**
   * Moves parameters, gradients and buffers to a device, and converts the floating-point ones to a dtype. Parameters
   * change in place, so an optimiser made earlier still works. The way back from the GPU is {@link cpu}.
   */
  to(target: Device | DType | Tensor | { device?: Device | null; dtype?: DType | null }): this;
  to(device: Device, dtype: DType | null | { dtype?: DType | null; nonBlocking?: boolean }): this;
  to(...args: unknown[]): this {
    const { device, dtype } = destination(args);
    const convert = (from: Tensor) => from.to(device ?? from.device, from.isFloatingPoint() ? dtype : null);
    const movables = this.#movables();
    const moved = noGrad(() => movables.map(([tensor]) => convert(tensor)));
    replaceAll(movables, moved);
    return this;
  }

  /** Brings parameters, gradients and buffers back to the CPU, in place like {@link to}. */
  async cpu(): Promise<this> {
    const movables = this.#movables();
    replaceAll(movables, await Promise.all(movables.map(([tensor]) => tensor.cpu())));
    return this;
  }

  /** `to("float16")`. */
  half(): this {
    return this.to("float16");
  }

  /** `to("bfloat16")`. */
  bfloat16(): this {
    return this.to("bfloat16");
  }

  /** `to("float32")`. */
  float(): this {
    return this.to("float32");
  }

  /** `to("float64")`. */
  double(): this {
    return this.to("float64");
  }

  /** Parameters and saved buffers by PyTorch's keys. The tensors are detached, and share the module's memory. */
  stateDict(): StateDict {
    return Object.fromEntries(this.#state().map(([key, tensor]) => [key, tensor.detach()]));
  }

  /**
   * Copies in what {@link stateDict} or `torch.load` gave, or with `assign` takes over its memory, dtypes and devices.
   * Unless `strict` is false, the keys must match exactly. If it fails, nothing has changed.
   */
  loadStateDict(stateDict: object, strict?: boolean | { strict?: boolean; assign?: boolean }): IncompatibleKeys;
  loadStateDict(stateDict: object, ...args: unknown[]): IncompatibleKeys {
    return loadState(new Map(this.#state()), stateDict, bind("loadStateDict", LOADING, args));
  }

  /** Calls `hook` before each `forward`. It may return new arguments: an array of them, or a single one. */
  registerForwardPreHook<Self extends Module>(
    this: Self,
    hook: (module: Self, args: Parameters<Self["forward"]>) => unknown,
    options: HookOptions = {},
  ): RemovableHandle {
    return (this.#hooks ??= new Hooks(this)).add("registerForwardPreHook", "before", hook, options);
  }

  /** Calls `hook` after each `forward`. What it returns, unless `undefined` or `null`, replaces the output. */
  registerForwardHook<Self extends Module>(
    this: Self,
    hook: (module: Self, args: Parameters<Self["forward"]>, output: ReturnType<Self["forward"]>) => unknown,
    options: HookOptions = {},
  ): RemovableHandle {
    return (this.#hooks ??= new Hooks(this)).add("registerForwardHook", "after", hook, options);
  }

  /** What {@link toString} shows of this module besides its children. */
  extraRepr(): string {
    return "";
  }

  /** The tree of modules, laid out as PyTorch prints it. */
  toString(): string {
    const children = this.#fieldsOf(Module).flatMap(([field, child]) =>
      this.#descend([child], () => `(${this.#keyOf(field)}): ${child.toString()}`),
    );
    const lines = [this.extraRepr(), ...children].filter((line) => line !== "").join("\n");
    return `${this.constructor.name}(${children.length === 0 ? lines : `\n${lines.replace(/^/gm, "  ")}\n`})`;
  }

  /** @internal Ends a built-in constructor: the fields so far get PyTorch's keys, and a subclass's stay verbatim. */
  protected usePyTorchKeys(): void {
    this.#builtInFields = new Set(Object.keys(this));
  }

  /** @internal Python's `copy.deepcopy`, without hooks, and without the `#private` fields of a subclass. */
  deepCopy(copies = new Map<unknown, unknown>()): this {
    const copy = Reflect.construct(Module, [], this.constructor) as this;
    copies.set(this, copy);
    const copied = (value: unknown) => {
      if (!copies.has(value)) copies.set(value, value instanceof Module ? value.deepCopy(copies) : cloned(value));
      return copies.get(value);
    };
    for (const [field, value] of Object.entries(this)) {
      const persistent = this.#buffers.get(field);
      if (persistent !== undefined) copy.registerBuffer(field, copied(value) as Tensor | null, persistent);
      else if (field !== "forward" || !this.#hooks) Reflect.set(copy, field, copied(value));
    }
    copy.#builtInFields = this.#builtInFields;
    return copy;
  }

  #keyOf(field: string): string {
    return this.#builtInFields.has(field) ? snakeCase(field) : field;
  }

  #fieldsOf<Value>(type: abstract new (...args: never[]) => Value): Named<Value>[] {
    const isWanted = (entry: Named<unknown>): entry is Named<Value> => entry[1] instanceof type;
    return Object.entries(this).filter((entry) => isWanted(entry) && !this.#buffers.has(entry[0])) as Named<Value>[];
  }

  #ownBuffers(): Named<Tensor>[] {
    const fields = [...this.#buffers.keys()].map((field): Named<unknown> => [field, Reflect.get(this, field)]);
    return fields.filter((entry): entry is Named<Tensor> => isTensor(entry[1]));
  }

  /** This module and all below it, with their paths. It skips a field that points back to one of `ancestors`. */
  #walk(path: string, ancestors: readonly Module[]): Named<Module>[] {
    if (ancestors.includes(this)) return [];
    const below = this.#fieldsOf(Module).flatMap(([field, child]) =>
      child.#walk(joined(path, this.#keyOf(field)), [...ancestors, this]),
    );
    return [[path, this], ...below];
  }

  /**
   * Visits `children`, but none that points back to an ancestor. The methods that call it may be overridden, so they
   * cannot hand their ancestors down as `#walk` does.
   */
  #descend<Result>(children: readonly Module[], visit: (child: Module) => Result): Result[] {
    const pointsBack = (child: Module) => child.#isDescending && child.modules().includes(this);
    const wasDescending = this.#isDescending;
    this.#isDescending = true;
    try {
      return children.filter((child) => !pointsBack(child)).map(visit);
    } finally {
      this.#isDescending = wasDescending;
    }
  }

  /** What `own` finds in each module, by its full key. */
  #gather<Value>(naming: Required<NamingOptions>, own: (module: Module) => Named<Value>[]): Named<Value>[] {
    const modules: Named<Module>[] = naming.recurse ? this.#walk(naming.prefix, []) : [[naming.prefix, this]];
    const found = modules.flatMap(([path, module]) =>
      own(module).map(([field, value]): Named<Value> => [joined(path, module.#keyOf(field)), value]),
    );
    return naming.removeDuplicate ? distinct(found) : found;
  }

  #state(): Named<Tensor>[] {
    return this.#gather({ prefix: "", recurse: true, removeDuplicate: false }, (module) => [
      ...module.#fieldsOf(Parameter),
      ...module.#ownBuffers().filter(([field]) => module.#buffers.get(field)),
    ]);
  }

  /** Buffers are replaced and not changed in place, as in PyTorch: they may be tensors that the caller still uses. */
  #movables(): Movable[] {
    const inPlace = this.parameters().flatMap((parameter) => [parameter, parameter.grad].filter(isTensor));
    const buffers = this.modules().flatMap((module) =>
      module.#ownBuffers().map(([field, buffer]): Movable => [buffer, (moved) => Reflect.set(module, field, moved)]),
    );
    return [...inPlace.map((tensor): Movable => [tensor, (moved) => takeElements(tensor, moved)]), ...buffers];
  }

  #register(op: string, name: string, value: unknown, type: typeof Module | typeof Parameter): void {
    if (value !== null && !(value instanceof type)) throw wrongArgument(op, name, `a ${type.name} or null`, value);
    this.#checkName(op, name, (held) => held instanceof type);
    Reflect.set(this, name, value);
  }

  /** A class field that is only declared holds `undefined`, and is free to take. */
  #checkName(op: string, name: unknown, isReplaceable: (held: unknown) => boolean): void {
    if (typeof name !== "string" || !/^[^.]+$/.test(name))
      throw wrongArgument(op, "name", "a string with no dot", name);
    const held: unknown = Reflect.get(this, name);
    if (held === undefined || held === null || isReplaceable(held)) return;
    throw new CressetError("value", `${op}: ${this.constructor.name} already has a field or method named ${name}`);
  }
}

function cloned(value: unknown): unknown {
  if (!isTensor(value)) return value;
  const copy = noGrad(() => value.clone());
  return value instanceof Parameter ? intoParameter(copy, value.requiresGrad) : keep(copy);
}

function joined(path: string, key: string): string {
  return path === "" ? key : `${path}.${key}`;
}

function values<Value>(named: readonly Named<Value>[]): Value[] {
  return named.map(([, value]) => value);
}

function distinct<Value>(named: readonly Named<Value>[]): Named<Value>[] {
  const seen = new Set<Value>();
  return named.filter(([, value]) => !seen.has(value) && seen.add(value));
}
