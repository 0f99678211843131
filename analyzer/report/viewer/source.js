// Where the timeline's data comes from.

/**
 * Numbered blocks of bytes. The timeline's block 0 is the manifest, which says what the others hold.
 * @typedef {object} Source
 * @property {(block: number) => Promise<Uint8Array>} read
 */

/**
 * @param {string} text Deflated blocks in base64, with a space after each. An empty one is fetched from `serve`.
 * @returns {Source}
 */
export function embeddedSource(text) {
  const blocks = text.split(" ");
  return {
    async read(block) {
      const binary = atob(blocks[block] || (await fetchBlock(block)));
      const deflated = new Uint8Array(binary.length).map((_, index) => binary.charCodeAt(index));
      const inflater = new DecompressionStream("deflate-raw");
      const inflated = /** @type {ReadableStream} */ (new Response(deflated).body).pipeThrough(inflater);
      return new Uint8Array(await new Response(inflated).arrayBuffer());
    },
  };
}

/** @param {number} block */
async function fetchBlock(block) {
  const response = await fetch(`blocks/${block}`);
  if (!response.ok) throw new Error(`trace-analyze serve answered ${response.status}`);
  return response.text();
}

/**
 * Block 0, which is JSON.
 * @param {Source} source
 */
export async function readFirstBlock(source) {
  return JSON.parse(new TextDecoder().decode(await source.read(0)));
}
