// Fetches a file whole, with progress.

/** @param onChunk gets the size of each piece that arrives */
export async function download(url: string, onChunk?: (bytes: number) => unknown): Promise<Blob> {
  const response = await fetch(url).catch((cause: unknown) => {
    throw new Error(`Cannot download ${url}: ${String(cause)}`, { cause });
  });
  if (!response.ok) throw new Error(`Cannot download ${url}: status ${response.status}`);
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    async transform(chunk, controller) {
      controller.enqueue(chunk);
      await onChunk?.(chunk.length);
    },
  });
  return new Response(response.body?.pipeThrough(counter)).blob();
}
