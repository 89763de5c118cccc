// A file's bytes behind one interface, whether they are arriving, in memory or on disk.

import { CressetError } from "../error.js";

/** The bytes of one file. They stay outside the wasm's memory. */
export interface Bytes {
  /** The size, where that is certain from the start. */
  readonly size: number | undefined;
  /** The size, or what a server says of it. */
  readonly expectedSize: number | undefined;
  /** Waits for the bytes before `end`, and gives `end`, or the size if that is less. */
  reach(end: number): Promise<number>;
  /** Bytes that have been reached. The array is valid until the next call. */
  read(offset: number, length: number): Uint8Array;
  /** Says that nothing before `offset` will be read again. */
  forget(offset: number): void;
  close(): void;
}

/** Hears how many bytes have been loaded so far. It may throw, to abort. */
export type Report = (loaded: number, total: number | undefined) => void;

/** Bytes that are all there, and are counted as loaded when they are reached. */
export function present(size: number, read: Bytes["read"], report: Report, close = () => undefined as unknown): Bytes {
  const reach = (end: number) => {
    report(Math.min(end, size), size);
    return Promise.resolve(Math.min(end, size));
  };
  return { size, expectedSize: size, reach, read, forget: () => undefined, close };
}

/** Bytes from a stream, which is read only as far as they are wanted. */
export class Streamed implements Bytes {
  readonly #reader: ReadableStreamDefaultReader<Uint8Array>;
  readonly #report: Report;
  #chunks: { offset: number; bytes: Uint8Array }[] = [];
  #received = 0;
  #buffer = new Uint8Array();

  constructor(
    stream: ReadableStream<Uint8Array>,
    readonly size: number | undefined,
    readonly expectedSize: number | undefined,
    report: Report,
  ) {
    this.#reader = stream.getReader();
    this.#report = report;
  }

  async reach(end: number): Promise<number> {
    while (this.#received < end) {
      const { value: bytes } = await this.#reader.read().catch((cause: unknown) => {
        throw new CressetError("format", `it is cut short: the transfer broke off after ${this.#received} bytes`, {
          cause,
        });
      });
      if (!bytes) return this.#received;
      this.#chunks.push({ offset: this.#received, bytes });
      this.#received += bytes.length;
      // Of a compressed response, a server gives the compressed size.
      this.#report(this.#received, this.#received <= (this.expectedSize ?? -1) ? this.expectedSize : undefined);
    }
    return end;
  }

  read(offset: number, length: number): Uint8Array {
    if (this.#buffer.length < length) this.#buffer = new Uint8Array(length);
    for (const chunk of this.#chunks) {
      const [from, to] = [Math.max(offset - chunk.offset, 0), offset + length - chunk.offset];
      if (to <= 0) break;
      if (from < chunk.bytes.length) this.#buffer.set(chunk.bytes.subarray(from, to), chunk.offset + from - offset);
    }
    return this.#buffer.subarray(0, length);
  }

  forget(offset: number): void {
    this.#chunks = this.#chunks.filter((chunk) => chunk.offset + chunk.bytes.length > offset);
  }

  close(): void {
    this.#reader.cancel().catch(() => undefined);
  }
}
