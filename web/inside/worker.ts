// Runs the visitor's program under the profiler.

import * as torch from "cresset";
import { host } from "../shared/host.js";
import { compile, Run } from "./run.js";

/** A profile as plain data, with what the program did besides. */
export interface Outcome
  extends Pick<torch.profiler.Profile, "events" | "shaders" | "dropped">, Pick<Run, "dot" | "printed" | "failure"> {
  table: string;
  trace: string;
}

const api = {
  async run(source: string, device: torch.Device): Promise<Outcome> {
    const program = compile(source);
    // The first run compiles the shaders and warms the wasm, which would otherwise be most of what the clocks show.
    const rehearsal = new Run();
    await rehearsal.perform(program, device);
    rehearsal.release();
    if (rehearsal.isEndless) throw new Error(rehearsal.failure ?? "A loop never ends.");
    if (device === "gpu") await torch.gpu.synchronize();

    const run = new Run();
    try {
      const profile = await torch.profiler.profile(() => run.perform(program, device));
      const [{ events, shaders, dropped }, { dot, printed, failure }] = [profile, run];
      return { events, shaders, dropped, table: profile.table(), trace: profile.chromeTrace(), dot, printed, failure };
    } finally {
      run.release();
    }
  },
};

export type Api = typeof api;
host(api);
