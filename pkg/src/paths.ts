// Tells paths from URLs, and finds the workers' script and the modules that only Node has.

/** Node's way to its own modules, which bundlers do not see. */
export function nodeModules(): NodeJS.Process["getBuiltinModule"] | undefined {
  return (globalThis as { process?: Partial<NodeJS.Process> }).process?.getBuiltinModule;
}

/** The script of the workers, which lies beside the package's own. */
export function helperScript(): URL {
  return new URL("./helper.js", import.meta.url);
}

/** Node's file system if `location` is on it. */
export function filesFor(location: string | URL) {
  return /^(https?|data|blob):/i.test(location.toString()) ? undefined : nodeModules()?.("node:fs");
}

/** A location as Node's file functions take it. */
export function pathOrUrl(location: string | URL): string | URL {
  return location.toString().startsWith("file:") ? new URL(location) : location;
}
