// What a `.pt2` file says of its program's inputs and outputs. cresset has checked the file before it comes here.

import type { DType } from "cresset";
import { unzipRaw } from "unzipit";
import { leafNames, parseTree, type Tree } from "./tree.js";

/** A tensor with the shape that it had at the export, an integer that may vary, or a value built into the graph. */
export type Leaf = { name: string } & (
  | { kind: "tensor"; dtype: DType; shape: number[]; varies: boolean[] }
  | { kind: "integer"; example: number }
  | { kind: "fixed"; value: unknown }
);

export interface Signature {
  inputs: Leaf[];
  outputs: Leaf[];
  /** The positional arguments, and the keywords. */
  inputTree: [Tree[], Map<string, Tree>];
  outputTree: Tree;
  ops: number;
}

// The parts of `torch/_export/serde/schema.py` that are read. Each union is an object with one key.
interface Size {
  as_int?: number;
  as_expr?: { hint: { as_int: number } | null };
}
interface Argument {
  as_tensor?: { name: string };
  as_sym_int?: { as_name?: string; as_int?: number };
  as_float?: number | string;
  as_none?: unknown;
}
interface Graph {
  inputs: Argument[];
  outputs: Argument[];
  nodes: unknown[];
  tensor_values: Record<string, { dtype: number; sizes: Size[] }>;
  sym_int_values: Record<string, Size>;
}
interface GraphModule {
  graph: Graph;
  signature: { input_specs: object[]; output_specs: object[] };
  module_call_graph: [{ signature: { in_spec: string; out_spec: string; forward_arg_names?: string[] | null } }];
}

// prettier-ignore
const DTYPES: Record<number, DType> = {
  1: "uint8", 2: "int8", 3: "int16", 4: "int32", 5: "int64", 6: "float16", 7: "float32", 8: "float64", 12: "bool",
  13: "bfloat16",
};

export async function readSignature(file: Blob): Promise<Signature> {
  const { entries } = await unzipRaw(file);
  const entry = entries.find(({ name }) => /^[^/]*\/models\/.*\.json$/.test(name));
  if (!entry) throw new Error("The file holds no exported program");
  const json = (await entry.json()) as { graph_module: GraphModule };
  const { graph, signature, module_call_graph } = json.graph_module;
  const { in_spec, out_spec, forward_arg_names } = module_call_graph[0].signature;

  const [inputTree, outputTree] = [parseTree(in_spec) as Signature["inputTree"], parseTree(out_spec)];
  const [args, keywords] = inputTree;
  const argNames = args.flatMap((tree, at) => leafNames(tree, forward_arg_names?.[at] ?? `args_${at}`));
  // The graph also takes the weights, and gives the new values of what it writes to.
  const leaves = (all: Argument[], specs: object[], names: string[]) =>
    all
      .filter((_, at) => /^(user_input|constant_input|user_output)$/.test(Object.keys(specs[at] ?? {}).join()))
      .map((argument, at) => toLeaf(names[at] ?? "", argument, graph));
  return {
    inputs: leaves(graph.inputs, signature.input_specs, [...argNames, ...leafNames(keywords)]),
    outputs: leaves(
      graph.outputs,
      signature.output_specs,
      leafNames(outputTree, outputTree instanceof Map ? "" : "output"),
    ),
    inputTree,
    outputTree,
    ops: graph.nodes.length,
  };
}

function toLeaf(name: string, argument: Argument, graph: Graph): Leaf {
  const { as_tensor, as_sym_int, as_float } = argument;
  const example = (size?: Size) => size?.as_int ?? size?.as_expr?.hint?.as_int ?? 1;
  const tensor = as_tensor && graph.tensor_values[as_tensor.name];
  if (tensor) {
    const dtype = DTYPES[tensor.dtype];
    if (!dtype) throw new Error(`${name} has a dtype that cresset lacks`);
    const varies = tensor.sizes.map((size) => "as_expr" in size);
    return { name, kind: "tensor", dtype, shape: tensor.sizes.map(example), varies };
  }
  if (as_sym_int?.as_name) return { name, kind: "integer", example: example(graph.sym_int_values[as_sym_int.as_name]) };
  // An infinity is a string.
  if (as_float !== undefined) return { name, kind: "fixed", value: Number(as_float) };
  return { name, kind: "fixed", value: "as_none" in argument ? null : Object.values(as_sym_int ?? argument)[0] };
}
