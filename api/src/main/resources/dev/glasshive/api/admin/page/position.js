// @ts-check
// Remembers where the reader was on each page of the browser's history. The browser cannot restore that by itself,
// because a page is empty until its figures arrive.

const MAX_ENTRIES = 100;

/** @typedef {{scroll: number, link: string | null}} Position `link` is the target of the link that had the focus. */

/** @type {Map<number, Position>} */
const positions = new Map();

/** @type {number | null} */
let present = null;

history.scrollRestoration = "manual";

/**
 * Notes the position on the page that is being left, which must still be shown.
 * @returns {Position | undefined} the position on the page of the present address, if the reader has been there
 */
export function switchEntry() {
  if (present !== null) {
    positions.delete(present);
    const link = document.querySelector("main a:focus")?.getAttribute("href") ?? null;
    positions.set(present, { scroll: scrollY, link });
    if (positions.size > MAX_ENTRIES) positions.delete([...positions.keys()][0]);
  }
  /** @type {number} */
  const entry = history.state?.entry ?? Math.random();
  history.replaceState({ entry }, "");
  present = entry;
  return positions.get(entry);
}

/**
 * @param {Position} position
 * @returns {void}
 */
export function restore({ scroll, link }) {
  /** @type {NodeListOf<HTMLElement>} */
  const links = document.querySelectorAll("main a");
  [...links].find(each => each.getAttribute("href") === link)?.focus({ preventScroll: true });
  scrollTo(0, scroll);
}
