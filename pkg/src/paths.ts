// Tells paths from URLs, and finds the file system that only Node has.

/** Node's file system if `location` is on it, found in a way that bundlers do not see. */
export function filesFor(location: string | URL) {
  if (/^(https?|data|blob):/i.test(location.toString())) return undefined;
  return (globalThis as { process?: Partial<NodeJS.Process> }).process?.getBuiltinModule?.("node:fs");
}

/** A location as Node's file functions take it. */
export function pathOrUrl(location: string | URL): string | URL {
  return location.toString().startsWith("file:") ? new URL(location) : location;
}
