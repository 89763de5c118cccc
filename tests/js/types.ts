// What the package's types must be. This is only compiled, by `cargo xtask test typescript`.

import * as torch from "cresset";

/** Whether two types are one and the same. `any` is the same as no other. */
// eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- how TypeScript tests identity
type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;

declare function is<Wanted>(): <Actual>(
  value: Actual,
  ...proof: Same<Actual, Wanted> extends true ? [] : [never]
) => void;
declare const x: torch.Tensor;

is<torch.Tensor>()(torch.nn.functional.conv2d(x, x, null, 2, { padding: 1 }));
is<torch.Tensor>()(x.view(2, 3).add_(1).get(0, "1:3", null, "...", x));
is<torch.Tensor>()(x.max());
is<torch.Tensor>()(x.max(1)[1]);
is<torch.Tensor>()(x.max(1).indices);
is<torch.Tensor[]>()(x.split(2));
is<torch.Tensor | null>()(x.grad);
is<string | undefined>()(x.gradFn?.name);
is<number[]>()(x.shape);
is<number>()(x.size(0));
is<"cpu" | "gpu">()(x.device);
is<Promise<number>>()(x.item());
is<Promise<boolean>>()(x.equal(x));
is<boolean>()(torch.allcloseSync(x, x));
is<Promise<torch.Tensor>>()(x.nonzero());
is<Promise<torch.Tensor>>()(x.narrowAsync(0, x, 1));
is<{ loss: torch.Tensor }>()(torch.scope(() => torch.noGrad(() => ({ loss: x }))));
is<Promise<Record<string, torch.Tensor>>>()(torch.load("model.safetensors"));
is<Promise<torch.Tensor>>()(torch.load<torch.Tensor>("array.npy"));
is<Promise<Uint8Array<ArrayBuffer>>>()(torch.save({ x }));
// @ts-expect-error: this test can fail
is<number>()(JSON.parse("1"));
// @ts-expect-error: not a choice of the op's
torch.nn.functional.gelu(x, { approximate: "fast" });
// @ts-expect-error: a tensor is required
x.matmul(2);
