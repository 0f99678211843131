// The view as the part of the page's address after `#`, so that it survives a reload and can be sent to someone.

/** @import { CallEntry, Span } from "./manifest.js" */
/** @import { Grouping } from "./rows.js" */

/**
 * @typedef {object} Bookmark
 * @property {Span} [span]
 * @property {Grouping} [grouping]
 * @property {string[]} open
 * @property {number} top The first row in view.
 * @property {CallEntry} [selected]
 * @property {Span} [measured]
 * @property {number} [chainIndex] Indexes the manifest's wait chains.
 * @property {string} query
 * @property {string[]} hidden The layers that are switched off.
 */

/** @param {Bookmark} bookmark */
export function toHash({ span, grouping, open, top, selected, measured, chainIndex, query, hidden }) {
  /** @param {Span | undefined} it */
  const times = (it) => it && `${Math.round(it.from)}_${Math.round(it.until)}`;
  const fields = {
    ns: times(span),
    rows: grouping,
    open: open.join("_"),
    top: top > 0 && String(top),
    call: selected && `${times(selected)}_${selected.lane}`,
    measure: times(measured),
    story: chainIndex?.toString(),
    find: query,
    hide: hidden.join("_"),
  };
  return `#${new URLSearchParams(Object.entries(fields).flatMap(([name, value]) => (value ? [[name, value]] : [])))}`;
}

/**
 * Ignores invalid fields, since anyone can edit an address.
 * @param {string} hash
 * @param {number} lanes
 * @returns {Bookmark}
 */
export function fromHash(hash, lanes) {
  const fields = new URLSearchParams(hash.slice(1));
  /** @param {string} name */
  const words = (name) => fields.get(name)?.split("_") ?? [];
  /** @param {string} name */
  const numbers = (name) => words(name).map((word) => (/^\d{1,18}$/.test(word) ? Number(word) : NaN));
  /** @param {number[]} ends */
  const span = ([from, until]) => (from <= until ? { from, until } : undefined);
  const [call, lane] = [span(numbers("call")), numbers("call")[2]];
  return {
    span: span(numbers("ns")),
    grouping: /** @type {const} */ (["ranks", "hosts", "alike"]).find((it) => it === fields.get("rows")),
    open: words("open"),
    top: numbers("top")[0] || 0,
    selected: call && lane < lanes ? { ...call, lane } : undefined,
    measured: span(numbers("measure")),
    chainIndex: numbers("story").find(Number.isFinite),
    query: fields.get("find") ?? "",
    hidden: words("hide"),
  };
}
