// Graphs far deeper than the stack.

import * as torch from "cresset";
import { equal, holds, test } from "../harness.js";

/** Keeps its input, history and all, in a field of the context. */
class Negation extends torch.autograd.Function {
  static forward = (/** @type {{ input?: torch.Tensor }} */ ctx, /** @type {torch.Tensor} */ input) =>
    (ctx.input = input).neg();
  static backward = (/** @type {unknown} */ _, /** @type {torch.Tensor} */ grad) => grad.neg();
}

/**
 * @param {number} length
 * @param {(x: torch.Tensor) => torch.Tensor} negate
 */
async function runAndDrop(length, negate) {
  const w = torch.ones([1], { requiresGrad: true });
  w.grad = torch.zeros([1]);
  const before = torch.memoryStats().allocatedBytes;
  let y = w.neg();
  for (let link = 1; link < length; link++) {
    const previous = y;
    y = torch.scope(() => negate(previous));
    previous.dispose();
  }
  torch.scope(() => y.backward());
  y.dispose();
  equal(torch.memoryStats().allocatedBytes, before);
  await holds(w.grad, [1]);
}

test("a graph of a million ops runs backward and is dropped", () => {
  const minusOne = torch.tensor([-1]);
  return runAndDrop(1_000_000, (x) => x.mul(minusOne)).then(() => minusOne.dispose());
});

test("so is a chain of custom functions that hold their inputs", () => runAndDrop(20_000, (x) => Negation.apply(x)));
