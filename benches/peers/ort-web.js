// The workloads in onnxruntime-web, an op as a graph of its own.

import * as ort from "/benches/peers/node_modules/onnxruntime-web/dist/ort.wasm.min.mjs";
import { onnx } from "./node_modules/onnxruntime-web/lib/onnxjs/ort-schema/protobuf/onnx.js";

export function init({ threads }) {
  ort.env.wasm.wasmPaths = "/benches/peers/node_modules/onnxruntime-web/dist/";
  ort.env.wasm.numThreads = threads;
  return `${ort.env.versions.web}, wasm with SIMD, all graph optimisations, the second operand as an initializer`;
}

const { FLOAT } = onnx.TensorProto.DataType;

/** The second operand is an initializer, so that it stays resident, and may be packed, as in the other contestants. */
function graphOf(opType, attribute, [x, ...weights]) {
  const shape = { dim: x.shape.map((dimValue) => ({ dimValue })) };
  const operands = [x, ...weights].map(({ transposed }, at) => ({ name: ["x", "w"][at], transposed }));
  const transposes = operands
    .filter(({ transposed }) => transposed)
    .map(({ name }) => ({ opType: "Transpose", input: [name], output: [`${name}T`] }));
  const input = operands.map(({ name, transposed }) => (transposed ? `${name}T` : name));
  const graph = {
    name: opType,
    node: [...transposes, { opType, attribute, input, output: ["y"] }],
    input: [{ name: "x", type: { tensorType: { elemType: FLOAT, shape } } }],
    output: [{ name: "y", type: { tensorType: { elemType: FLOAT } } }],
    initializer: weights.map((w) => ({
      name: "w",
      dataType: FLOAT,
      dims: w.shape,
      rawData: new Uint8Array(w.data.buffer),
    })),
  };
  return onnx.ModelProto.encode({ irVersion: 9, opsetImport: [{ domain: "", version: 18 }], graph }).finish();
}

const open = (source) =>
  ort.InferenceSession.create(source, { executionProviders: ["wasm"], graphOptimizationLevel: "all" });

const tensor = ({ data, shape, ints }) => new ort.Tensor(ints ? BigInt64Array.from(data, BigInt) : data, shape);

const node =
  (opType, ...attributes) =>
  async (inputs, { chain = 1 }) => {
    const session = await open(graphOf(opType, attributes, inputs));
    const first = tensor(inputs[0]);
    return {
      async run() {
        let x = first;
        for (let done = 0; done < chain; done++) x = (await session.run({ x })).y;
        return x.data;
      },
    };
  };

const noTraining = () => "the package has no autograd or optimiser";

export const kinds = {
  add: node("Add"),
  matmul: node("MatMul"),
  softmax: node("Softmax"),
  conv: node("Conv", { name: "pads", type: onnx.AttributeProto.AttributeType.INTS, ints: [1, 1, 1, 1] }),
  mlp: noTraining,
  cnn: noTraining,
  async model(inputs, { lr, files }) {
    if (lr) return noTraining();
    const session = await open(`/${files}.onnx`);
    const feeds = Object.fromEntries(session.inputNames.map((name, at) => [name, tensor(inputs[at])]));
    return { run: async () => (await session.run(feeds))[session.outputNames[0]].data };
  },
};
