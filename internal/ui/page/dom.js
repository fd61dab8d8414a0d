// Everything on the page is made here, from elements and text nodes. No string is ever parsed as markup.

/** Makes an element. Children are elements, text or lists of them; null, undefined and false are left out. */
export function h(spec, attributes, ...children) {
  const [tag, ...classes] = spec.split(".");
  const drawn = tag === "svg" || tag === "path";
  const element = document.createElementNS(`http://www.w3.org/${drawn ? "2000/svg" : "1999/xhtml"}`, tag);
  if (attributes?.constructor !== Object) {
    children.unshift(attributes);
    attributes = {};
  }
  for (const [name, value] of Object.entries(attributes)) {
    if (present(value)) setAttribute(element, name, value);
  }
  element.classList.add(...classes);
  for (const child of children.flat(Infinity).filter(present)) {
    element.append(child instanceof Node ? child : printable(String(child)));
  }
  return element;
}

const present = (value) => value !== null && value !== undefined && value !== false;

function setAttribute(element, name, value) {
  if (name === "style") element.style.cssText = value; // The content security policy refuses the attribute itself.
  else element.setAttribute(name, value);
}

/** Drops a terminal's colours, and shows the characters that would hide or reorder their neighbours. */
function printable(text) {
  return text
    .replace(/\x1b\[[\d;]*[mK]/g, "")
    .replace(/\r\n?/g, "\n")
    .replace(/[\0-\x08\x0b-\x1f]/g, (c) => String.fromCharCode(0x2400 + c.charCodeAt(0)))
    .replace(/[\u202a-\u202e\u2066-\u2069]/g, "\ufffd");
}

/** Makes shown's children like fresh's, touching only what differs, so that selection, focus and scrolling stay. */
export function update(shown, fresh) {
  const olds = [...shown.childNodes], news = [...fresh.childNodes];
  olds.slice(news.length).forEach((old) => old.remove());
  news.forEach((node, i) => {
    const old = olds[i];
    if (!old) shown.append(node);
    else if (old.nodeName !== node.nodeName) old.replaceWith(node);
    else if (old instanceof Element) updateElement(old, node);
    else if (old.data !== node.data) old.data = node.data;
  });
}

function updateElement(old, fresh) {
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) setAttribute(old, name, value);
  }
  if (old instanceof HTMLInputElement && old !== document.activeElement) old.value = fresh.value;
  update(old, fresh);
}
