// Modules that hold other modules or parameters. Their items are ordinary fields, so `list[0]` and `dict.head` work.

import { CressetError, isPlainObject, wrongArgument } from "../../error.js";
import { checked, collection } from "../../signature.js";
import { isTensor, type Tensor } from "../../tensor.js";
import { Module } from "../module.js";
import { Parameter } from "../parameter.js";

/** Items by name, as a plain object or as pairs. */
export type Entries<Item> = Readonly<Record<string, Item>> | Iterable<readonly [string, Item]>;

function putModule(container: Module, name: string, module: unknown): void {
  if (!(module instanceof Module)) throw wrongArgument(container.constructor.name, `item ${name}`, "a module", module);
  container.addModule(name, module);
}

function putParameter(container: Module, name: string, tensor: unknown): void {
  if (!isTensor(tensor)) throw wrongArgument(container.constructor.name, `item ${name}`, "a tensor", tensor);
  container.registerParameter(name, tensor instanceof Parameter ? tensor : new Parameter(tensor));
}

/** The fields that hold what the container is for. Unlike `namedChildren`, this keeps an item that comes twice. */
function itemsOf<Item>(container: Module): [string, Item][] {
  const type = container instanceof ParameterList || container instanceof ParameterDict ? Parameter : Module;
  return Object.entries(container).filter(([, value]) => value instanceof type) as [string, Item][];
}

function checkedItems<Item>(container: Module, items: Iterable<Item>): Iterable<Item> {
  return checked(container.constructor.name, "the items", collection<Item>("an array or another iterable"), items);
}

function entriesOf<Item>(container: Module, items: Entries<Item>): Iterable<readonly [string, Item]> {
  return isPlainObject(items)
    ? Object.entries(items as Record<string, Item>)
    : checkedItems(container, items as Iterable<[string, Item]>);
}

/** Items in order. */
export abstract class List<Item extends Given, Given> extends Module {
  [index: number]: Item;

  /** Checks an item, and puts it in the field `name`. */
  protected abstract put(name: string, item: Given): void;

  /** The number of items. */
  get length(): number {
    return itemsOf(this).length;
  }

  /** The item at `index`, which may be counted from the end. */
  at(index: number): Item {
    const item = Number.isInteger(index) ? [...this].at(index) : undefined;
    if (item !== undefined) return item;
    throw new CressetError(
      "index",
      `${this.constructor.name}: index ${index} is out of range for ${this.length} items`,
    );
  }

  /** Adds an item at the end. */
  append(item: Given): this {
    return this.extend([item]);
  }

  /** Adds items at the end. */
  extend(items: Iterable<Given>): this {
    let next = this.length;
    for (const item of [...checkedItems(this, items)]) this.put(String(next++), item);
    return this;
  }

  /** Adds an item before the one at `index`, and numbers them all anew. */
  insert(index: number, item: Given): this {
    const items = [...this.append(item)];
    return this.replaceItems(items.slice(0, -1).toSpliced(index, 0, ...items.slice(-1)));
  }

  /** Removes and returns the item at `index`, and numbers the rest anew. */
  pop(index = -1): Item {
    const item = this.at(index);
    this.replaceItems([...this].toSpliced(index, 1));
    return item;
  }

  /** The items. */
  [Symbol.iterator](): IterableIterator<Item> {
    return itemsOf<Item>(this)
      .map(([, item]) => item)
      .values();
  }

  private replaceItems(items: readonly Item[]): this {
    for (const [name] of itemsOf(this)) Reflect.deleteProperty(this, name);
    return this.extend(items);
  }
}

/** Modules in order, registered under their positions. */
export class ModuleList<Item extends Module = Module> extends List<Item, Item> {
  constructor(modules: Iterable<Item> = []) {
    super();
    this.extend(modules);
  }

  protected put(name: string, module: Item): void {
    putModule(this, name, module);
  }

  /** Python's `list[start:end]`, which shares the modules. */
  slice(start?: number, end?: number): ModuleList<Item> {
    return new ModuleList([...this].slice(start, end));
  }
}

/** Parameters in order, registered under their positions. A plain tensor becomes a parameter. */
export class ParameterList extends List<Parameter, Tensor> {
  constructor(values: Iterable<Tensor> = []) {
    super();
    this.extend(values);
  }

  protected put(name: string, tensor: Tensor): void {
    putParameter(this, name, tensor);
  }
}

/** Modules that each take the output of the one before. Given as one plain object or `Map`, they keep its names. */
export class Sequential<Input = Tensor, Output = Tensor> extends List<Module, Module> {
  constructor(...modules: Module[] | [Readonly<Record<string, Module>> | ReadonlyMap<string, Module>]) {
    super();
    const [first] = modules;
    const areNamed = modules.length === 1 && (isPlainObject(first) || first instanceof Map);
    if (areNamed) for (const [name, module] of entriesOf(this, first as Entries<Module>)) this.put(name, module);
    else this.extend(modules as Module[]);
  }

  /** JavaScript lists numbered fields first, so after a named module the next cannot have a bare number. */
  protected put(name: string, module: Module): void {
    if (/^\d+$/.test(name) && name !== "0" && !Object.hasOwn(this, Number(name) - 1)) {
      throw new CressetError("value", `Sequential: module ${name} would run out of order; use addModule with a name`);
    }
    putModule(this, name, module);
  }

  /** Passes `input` through each module in turn. */
  override forward(input: Input): Output {
    let value: unknown = input;
    for (const module of this) value = module.forward(value as never);
    return value as Output;
  }

  /** Python's `sequential[start:end]`, which shares the modules, and numbers them from 0. */
  slice(start?: number, end?: number): Sequential {
    return new Sequential(...[...this].slice(start, end));
  }
}

/** Items by name. */
export abstract class Dict<Item extends Given, Given> extends Module {
  /** Adds or replaces an item. */
  abstract set(key: string, item: Given): this;

  /** The number of items. */
  get length(): number {
    return itemsOf(this).length;
  }

  /** Whether there is an item named `key`. */
  has(key: string): boolean {
    return this.keys().includes(key);
  }

  /** The item named `key`, which must be there. */
  get(key: string): Item {
    if (this.has(key)) return Reflect.get(this, key) as Item;
    throw new CressetError("index", `${this.constructor.name}: there is no ${key} among ${this.keys().join(", ")}`);
  }

  /** Removes and returns the item named `key`. */
  pop(key: string): Item {
    const item = this.get(key);
    Reflect.deleteProperty(this, key);
    return item;
  }

  /** Adds or replaces items. */
  update(items: Entries<Given>): this {
    for (const [key, item] of entriesOf(this, items)) this.set(key, item);
    return this;
  }

  /** The names. */
  keys(): string[] {
    return this.items().map(([key]) => key);
  }

  /** The items. */
  values(): Item[] {
    return this.items().map(([, item]) => item);
  }

  /** The items, each with its name. */
  items(): [string, Item][] {
    return itemsOf(this);
  }
}

/** Modules registered under names of your choice. */
export class ModuleDict<Item extends Module = Module> extends Dict<Item, Item> {
  constructor(modules: Entries<Item> = {}) {
    super();
    this.update(modules);
  }

  set(key: string, module: Item): this {
    putModule(this, key, module);
    return this;
  }
}

/** Parameters registered under names of your choice. A plain tensor becomes a parameter. */
export class ParameterDict extends Dict<Parameter, Tensor> {
  constructor(parameters: Entries<Tensor> = {}) {
    super();
    this.update(parameters);
  }

  set(key: string, tensor: Tensor): this {
    putParameter(this, key, tensor);
    return this;
  }
}
