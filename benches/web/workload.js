// What a workload is, its inputs, and the fingerprint of its result. Rust and Python have the same.

/**
 * @typedef {object} InputSpec Seeded uniform values.
 * @property {number[]} shape
 * @property {number} [scale] Floats lie within this of 0.
 * @property {[number, number]} [ints] The range of integers, without its end.
 * @property {boolean} [transposed] Whether the operand is the transpose of this matrix.
 */

/**
 * @typedef {object} Workload
 * @property {"add" | "matmul" | "softmax" | "sum" | "conv" | "mlp" | "cnn" | "model" | "queue"} kind
 * @property {InputSpec[]} inputs
 * @property {string} [model] Its name in `python/export_model.py`.
 * @property {string[]} [only] The contestants that race it, if not all.
 * @property {boolean} [fromImport] Whether the time is that from importing the library to its first result.
 * @property {number} [chain] How many dependent ops one call makes.
 * @property {number} [lr] The learning rate, if it is a training step.
 * @property {boolean} [weighed] Whether PyTorch reports the peak of its tensors' bytes, from a run of its own.
 * @property {boolean} [hardwareOnly] Whether it is too large for a software GPU.
 */

/** @typedef {InputSpec & { data: Float32Array | Int32Array }} Input */
/** @typedef {{ length: number, norm: number, sums: number[] }} Fingerprint */

/**
 * A number in [0, 1), by MurmurHash3's finaliser.
 * @param {number} position
 * @param {number} seed
 */
function uniform(position, seed) {
  let bits = (position + Math.imul(seed, 0x9e3779b9)) | 0;
  bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
}

/**
 * @param {Pick<Workload, "inputs">} workload
 * @returns {Input[]}
 */
export function makeInputs({ inputs }) {
  return inputs.map((spec, input) => {
    const { shape, ints, scale = 1 } = spec;
    const data = new (ints ? Int32Array : Float32Array)(shape.reduce((a, b) => a * b));
    for (let at = 0; at < data.length; at++) {
      const u = uniform(at, input + 1);
      data[at] = ints ? ints[0] + Math.floor(u * (ints[1] - ints[0])) : (2 * u - 1) * scale;
    }
    return { ...spec, data };
  });
}

/**
 * The norm and four random projections, which unlike a plain sum change when elements are misplaced.
 * @param {Float32Array} values
 * @returns {Fingerprint}
 */
export function fingerprint(values) {
  const project = (/** @type {number} */ seed) =>
    values.reduce((sum, x, at) => sum + x * (2 * uniform(at, seed) - 1), 0);
  const norm = Math.sqrt(values.reduce((sum, x) => sum + x * x, 0));
  return { length: values.length, norm, sums: [100, 101, 102, 103].map(project) };
}

/** The greatest {@link deviation} of a correct result. */
export const TOLERANCE = 1e-4;

/**
 * How far a result is from the expected one, relative to its norm.
 * @param {Fingerprint} actual
 * @param {Fingerprint} expected
 */
export function deviation(actual, expected) {
  if (actual.length !== expected.length) return Infinity;
  const got = [actual.norm, ...actual.sums];
  // JSON turns NaN into null, which arithmetic would take for 0.
  const gaps = [expected.norm, ...expected.sums].map((value, at) => Math.abs((got[at] ?? NaN) - value));
  return Math.max(...gaps) / expected.norm;
}
