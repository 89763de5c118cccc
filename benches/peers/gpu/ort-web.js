// The GPU page's workloads in onnxruntime-web: an op as a graph of its own, whose tensors stay on the GPU.

import * as ort from "/benches/peers/node_modules/onnxruntime-web/dist/ort.webgpu.min.mjs";
import { onnx } from "../node_modules/onnxruntime-web/lib/onnxjs/ort-schema/protobuf/onnx.js";

ort.env.wasm.wasmPaths = "/benches/peers/node_modules/onnxruntime-web/dist/";

const { FLOAT } = onnx.TensorProto.DataType;
const { INT, INTS } = onnx.AttributeProto.AttributeType;
const CONTRIB = "com.microsoft";

const NODES = {
  matmul: () => ({ opType: "MatMul" }),
  softmax: () => ({ opType: "Softmax" }),
  attention: ([, , heads]) => ({
    opType: "MultiHeadAttention",
    domain: CONTRIB,
    attribute: [{ name: "num_heads", type: INT, i: heads }],
  }),
  conv: () => ({ opType: "Conv", attribute: [{ name: "pads", type: INTS, ints: [1, 1, 1, 1] }] }),
};

/** All but the first input are initializers, so that they stay resident, and are transposed beforehand. */
function modelOf(node, [x, ...rest]) {
  const tensorType = { elemType: FLOAT, shape: { dim: x.shape.map((dimValue) => ({ dimValue })) } };
  const turns = rest.map(({ transposed }, at) => ({
    opType: transposed ? "Transpose" : "Identity",
    input: [`stored${at}`],
    output: [`operand${at}`],
  }));
  const graph = {
    name: node.opType,
    node: [...turns, { ...node, input: ["x", ...turns.map(({ output }) => output[0])], output: ["y"] }],
    input: [{ name: "x", type: { tensorType } }],
    output: [{ name: "y", type: { tensorType } }],
    initializer: rest.map(({ data, shape }, at) => ({
      name: `stored${at}`,
      dataType: FLOAT,
      dims: shape,
      rawData: new Uint8Array(data.buffer),
    })),
  };
  const opsetImport = [
    { domain: "", version: 18 },
    { domain: CONTRIB, version: 1 },
  ];
  return onnx.ModelProto.encode({ irVersion: 9, opsetImport, graph }).finish();
}

export async function prepare(kind, inputs) {
  // Its attention takes the heads side by side.
  const merged = ({ shape: [batch, tokens, heads, width], data }) => ({ shape: [batch, tokens, heads * width], data });
  const operands = kind === "attention" ? inputs.map(merged) : inputs;
  const session = await ort.InferenceSession.create(modelOf(NODES[kind](inputs[0].shape), operands), {
    executionProviders: ["webgpu"],
    graphOptimizationLevel: "all",
    preferredOutputLocation: "gpu-buffer",
  });
  // The upload is in a chain of any length, and so does not count.
  const first = new ort.Tensor(operands[0].data, operands[0].shape);
  return {
    async run(count) {
      let x = first;
      for (let done = 0; done < count; done++) {
        const { y } = await session.run({ x });
        if (done > 0) x.dispose();
        x = y;
      }
      return x.getData(true);
    },
    dispose: () => session.release(),
  };
}
