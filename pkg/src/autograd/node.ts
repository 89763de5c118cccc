// The nodes of the graph, as `gradFn` shows them.

import * as core from "../../generated/core.js";
import { FROM_WASM, Handle, liveSlot } from "../handle.js";

/** One recorded op. Its handle keeps the graph behind it alive, and ends as a tensor's does. */
export class Node extends Handle {
  /** PyTorch's name for it, such as `"AddBackward0"`. */
  get name(): string {
    return core.nodeName(liveSlot("name", this));
  }

  /** For each input of the op: the node that its gradient goes to, or `null`, and which output of that node it was. */
  get nextFunctions(): [node: Node | null, output: number][] {
    const pairs = core.nextFunctions(liveSlot("nextFunctions", this));
    return Array.from({ length: pairs.length / 2 }, (_, at) => [nodeIn(pairs[2 * at] ?? 0), pairs[2 * at + 1] ?? 0]);
  }

  /** This node and all that its gradients reach, in Graphviz's DOT language. */
  toDot(): string {
    return core.nodeDot(liveSlot("toDot", this));
  }

  override toString(): string {
    return `<${this.name}>`;
  }
}

/** The handle of each node by its id, so that a walk of the graph can tell a node that it has seen. */
const handles = /* @__PURE__ */ new Map<number, WeakRef<Node>>();
const pruner = /* @__PURE__ */ new FinalizationRegistry((id: number) => {
  if (!handles.get(id)?.deref()) handles.delete(id);
});

/** The handle for a node that the wasm has just put in `slot`, or `null` for none. */
export function nodeIn(slot: number): Node | null {
  if (slot === 0) return null;
  const id = core.nodeId(slot);
  const known = handles.get(id)?.deref();
  if (known && Handle.slotOf(known) !== 0) {
    core.release(slot);
    return known;
  }
  const node = new Node(FROM_WASM, slot);
  handles.set(id, new WeakRef(node));
  pruner.register(node, id);
  return node;
}
