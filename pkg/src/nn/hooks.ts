// Forward hooks. JavaScript has no `__call__`, so a module with hooks gets a `forward` of its own around its class's.

import { checkKeywords, checkSyncFunction } from "../checks.js";
import type { RemovableHandle } from "../tensor.js";

/** What registering a hook takes. */
export interface HookOptions {
  /** Whether it runs before the hooks that are already there. */
  prepend?: boolean;
}

type Forward = (...args: unknown[]) => unknown;
type Hook = (module: object, args: unknown[], output?: unknown) => unknown;

/** The hooks of one module. */
export class Hooks {
  // The lists are replaced and never changed, so that a hook may add or remove hooks while it runs.
  readonly #lists: Record<"before" | "after", readonly { hook: Hook }[]> = { before: [], after: [] };

  constructor(module: { forward: unknown }) {
    const inner = module.forward as Forward;
    const forward: Forward = (...given) => {
      let args = given;
      for (const { hook } of this.#lists.before) args = asArguments(hook(module, args) ?? args);
      let output = inner.apply(module, args);
      for (const { hook } of this.#lists.after) output = hook(module, args, output) ?? output;
      return output;
    };
    Object.defineProperty(module, "forward", { value: forward, configurable: true, writable: true });
  }

  add(op: string, when: "before" | "after", hook: unknown, options: HookOptions): RemovableHandle {
    checkSyncFunction(op, hook);
    checkKeywords(op, options, ["prepend"]);
    const [lists, entry] = [this.#lists, { hook: hook as Hook }];
    lists[when] = options.prepend ? [entry, ...lists[when]] : [...lists[when], entry];
    return {
      remove() {
        lists[when] = lists[when].filter((other) => other !== entry);
      },
    };
  }
}

function asArguments(result: unknown): unknown[] {
  return Array.isArray(result) ? result : [result];
}
