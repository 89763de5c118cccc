// `torch.quantization`: weights of 8 or 4 bits. The rules are in `src/quantization.rs`.

import * as core from "../generated/core.js";
import { wrap, wrapOptional } from "./call.js";
import { wrongArgument } from "./error.js";
import { ExportedModule } from "./export/module.js";
import { Module } from "./nn/module.js";
import { Embedding, Linear } from "./nn/modules/linear.js";
import { takeElements } from "./nn/parameter.js";
import { checked, oneOf } from "./signature.js";
import { type Tensor, tensorSlot } from "./tensor.js";

/** How many bits a weight's code has. With `"int4"`, a weight with an odd number of columns gets 8 all the same. */
export type Scheme = "int8" | "int4";

// As `Uses` in `src/nn/member.rs`.
const LINEAR = 1;
const LOOKUP = 2;
const OTHER = 8;

/**
 * Packs a matrix of `[outFeatures, inFeatures]` into a tensor of bytes, on the same device, which `F.linear` and
 * `F.embedding` take as their weight.
 */
export function quantize(weight: Tensor, scheme: Scheme): Tensor {
  return wrap(core.quantize(tensorSlot("quantize", "weight", weight), isInt4("quantize", scheme)));
}

/** The `float32` matrix that a quantised weight stands for. */
export function dequantize(weight: Tensor): Tensor {
  return wrap(core.dequantize(tensorSlot("dequantize", "weight", weight)));
}

/**
 * Quantises and freezes the weights of a module's linear layers in place, and gives their names. An exported program's
 * are found from its graph. If it fails, nothing has changed.
 *
 * A weight that is tied to an embedding gets 8 bits, and one that is also put to any other use is left as it is.
 */
export function quantize_(module: Module, scheme: Scheme): string[] {
  if (!(module instanceof Module)) throw wrongArgument("quantize_", "module", "a Module", module);
  const int4 = isInt4("quantize_", scheme);
  const uses = usesOfParameters(module);
  const changes = module.namedParameters().flatMap(([name, weight]) => {
    const slot = core.quantizeForUses(tensorSlot("quantize_", name, weight), uses.get(weight) ?? OTHER, int4);
    const packed = wrapOptional(slot);
    return packed ? [{ name, weight, packed }] : [];
  });
  return changes.map(({ name, weight, packed }) => {
    weight.grad = null;
    takeElements(weight.requiresGrad_(false), packed);
    return name;
  });
}

function isInt4(op: string, scheme: unknown): boolean {
  return checked(op, "scheme", oneOf("int8", "int4"), scheme) === "int4";
}

/** What is done with each parameter, under all its names. */
function usesOfParameters(module: Module): Map<Tensor, number> {
  const byName = new Map<string, number>();
  for (const [path, part] of module.namedModules({ removeDuplicate: false })) {
    const prefix = path && `${path}.`;
    if (part instanceof Linear) byName.set(`${prefix}weight`, LINEAR);
    if (part instanceof Embedding && part.maxNorm === null) byName.set(`${prefix}weight`, LOOKUP);
    if (part instanceof ExportedModule)
      for (const { name, uses } of part.listMembers()) byName.set(prefix + name, uses);
  }
  const found = new Map<Tensor, number>();
  for (const [name, parameter] of module.namedParameters({ removeDuplicate: false }))
    found.set(parameter, (found.get(parameter) ?? 0) | (byName.get(name) ?? OTHER));
  return found;
}
