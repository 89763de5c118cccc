// The benchmark's workloads that need no model.

import type { Device } from "cresset";
import type { Workload } from "../../benches/web/workload.js";
import { GROUPS } from "../../benches/workloads.js";

const TITLES = {
  queue256: "50 matrix products, 256²",
  queue1024: "50 matrix products, 1024²",
  matmul64: "Matrix product, 64²",
  matmul256: "Matrix product, 256²",
  matmul1024: "Matrix product, 1024²",
  matvec: "Vector by matrix",
  add1: "Add, one element",
  add4m: "Add, 4M elements",
  softmax: "Softmax, 512 × 1024",
  conv: "Convolution, 3 × 3",
  mlp: "Training step, MLP",
  cnn: "Training step, CNN",
};

export interface Trial {
  name: string;
  title: string;
  device: Device;
  workload: Workload;
  /** The floating-point operations in it, if it is made of matrix products. */
  flops?: number;
}

export const TRIALS = Object.entries(TITLES).map(([name, title]): Trial => {
  const workload = (GROUPS.gpu?.[name] ?? GROUPS.core?.[name]) as Workload;
  const { kind, chain = 1, inputs } = workload;
  const [rows = 0, inner = 0, , columns = 0] = inputs.flatMap(({ shape }) => shape);
  const flops = kind === "queue" || kind === "matmul" ? 2 * rows * inner * columns * chain : undefined;
  return { name, title, workload, flops, device: kind === "queue" ? "gpu" : "cpu" };
});
