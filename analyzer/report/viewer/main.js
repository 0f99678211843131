// The timeline viewer. It draws; it does not analyse.
//
// Data flows from a `source`, as its `manifest` says, through decoded `blocks` (`chunk`s of calls, tiles of shares,
// `spans`) into a `scene` of `raster`s for the `rows` in the `viewport`. The `viewer` has the `painter`, `overlay` and
// `overview` draw it with a `pen`, and `describe` puts it in words for the `panel`. The `controls` and the `toolbar`
// move the view, or ask the `guide`, whose `finder` reads calls that are out of sight.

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
