// @ts-check
// Changes only what differs, so that a refresh keeps the focus, the selection and whatever the reader has unfolded.

/**
 * Makes the children of an element look like the given ones. A child with `data-key` takes over the old child with that
 * key, wherever that stood, so the focus stays with a model whose row has moved. The other children are paired in order.
 * Listeners are not carried over.
 * @param {Element} parent
 * @param {...(Node | string)} children
 * @returns {void}
 */
export function update(parent, ...children) {
  const focused = document.activeElement;
  patchChildren(parent, children.map(child => (child instanceof Node ? child : new Text(child))));
  if (focused instanceof HTMLElement && focused !== document.activeElement) {
    // If its row has gone, the focus goes to the list and not to the next model, which Enter would open by mistake.
    const heir = focused.isConnected ? focused : parent.closest("[tabindex]");
    if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
  }
}

/**
 * @param {Element} parent
 * @param {Node[]} fresh
 * @returns {void}
 */
function patchChildren(parent, fresh) {
  /** @type {Map<string, ChildNode[]>} */
  const unused = new Map();
  parent.childNodes.forEach(node => unused.set(identity(node), [...(unused.get(identity(node)) ?? []), node]));
  const wanted = fresh.map(child => {
    const old = unused.get(identity(child))?.shift();
    if (old && !old.isEqualNode(child)) patch(old, child);
    return old ?? child;
  });
  unused.forEach(nodes => nodes.forEach(node => node.remove()));
  wanted.forEach((node, index) => {
    if (parent.childNodes[index] !== node) parent.insertBefore(node, parent.childNodes[index] ?? null);
  });
}

/**
 * @param {Node} old
 * @param {Node} fresh
 * @returns {void}
 */
function patch(old, fresh) {
  if (!(old instanceof HTMLElement && fresh instanceof HTMLElement)) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    // The content security policy forbids setting this one as an attribute.
    else if (name === "style") old.style.cssText = value;
    else old.setAttribute(name, value);
  }
  patchChildren(old, [...fresh.childNodes]);
}

/**
 * @param {Node} node
 * @returns {string}
 */
function identity(node) {
  return `${node.nodeName} ${node instanceof HTMLElement ? (node.dataset.key ?? "") : ""}`;
}
