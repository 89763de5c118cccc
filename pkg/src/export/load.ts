// `torch.export.load`.

import * as core from "../../generated/core.js";
import { checkLoadOptions, type FileSource, type LoadOptions, withBytes } from "../io/source.js";
import type { Tensor } from "../tensor.js";
import { ExportedModule } from "./module.js";

/** A `.pt2` file that has been read. */
export interface ExportedProgram {
  /**
   * The program as a module, which is the same one at each call.
   *
   * The type parameter says what you expect `forward` to return; it is not checked.
   */
  module<Output = Tensor>(): ExportedModule<Output>;
}

/**
 * Reads what `torch.export.save` wrote in PyTorch 2.9 or later. If cresset lacks any of its ops, the error names them
 * all. Nothing in a file is ever run as code.
 */
export async function load(source: FileSource, options: LoadOptions = {}): Promise<ExportedProgram> {
  const device = checkLoadOptions("export.load", options);
  const module = await withBytes("export.load", source, options, async (bytes) => {
    const size = await bytes.reach(Infinity);
    return new ExportedModule(new core.Exported(bytes.read.bind(bytes), size, device));
  });
  return { module: <Output>() => module as ExportedModule<Output> };
}
