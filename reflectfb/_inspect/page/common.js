// What the other scripts share. Text enters the page only through `element`, and so stays text.

const content = JSON.parse(document.getElementById("content").textContent);
const byId = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

// Redrawing replaces the element that has the focus, so `heir` names the one that gets it.
function keepingFocus(parent, redraw, heir) {
  const focused = document.activeElement;
  const isInside = focused !== parent && parent.contains(focused);
  redraw();
  if (isInside) heir(focused).focus({ preventScroll: true });
}

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const grouped = (number) => number.toLocaleString("en-US");
const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
const inBytes = (size) => counted(size, "byte");
const share = (size) => `${((100 * size) / content.size).toFixed(1)}%`;

function roughly(size) {
  const power = Math.floor(Math.log10(size || 1) / 3);
  return power ? `${(size / 1000 ** power).toFixed(1)} ${"kMGT"[power - 1]}B` : `${size} B`;
}

const hexDigits = Math.max(4, content.size.toString(16).length);
const inHex = (position) => `0x${position.toString(16).padStart(hexDigits, "0")}`;
