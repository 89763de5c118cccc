// An exported program as a module: the tensors are held here, and the graph runs in the wasm.

import type * as core from "../../generated/core.js";
import { type Data, fromTree, toTree } from "../io/tree.js";
import { Module } from "../nn/module.js";
import { intoParameter, Parameter } from "../nn/parameter.js";
import { type Tensor, tensorSlot } from "../tensor.js";

// As `Role` in `src/nn/member.rs`.
const PARAMETER = 0;
const SAVED_BUFFER = 1;

/** `uses` is for quantising. A number in place of the tensor is the position of the member that it is tied to. */
type Member = [name: string, role: number, uses: number, tensor: Tensor | number];

/** An exported model. Its submodules only hold parameters and buffers, under PyTorch's names. */
export class ExportedModule<Output = Tensor> extends Module {
  readonly #program: core.Exported;
  readonly #members: { name: string; uses: number; owner: Module; field: string }[] = [];

  /** @internal */
  constructor(program: core.Exported) {
    super();
    this.#program = program;
    const held: Tensor[] = [];
    for (const [name, role, uses, tensor] of fromTree(program.takeMembers()) as Member[]) {
      const path = name.split(".");
      const field = path.pop() ?? "";
      const owner = path.reduce<Module>(child, this);
      const member = typeof tensor === "number" ? (held[tensor] as Tensor) : adopt(tensor, role);
      if (member instanceof Parameter) owner.registerParameter(field, member);
      else owner.registerBuffer(field, member, role === SAVED_BUFFER);
      held.push(member);
      this.#members.push({ name, uses, owner, field });
    }
  }

  /**
   * Runs the model on its inputs, nested as they were exported. A last object holds keywords, spelt as in Python,
   * unless its position takes a dict. Tuples come back as arrays, and dicts and output classes as objects.
   */
  override forward(...inputs: Data[]): Output {
    const slots = this.#members.map(({ name, owner, field }) => tensorSlot("forward", name, Reflect.get(owner, field)));
    return fromTree(this.#program.call(Uint32Array.from(slots), toTree("forward", inputs))) as Output;
  }

  /** @internal Each parameter's and buffer's name, with what the graph does with it. */
  listMembers(): readonly { name: string; uses: number }[] {
    return this.#members;
  }
}

/** The submodule `name` of `parent`, which is made if it is not there yet. */
function child(parent: Module, name: string): Module {
  const existing: unknown = Object.hasOwn(parent, name) && Reflect.get(parent, name);
  if (existing instanceof Module) return existing;
  const made = new Module();
  parent.addModule(name, made);
  return made;
}

function adopt(tensor: Tensor, role: number): Tensor {
  return role === PARAMETER ? intoParameter(tensor, tensor.requiresGrad) : tensor;
}
