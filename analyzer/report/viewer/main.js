// The timeline viewer. It draws; it does not analyse.
//
// Reading:  `source` supplies numbered blocks, `manifest` says what each holds, and `blocks` caches them decoded.
//           A block holds single calls (`chunk`), named intervals (`spans`) or a tile of the pyramid.
// Drawing:  `viewer` holds the state. For each frame it builds a `scene`, with a `raster` for each of the `rows` in
//           the `viewport`. `painter`, `overlay` and `overview` draw it, using `pen`. `describe` writes the text that
//           `panel` shows. `states` reads what samples say of the time between calls.
// Input:    `controls` and `toolbar` move the view, directly or through `guide`. `finder` searches calls out of view.
//
// A lane is one thread of one rank. Its pyramid holds each activity's share of the time, in bins of several widths,
// and is drawn where single calls are too many, or missing from the report.

import { Controls } from "./controls.js";
import { Guide } from "./guide.js";
import { element } from "./markup.js";
import { showFailure } from "./panel.js";
import { embeddedSource, readFirstBlock } from "./source.js";
import { Toolbar } from "./toolbar.js";
import { Viewer } from "./viewer.js";

/** @import { Manifest } from "./manifest.js" */

try {
  const source = embeddedSource(element("#blocks").textContent ?? "");
  const viewer = new Viewer(source, /** @type {Manifest} */ (await readFirstBlock(source)));
  const guide = new Guide(source, viewer);
  new Controls(viewer, guide);
  new Toolbar(viewer, guide);
} catch (error) {
  showFailure(error);
}
