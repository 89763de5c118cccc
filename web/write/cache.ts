// The models in the browser's cache. `torch.load` puts the weights there, and the small files go beside them.

/** The one that `torch.load` uses. */
const CACHE = "cresset";
export const WEIGHTS = "model.safetensors";

export interface KeptModel {
  folder: string;
  bytes: number;
}

/** A page that is not secure has no cache, and a browser may forbid one. */
export async function openCache(): Promise<Cache | undefined> {
  return "caches" in globalThis ? caches.open(CACHE).catch(() => undefined) : undefined;
}

export async function keptModels(): Promise<KeptModel[]> {
  const cache = await openCache();
  if (!cache) return [];
  const weights = (await cache.keys()).filter(({ url }) => url.endsWith(`/${WEIGHTS}`));
  const models = weights.map(async ({ url }) => ({
    folder: folderOf(url),
    // A blob from the cache is only a handle, so this reads nothing.
    bytes: (await (await cache.match(url))?.blob())?.size ?? 0,
  }));
  return Promise.all(models);
}

export async function deleteModel(folder: string): Promise<void> {
  const cache = await openCache();
  if (!cache) return;
  for (const { url } of await cache.keys()) if (folderOf(url) === folder) await cache.delete(url);
}

function folderOf(url: string): string {
  return new URL(".", url).href;
}
