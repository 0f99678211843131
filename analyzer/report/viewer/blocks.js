// A cache of decoded blocks. `get` never waits: it starts reading a missing block, and `onReady` is called later.

/** @import { Source } from "./source.js" */

/** @template Decoded */
export class Blocks {
  /** @type {Map<number, Decoded | undefined>} Least recently used first; `undefined` while being read. */
  #cache = new Map();
  #usedThisFrame = 0;
  pending = 0;

  /**
   * @param {Source} source
   * @param {(bytes: Uint8Array) => Decoded} decode
   * @param {{spare: number, onReady: () => void, onError: (error: unknown) => void}} options
   *   `spare` is how many blocks to keep beyond those in view.
   */
  constructor(source, decode, options) {
    this.source = source;
    this.decode = decode;
    this.options = options;
  }

  /** @param {number} block */
  get(block) {
    const decoded = this.#cache.get(block);
    if (!this.#cache.delete(block)) this.#read(block);
    this.#cache.set(block, decoded);
    this.#usedThisFrame++;
    return decoded;
  }

  /** Forgets the oldest blocks, but never one that the frame used. */
  endFrame() {
    for (const block of this.#cache.keys()) {
      if (this.#cache.size <= this.#usedThisFrame + this.options.spare) break;
      this.#cache.delete(block);
    }
    this.#usedThisFrame = 0;
  }

  /** @param {number} block */
  async #read(block) {
    this.pending++;
    try {
      const bytes = await this.source.read(block);
      if (this.#cache.has(block)) this.#cache.set(block, this.decode(bytes));
    } catch (error) {
      this.options.onError(error);
    }
    this.pending--;
    this.options.onReady();
  }
}
