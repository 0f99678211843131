// Runs the viewer's modules from inside the page, where relative imports have no files to refer to.

/** @param {Record<string, string>} sources Each module's text, by the name under which it is imported. */
export async function load(sources) {
  /** @type {Record<string, string>} */
  const addresses = {};
  /** @type {(name: string) => string} */
  const addressOf = (name) => {
    if (!addresses[name]) {
      const linked = sources[name].replace(/(?<=^import [^;]* from ")[^"]+/gm, addressOf);
      addresses[name] = URL.createObjectURL(new Blob([linked], { type: "text/javascript" }));
    }
    return addresses[name];
  };
  // The views and the flame graph listen to the timeline, so they come first.
  await import(addressOf("./views.js"));
  await import(addressOf("./flame.js"));
  await import(addressOf("./main.js"));
}
