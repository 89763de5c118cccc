// Runs the visitor's program under the profiler.

import * as torch from "cresset";
import { host } from "../shared/host.js";
import { instrument, type Watch } from "./instrument.js";

const MOST_SECONDS = 10;
const MOST_PRINTED_LINES = 200;

/** A profile as plain data. Its marks give the program's lines and variables, as `story.ts` reads them. */
export interface Outcome extends Pick<torch.profiler.Profile, "events" | "shaders" | "dropped"> {
  table: string;
  trace: string;
  /** The graph behind the last variable that has one. */
  dot: string | undefined;
  printed: string[];
  /** Why the program stopped early. */
  failure: string | undefined;
}

type Program = (...globals: unknown[]) => Promise<unknown>;
const AsyncFunction = (async () => {}).constructor as new (...parts: string[]) => Program;

/** One run of a program. */
class Run implements Watch {
  readonly printed: string[] = [];
  /** The tensor that each variable last held, with the latest last. */
  readonly tensors = new Map<string, torch.Tensor>();
  failure: string | undefined;
  readonly #deadline = performance.now() + 1000 * MOST_SECONDS;
  readonly tooLong = new Error(`the program was stopped after ${MOST_SECONDS} seconds`);
  #line = 0;

  get isOverdue(): boolean {
    return performance.now() >= this.#deadline;
  }

  line(number: number): void {
    if (number !== this.#line) torch.profiler.mark(`line ${number}`);
    this.#line = number;
    if (this.isOverdue) throw this.tooLong;
  }

  variable(name: string, value: unknown): void {
    this.tensors.delete(name);
    if (!torch.isTensor(value) || value.isDisposed) return;
    this.tensors.set(name, value);
    torch.profiler.mark(name, value);
  }

  async perform(program: Program, device: torch.Device): Promise<void> {
    torch.manualSeed(0);
    torch.setGradEnabled(true);
    const log = (...values: unknown[]) => {
      if (this.printed.length < MOST_PRINTED_LINES) this.printed.push(values.map(show).join(" "));
    };
    const timeout = new Promise((_, reject) => setTimeout(reject, 1000 * MOST_SECONDS + 1, this.tooLong));
    try {
      await Promise.race([program(torch, torch.nn.functional, device, { log, warn: log, error: log }, this), timeout]);
    } catch (error) {
      this.failure = `Line ${this.#line}: ${error instanceof Error ? error.message : show(error)}`;
    }
    // By now each leaf has its node, and each base the history that writes gave it.
    for (const [name, tensor] of [...this.tensors]) this.variable(name, tensor);
  }
}

function show(value: unknown): string {
  const isData = Array.isArray(value) || (value instanceof Object && value.constructor === Object);
  const part = (_: string, item: unknown) => (typeof item === "bigint" || torch.isTensor(item) ? String(item) : item);
  return isData ? JSON.stringify(value, part).replaceAll(",", ", ") : String(value);
}

const api = {
  async run(source: string, device: torch.Device): Promise<Outcome> {
    const program = new AsyncFunction("torch", "F", "device", "console", "$watch", `{${instrument(source)}\n}`);
    // The first run compiles the shaders and warms the wasm, which would otherwise be most of what the clocks show.
    const rehearsal = new Run();
    await rehearsal.perform(program, device);
    if (rehearsal.isOverdue) throw new Error(rehearsal.failure ?? rehearsal.tooLong.message);
    if (device === "gpu") await torch.gpu.synchronize();

    const run = new Run();
    const profile = await torch.profiler.profile(() => run.perform(program, device));
    const { events, shaders, dropped } = profile;
    const dot = [...run.tensors.values()].findLast((tensor) => tensor.gradFn)?.gradFn?.toDot();
    const { printed, failure } = run;
    return { events, shaders, dropped, table: profile.table(), trace: profile.chromeTrace(), dot, printed, failure };
  },
};

export type Api = typeof api;
host(api);
