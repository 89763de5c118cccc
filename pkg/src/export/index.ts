// `torch.export`.

export { type ExportedProgram, load } from "./load.js";
export type { ExportedModule } from "./module.js";
