// One run of the visitor's program: what it prints, what its variables hold, and where it stops.

import * as torch from "cresset";
import { count } from "../shared/format.js";
import { instrument, type Watch } from "./instrument.js";

const MOST_STATEMENTS = 50_000;
const MOST_PRINTED_LINES = 200;
const LONGEST_PRINTED_LINE = 2000;

type Program = (...globals: unknown[]) => Promise<unknown>;
const AsyncFunction = (async () => {}).constructor as new (...parts: string[]) => Program;

/** Throws a `SyntaxError` if `source` is not JavaScript. */
export function compile(source: string): Program {
  // Strict, so that no run leaves a global for the next. The block lets the program declare these names anew.
  return new AsyncFunction("torch", "F", "device", "console", "$watch", `"use strict";{${instrument(source)}\n}`);
}

/** Marks each line and each variable in the profile, as `story.ts` reads them. Line 0 is the end. */
export class Run implements Watch {
  readonly printed: string[] = [];
  /** Why the program stopped early. */
  failure: string | undefined;
  /** The tensor that each variable last held, with the latest last. */
  readonly #tensors = new Map<string, torch.Tensor>();
  #line = 0;
  #statements = 0;

  get isEndless(): boolean {
    return this.#statements > MOST_STATEMENTS;
  }

  /** The graph behind the last variable that has one. */
  get dot(): string | undefined {
    return [...this.#tensors.values()].findLast((tensor) => tensor.gradFn)?.gradFn?.toDot();
  }

  line(number: number): void {
    if (number !== this.#line) torch.profiler.mark(`line ${number}`);
    this.#line = number;
    this.#statements++;
    if (this.isEndless) throw new Error(`stopped after ${count(MOST_STATEMENTS)} statements. Does a loop never end?`);
  }

  variable(name: string, value: unknown): void {
    this.#tensors.delete(name);
    if (!torch.isTensor(value)) return;
    try {
      torch.profiler.mark(name, value);
      this.#tensors.set(name, value);
    } catch (error) {
      if (!(error instanceof torch.CressetError && error.code === "disposed")) throw error;
    }
  }

  async perform(program: Program, device: torch.Device): Promise<void> {
    torch.manualSeed(0);
    torch.setGradEnabled(true);
    torch.gpu.setFusion(true);
    const log = (...values: unknown[]) => {
      if (this.printed.length === MOST_PRINTED_LINES) return;
      this.printed.push(values.map(show).join(" ").slice(0, LONGEST_PRINTED_LINE));
    };
    try {
      await program(torch, torch.nn.functional, device, { log, info: log, warn: log, error: log }, this);
    } catch (error) {
      this.failure = `Line ${this.#line}: ${error instanceof Error ? error.message : show(error)}`;
    }
    torch.profiler.mark("line 0");
    // By now each leaf has its node, and each base the history that writes gave it.
    for (const [name, tensor] of [...this.#tensors]) this.variable(name, tensor);
  }

  /** Frees what the variables hold. The rest is left to the garbage collector. */
  release(): void {
    for (const tensor of this.#tensors.values()) tensor.dispose();
  }
}

function show(value: unknown): string {
  if (!Array.isArray(value) && !(value instanceof Object && value.constructor === Object)) return String(value);
  const part = (_: string, item: unknown) => (typeof item === "bigint" || torch.isTensor(item) ? String(item) : item);
  // Indented JSON, on one line, has a space after each comma and colon.
  return JSON.stringify(value, part, 1).replace(/(,?)\n */g, (_, comma: string) => comma && ", ");
}
