// How a program's flat inputs and outputs nest in lists and dicts: PyTorch's `TreeSpec`.

/** A leaf is `null`. */
export type Tree = null | Tree[] | Map<string, Tree>;

interface Spec {
  type: string | null;
  context: unknown;
  children_spec: Spec[];
}

export function parseTree(text: string): Tree {
  return fromSpec((JSON.parse(text) as [version: number, Spec])[1]);
}

function fromSpec({ type, context, children_spec }: Spec): Tree {
  if (type === null) return null;
  const children = children_spec.map(fromSpec);
  // A context is JSON, JSON in a string, or a class's name. Those with keys have them in one of three places.
  const isJson = typeof context === "string" && /^[[{]/.test(context);
  const parsed = Object(isJson ? JSON.parse(context) : context) as Record<string, unknown>;
  const keys = [parsed[0], parsed.dict_context, parsed].find((place): place is unknown[] => Array.isArray(place));
  if (keys?.length !== children.length) return children;
  return new Map(children.map((child, at) => [String(keys[at]), child]));
}

/** The name of each leaf, such as `batch.masks[0]`. */
export function leafNames(tree: Tree, path = ""): string[] {
  if (tree === null) return [path];
  if (Array.isArray(tree)) return tree.flatMap((item, at) => leafNames(item, `${path}[${at}]`));
  return [...tree].flatMap(([key, item]) => leafNames(item, path ? `${path}.${key}` : key));
}

/** Nests `leaves`, which it uses up. */
export function nest(tree: Tree, leaves: unknown[]): unknown {
  if (tree === null) return leaves.shift();
  if (Array.isArray(tree)) return tree.map((item) => nest(item, leaves));
  return Object.fromEntries([...tree].map(([key, item]) => [key, nest(item, leaves)]));
}

/** The leaves of `nested`, in the tree's order. */
export function flatten(tree: Tree, nested: unknown): unknown[] {
  if (tree === null) return [nested];
  return [...tree.entries()].flatMap(([key, item]) => flatten(item, (nested as Record<string, unknown>)[key]));
}
