// Holds an exported model, and runs it.

import * as torch from "cresset";
import { host } from "../shared/host.js";
import { makeInput, type Recipe } from "./inputs.js";
import { type Leaf, readSignature, type Signature } from "./signature.js";
import { summarise, type Summary } from "./summary.js";
import { flatten, nest } from "./tree.js";

export interface Member {
  name: string;
  role: "parameter" | "buffer";
  dtype: torch.DType;
  shape: number[];
}

export interface Description {
  inputs: Leaf[];
  outputs: Leaf[];
  members: Member[];
  ops: number;
}

/** What to pass for one input. */
export type Given = { recipe: Recipe } | { value: unknown };

export interface Run {
  milliseconds: number;
  /** Each input that was made from the picture, as the model saw it. */
  pictures: (ImageBitmap | undefined)[];
  /** What is not a tensor comes as text. */
  outputs: (Summary | string)[];
}

let loaded: { model: torch.export.ExportedModule<unknown>; signature: Signature; device: torch.Device } | undefined;

const api = {
  /** A file that fails to load leaves the last model as it was. */
  async load(file: File, device: torch.Device, onProgress: (share: number) => void): Promise<Description> {
    const program = await torch.export.load(file, {
      device,
      onProgress: (sofar) => onProgress(sofar.loaded / file.size),
    });
    const [model, signature] = [program.module<unknown>(), await readSignature(file)];
    for (const tensor of loaded ? [...loaded.model.parameters(), ...loaded.model.buffers()] : []) tensor.dispose();
    loaded = { model, signature, device };

    const describe = (role: Member["role"], named: [string, torch.Tensor][]) =>
      named.map(([name, { dtype, shape }]) => ({ name, role, dtype, shape: [...shape] }));
    const members = [...describe("parameter", model.namedParameters()), ...describe("buffer", model.namedBuffers())];
    return { inputs: signature.inputs, outputs: signature.outputs, ops: signature.ops, members };
  },

  async run(given: Given[], picture: ImageBitmap): Promise<Run> {
    if (!loaded) throw new Error("Choose a .pt2 file first");
    const { model, signature, device } = loaded;
    torch.manualSeed(0);
    const inputs: unknown[] = [];
    const pictures: Run["pictures"] = [];
    for (const one of given) {
      const input = "recipe" in one ? await makeInput(one.recipe, picture, device) : one.value;
      inputs.push(input);
      const isSeen = "recipe" in one && ["picture", "imagenet"].includes(one.recipe.fill);
      pictures.push(isSeen ? (await summarise(input as torch.Tensor)).picture : undefined);
    }
    const [args, keywords] = nest(signature.inputTree, inputs) as [torch.Data[], torch.Data];

    const start = performance.now();
    const result = torch.scope(() => torch.noGrad(() => model.forward(...args, keywords)));
    if (device === "gpu") await torch.gpu.synchronize();
    const milliseconds = performance.now() - start;
    const leaves = flatten(signature.outputTree, result);
    const outputs = leaves.map(async (leaf) => (torch.isTensor(leaf) ? summarise(leaf) : String(leaf)));
    return { milliseconds, pictures, outputs: await Promise.all(outputs) };
  },
};

export type Api = typeof api;
host(api);
