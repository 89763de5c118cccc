// Writes through views: what they change, what they may overlap, and the gradients that follow.

import * as torch from "cresset";
import { equal, fails, holds, test } from "../harness.js";

/** A leaf, and a copy of it that may be written. @param {import("../harness.js").Context} on */
function writable(on) {
  const leaf = torch.tensor([1, 2, 3, 4], { requiresGrad: true, ...on });
  return { leaf, copy: leaf.clone() };
}

test("one storage may be read and written by one op", async (on) => {
  const x = torch.arange(6, { dtype: "float32", ...on });
  x.get(":3").copy_(x.get("3:"));
  x.get("::2").add_(x.get("1::2"));
  x.mul_(x);
  await holds(x, [49, 16, 64, 9, 81, 25]);
  await fails("value", /^add_: .*clone/, () => x.get("1:").add_(x.get(":-1")));
  await fails("value", /^add_: .*share memory/, () => x.get(":1").expand(2).add_(1));
});

test("a write leaves alone what was computed before it", async (on) => {
  const x = torch.tensor([1, 2], on);
  const before = [x.mul(2), x.flip(0), torch.cat([x, x])];
  x.get(0).fill_(9);
  await holds(torch.cat(before), [2, 4, 2, 1, 1, 2, 1, 2]);
});

test("a view as another dtype shares bytes and versions, and overlap is judged in bytes", async (on) => {
  const words = torch.tensor(Int32Array.of(0x04030201, 0, 7), on);
  const bytes = words.view("uint8");
  words.get("1:2").copy_(bytes.get("1:2"));
  bytes.get("10:11").add_(bytes.get("2:3"));
  await holds(words, [0x04030201, 2, 0x030007]);
  equal(words.version, 2);
  await fails("value", /^copy_: .*clone/, () => bytes.get("8:10").copy_(words.get("1:")));
  await fails("value", /^add_: .*clone/, () => words.add_(bytes.get(":3")));
  const floats = torch.tensor([1, 2], on);
  await holds(floats.add_(floats.view("int32").bitwiseRightShift(30)), [1, 3]);
  await holds(floats.get(":1").copy_(floats.view("int32").get(":1")), [0x3f800000]);
});

test("a write through a view enters the history of its base and of its siblings", async (on) => {
  const { leaf, copy } = writable(on);
  const sibling = copy.view(2, 2).t();
  copy.get("1:3").mul_(leaf.get(":2"));
  equal([copy.gradFn?.name, sibling.gradFn?.name], ["CopySlices", "AsStridedBackward0"]);
  await holds(sibling.get(0), [1, 6]);
  sibling.get(0).sum().backward();
  await holds(leaf.grad, [1, 3, 2, 0]);
});

test("a base without a gradient gets one from what is written to a view of it", async (on) => {
  const { leaf } = writable(on);
  const base = torch.zeros([2, 2], on);
  const earlier = base.get(1);
  base.diagonal().copy_(leaf.get("2:").square());
  earlier.sum().backward();
  await holds(leaf.grad, [0, 0, 0, 8]);
});

test("asStridedScatter sends each gradient to the tensor that the value came from", async (on) => {
  const [input, source] = [writable(on).leaf, writable(on).leaf];
  input.asStridedScatter(source.get(":2"), [2], [2], 1).backward(torch.tensor([5, 6, 7, 8], on));
  await holds(input.grad, [5, 0, 7, 0]);
  await holds(source.grad, [6, 8, 0, 0]);
});

test("writes that would leave a gradient wrong are refused", async (on) => {
  const { leaf, copy } = writable(on);
  await fails("autograd", /^mul_: a leaf/, () => leaf.mul_(2));
  await fails("autograd", /^set: a view of a leaf/, () => leaf.set(0, 2));
  await fails("autograd", /several views/, () => copy.chunk(2)[0]?.add_(1));
  await fails("autograd", /without recording/, () => torch.noGrad(() => copy.get(0)).add_(1));
  const base = torch.zeros([4], on);
  const early = base.get("1:");
  base.add_(leaf);
  await fails("autograd", /^add_: .*before its base required/, () => early.add_(1));
  await holds(base.get("1:").add_(1), [3, 4, 5]);
  const loss = copy.sin().sum();
  copy.detach().get(0).zero_();
  await fails("autograd", /modified by an in-place op/, () => {
    loss.backward();
  });
});
