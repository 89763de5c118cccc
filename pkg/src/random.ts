// Seeds and streams of random numbers.

import * as core from "../generated/core.js";
import { wrongArgument } from "./error.js";
import { Fate, FROM_WASM, Handle, liveSlot } from "./handle.js";
import { requireWasm } from "./loader.js";
import { type Device, deviceNumber, type Int } from "./types.js";

/** What stands in the place of a slot for the generator that ops use when they are given none. */
const DEFAULT_GENERATOR = 0;

/** A stream of random numbers, for the keyword `generator`. A seed gives the same stream on every device. */
export class Generator extends Handle {
  /** `device` is taken as in PyTorch, but any generator serves both. */
  constructor(device: Device = "cpu") {
    requireWasm();
    deviceNumber("Generator", device);
    super(FROM_WASM, core.newGenerator());
    this.fate = Fate.Kept;
  }

  /** Goes to the start of the stream for `seed`. */
  manualSeed(seed: Int): this {
    core.seedGenerator(liveSlot("manualSeed", this), checkSeed(seed));
    return this;
  }

  /** The seed of the stream. */
  initialSeed(): bigint {
    return core.generatorSeed(liveSlot("initialSeed", this));
  }
}

/** Seeds the generator that ops use when they are given none. */
export function manualSeed(seed: Int): void {
  requireWasm();
  core.seedGenerator(DEFAULT_GENERATOR, checkSeed(seed));
}

/** The seed of the generator that ops use when they are given none. */
export function initialSeed(): bigint {
  requireWasm();
  return core.generatorSeed(DEFAULT_GENERATOR);
}

function checkSeed(seed: Int): bigint {
  const fits = typeof seed === "bigint" ? seed >= -(2n ** 63n) && seed < 2n ** 64n : Number.isSafeInteger(seed);
  if (!fits) throw wrongArgument("manualSeed", "seed", "an integer of at most 64 bits", seed);
  return BigInt.asUintN(64, BigInt(seed));
}
