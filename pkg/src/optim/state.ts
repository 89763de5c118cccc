// An optimiser's saved state, which is PyTorch's with a version. `src/optim/state.rs` reads and writes the same.

import { noGrad } from "../autograd/modes.js";
import { CressetError, describe, isPlainObject } from "../error.js";
import { keep } from "../scope.js";
import { camelCase, snakeCase } from "../spelling.js";
import { isTensor, type Tensor } from "../tensor.js";
import type { ParamState } from "./optimizer.js";

/** The version of the layout of every state that `optim` and `amp` save. */
export const VERSION = 1;

/** What an optimiser saves. Parameters are numbered through all the groups. */
export interface OptimizerStateDict {
  version: number;
  /** By parameter's number. */
  state: Record<string, ParamState>;
  /** Hyperparameters by PyTorch's names, and the numbers of the parameters. */
  param_groups: (Record<string, unknown> & { params: number[] })[];
}

interface Group {
  params: Tensor[];
}

const OP = "loadStateDict";

/** The state dict of `groups` and their state. */
export function saved(groups: readonly Group[], state: ReadonlyMap<Tensor, ParamState>): OptimizerStateDict {
  const params = groups.flatMap((group) => group.params);
  const numbers = new Map(params.map((param, number) => [param, number]));
  const held = params.flatMap((param, number) => {
    const entries = Object.entries(state.get(param) ?? {});
    const detached = entries.map(([key, value]) => [key, isTensor(value) ? value.detach() : value] as const);
    return entries.length === 0 ? [] : [[number, Object.fromEntries(detached)] as const];
  });
  const param_groups = groups.map(({ params, ...settings }) => ({
    ...structuredClone(renamed(settings, snakeCase)),
    params: params.map((param) => numbers.get(param) as number),
  }));
  return { version: VERSION, state: Object.fromEntries(held), param_groups };
}

/** What `groups` and their state become by loading `source`. */
export function restored<Each extends Group>(
  groups: readonly Each[],
  source: unknown,
): { groups: Each[]; state: Map<Tensor, ParamState> } {
  const { state: states, param_groups: savedGroups } = versioned(source);
  if (!isPlainObject(states) || !Array.isArray(savedGroups) || !savedGroups.every(isSavedGroup)) {
    throw new CressetError(
      "format",
      `${OP}: an optimiser's state has state and param_groups, unlike ${describe(source)}`,
    );
  }
  const sizes = (list: readonly { params: unknown[] }[]) => list.map((group) => group.params.length).join(", ");
  const [found, wanted] = [sizes(savedGroups), sizes(groups)];
  if (found !== wanted) {
    const problem = `the saved groups have [${found}] parameters, but the optimiser's have [${wanted}]`;
    throw new CressetError("value", `${OP}: ${problem}`);
  }

  const numbers = savedGroups.flatMap((group) => group.params);
  const state = new Map<Tensor, ParamState>();
  for (const [at, param] of groups.flatMap((group) => group.params).entries()) {
    const held = states[String(numbers[at])];
    if (held !== undefined) state.set(param, copiedState(held, param, at));
  }
  const merged = groups.map((group, at) => ({
    ...group,
    ...settingsFor(group, savedGroups[at]),
    params: group.params,
  }));
  return { groups: merged, state };
}

/** `source`, if it is a state of a version that can be read. PyTorch's own has none. */
export function versioned(source: unknown): Record<string, unknown> {
  if (!isPlainObject(source))
    throw new CressetError("format", `${OP}: a state is a plain object, not ${describe(source)}`);
  if (source.version === undefined || source.version === VERSION) return source;
  throw new CressetError(
    "format",
    `${OP}: the state has version ${describe(source.version)}, and only ${VERSION} is known`,
  );
}

/** `settings` with each key spelt anew. */
export function renamed(settings: object, spell: (key: string) => string): Record<string, unknown> {
  return Object.fromEntries(Object.entries(settings).map(([key, value]) => [spell(key), value]));
}

function isSavedGroup(group: unknown): group is { params: unknown[] } {
  return isPlainObject(group) && Array.isArray(group.params);
}

/** An optimiser of the user's may spell a hyperparameter either way, so a key that the group has comes first. */
function settingsFor(group: object, savedGroup: object = {}): Record<string, unknown> {
  return renamed(savedGroup, (key) => (key in group ? key : camelCase(key)));
}

/** `held`, copied to the device and dtype of `param`. A count of steps keeps its dtype, and stays on the CPU. */
function copiedState(held: unknown, param: Tensor, number: number): ParamState {
  if (!isPlainObject(held))
    throw new CressetError("format", `${OP}: the state of parameter ${number} is ${describe(held)}`);
  const entries = Object.entries(held).filter(([, value]) => value !== null);
  const copies = entries.map(([key, value]) => {
    if (!isTensor(value)) return [key, value];
    const dtype = key !== "step" && value.isFloatingPoint() ? param.dtype : value.dtype;
    const device = key === "step" && value.device === "cpu" ? "cpu" : param.device;
    return [key, keep(noGrad(() => value.to(device, dtype, { copy: true })))];
  });
  return Object.fromEntries(copies) as ParamState;
}
