// The base of all optimisers: groups of parameters, their state, and how both are saved.

import { CressetError, isPlainObject, wrongArgument } from "../error.js";
import { takeElements, zeroGradients } from "../nn/parameter.js";
import { keep } from "../scope.js";
import { checked, collection } from "../signature.js";
import { isTensor, type Tensor, tensorSlot } from "../tensor.js";
import { type OptimizerStateDict, restored, saved } from "./state.js";

/** Parameters with the hyperparameters that they share. A change to those counts from the next step. */
export type ParamGroup<Options> = Options & {
  params: Tensor[];
  /** A label of your choice. */
  name?: string;
  /** The learning rate that a schedule started from. */
  initialLr?: number;
};

/** A group as it is given. What it leaves out is as the optimiser was told. */
export type GroupOptions<Options> = Partial<Omit<ParamGroup<Options>, "params">> & {
  params: Tensor | Iterable<Tensor>;
};

/** What an optimiser optimises: tensors, tensors with their names, or groups. */
export type Params<Options> = Iterable<Tensor> | Iterable<readonly [string, Tensor]> | Iterable<GroupOptions<Options>>;

/** What an optimiser remembers about one parameter, by PyTorch's keys, such as `exp_avg`. */
export type ParamState = Record<string, Tensor | number>;

/** The base of all optimisers. For one of your own, define `step`, and `torch.keep` what it puts in {@link state}. */
export abstract class Optimizer<Options extends object = { lr: number }> {
  /** The hyperparameters of a group that does not give its own. */
  readonly defaults: Options;
  /** The groups, in the order in which they were added. */
  readonly paramGroups: ParamGroup<Options>[] = [];
  /** The state of each parameter that has some. */
  readonly state = new Map<Tensor, ParamState>();

  constructor(params: Params<Options>, defaults: Options) {
    this.defaults = defaults;
    const items = checkedItems(new.target.name, params);
    if (items.length === 0) throw new CressetError("value", `${new.target.name}: there are no parameters to optimise`);
    for (const group of items.every(isPlainObject) ? items : [{ params: items }]) {
      this.addParamGroup(group as GroupOptions<Options>);
    }
  }

  /** Updates every parameter that has a gradient. */
  abstract step(): unknown;

  /** Adds parameters, which must be leaves that no other group has. */
  addParamGroup(group: GroupOptions<Options>): void {
    const op = this.constructor.name;
    if (!isPlainObject(group)) throw wrongArgument(op, "a group", "a plain object with params", group);
    const items = isTensor(group.params) ? [group.params] : checkedItems(op, group.params);
    const params = items.map((item) => (Array.isArray(item) ? item[1] : item) as Tensor);
    const seen = new Set(this.parameters());
    for (const [at, param] of params.entries()) {
      tensorSlot(op, `parameter ${at}`, param);
      const which = `${op}: parameter ${at}, of shape [${param.shape.join(", ")}],`;
      if (seen.has(param)) throw new CressetError("value", `${which} is given twice`);
      if (!param.isLeaf && !param.retainsGrad) throw new CressetError("autograd", `${which} is not a leaf`);
      seen.add(param);
    }
    const complete = { ...this.defaults, ...withoutUndefined(group), params };
    this.checkGroup?.(complete);
    this.paramGroups.push(complete);
    params.forEach(keep);
  }

  /** Frees every parameter's gradient, or with `setToNone: false` fills it with zeros. */
  zeroGrad(setToNone?: boolean | { setToNone?: boolean }): void;
  zeroGrad(...args: unknown[]): void {
    zeroGradients(this.parameters(), args);
  }

  /** The groups and the state, laid out as PyTorch's are, for `torch.save`. Its tensors share the state's memory. */
  stateDict(): OptimizerStateDict {
    return saved(this.paramGroups, this.state);
  }

  /** Takes a copy of what {@link stateDict} gave, here or in Rust or PyTorch. If it fails, nothing has changed. */
  loadStateDict(stateDict: object): void {
    const { groups, state } = restored(this.paramGroups, stateDict);
    for (const group of groups) this.checkGroup?.(group);
    for (const [param, held] of state) this.checkState?.(param, held);
    for (const [at, group] of groups.entries()) Object.assign(this.paramGroups[at] as object, group);
    this.state.clear();
    for (const [param, held] of state) this.state.set(param, held);
  }

  /** Brings the state back from the GPU, after `await model.cpu()`. It follows parameters to the GPU by itself. */
  async cpu(): Promise<this> {
    const tensors = [...this.state.values()].flatMap((held) => Object.values(held).filter(isTensor));
    await Promise.all(tensors.map(async (tensor) => takeElements(tensor, await tensor.cpu())));
    return this;
  }

  /** @internal The parameters of all groups. */
  parameters(): Tensor[] {
    return this.paramGroups.flatMap((group) => group.params);
  }

  /** Throws if a group that is about to be added or loaded has bad hyperparameters. */
  protected checkGroup?(group: ParamGroup<Options>): void;

  /** Throws if state that is about to be loaded does not suit its parameter. */
  protected checkState?(param: Tensor, state: ParamState): void;
}

function checkedItems(op: string, items: unknown): unknown[] {
  return [...checked(op, "params", collection("an array of tensors or of groups"), items)];
}

/** `options` without the keys whose value is `undefined`, which stands for a keyword that is not given. */
export function withoutUndefined(options: object): object {
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));
}
