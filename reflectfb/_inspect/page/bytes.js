// The annotated bytes. Only the rows in sight exist as elements.
//
// A row wraps when it is too long, so rows differ in height. The scroll bar counts each as
// `rowHeight` and only says which row is on top; the rows are drawn from there on.

const listing = byId("listing");
const rowHeight = parseFloat(getComputedStyle(listing).getPropertyValue("--row"));
const rowsAboveChosen = 2;
let chosen = -1;

const withinRows = (index) => Math.min(Math.max(index, 0), rows.length - 1);
// On a zoomed screen the scroll position may fall just short of the one that was set.
const topRow = () => withinRows(Math.floor((listing.scrollTop + 1) / rowHeight));
const topRowFor = ({ at, top }) =>
  rowNamed(top) ?? withinRows((rowNamed(at) ?? 0) - rowsAboveChosen);

function asCharacters(hex) {
  const show = (code) => (code >= 32 && code < 127 ? String.fromCharCode(code) : "·");
  return bytesOf(hex).map(show).join("");
}

function linkTo(position) {
  const link = element("a", "", `→ ${inHex(position)}`);
  link.href = `#${inHex(position)}`;
  link.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    goTo(position);
    focusChosen();
    revealBytes();
  };
  return link;
}

function rowCells(row) {
  const noteOf = (...parts) => element("span", "note", ...parts);
  if (row.skipped) return [noteOf(`… ${inBytes(row.skipped)} left out of this page`)];
  if (!row.hex) {
    const parts = [["b", row.kind], ["span", row.path], ["bdi", row.caption]];
    const named = parts.filter(([, text]) => text).map(([tag, text]) => element(tag, "", text));
    return [noteOf(...named, element("span", "faint", inBytes(row.size)))];
  }
  const value = row.value ?? (row.kind === "padding" ? "" : asCharacters(row.hex));
  const note = noteOf(element("span", "label", row.label), element("bdi", "", value));
  if (row.target != null) note.append(linkTo(row.target));
  return [element("span", "hex", element("span", "", pairsOf(row.hex).join(" "))), note];
}

function drawRow(index) {
  const row = rows[index];
  const variant = row.skipped ? " skipped" : row.hex ? "" : " title";
  const place = element("span", "place", inHex(row.start));
  const made = element("div", `row ${row.kind}${variant}`, place, ...rowCells(row));
  made.classList.toggle("chosen", index === chosen);
  made.dataset.index = index;
  made.tabIndex = -1;
  return made;
}

function drawListing() {
  const [sight, first] = [byId("rows"), topRow()];
  const count = Math.min(Math.ceil(listing.clientHeight / rowHeight) + 1, rows.length - first);
  const drawn = Array.from({ length: count }, (_, index) => drawRow(first + index));
  const draw = () => {
    sight.style.height = `${listing.clientHeight}px`;
    byId("extent").style.height = `${(rows.length - 1) * rowHeight + listing.clientHeight}px`;
    sight.replaceChildren(...drawn);
    const scrolledOff = listing.scrollTop / rowHeight - first;
    drawn[0].style.marginTop = `${-scrolledOff * drawn[0].offsetHeight}px`;
    for (const row of drawn.filter((row) => row.offsetTop >= listing.clientHeight)) row.remove();
  };
  keepingFocus(sight, draw, (focused) => {
    const row = drawn[focused.closest(".row").dataset.index - first];
    return row?.isConnected ? (focused.matches("a") ? row.querySelector("a") : row) : listing;
  });
  const marked = rows[drawn[chosen - first]?.isConnected ? chosen : first];
  byId("marker").style.left = `${(100 * marked.start) / content.size}%`;
}

function showRows(index, top) {
  chosen = index;
  listing.scrollTop = top * rowHeight;
  drawListing();
}

const goTo = (position) => move(placeOf(rowAt(position)));

const focusChosen = () => byId("rows").querySelector(".chosen")?.focus({ preventScroll: true });

// In a narrow window the bytes are below the sizes, and may be out of sight. The focus comes along.
function revealBytes() {
  const before = scrollY;
  byId("bytes").scrollIntoView({ block: "nearest" });
  if (scrollY !== before && byId("sizes").contains(document.activeElement)) focusChosen();
}

// The browser would turn a page as if no row wrapped, and so pass over some.
function turnPage(direction) {
  const [sight, first] = [byId("rows"), topRow()];
  let top = first;
  for (let filled = 0; top === withinRows(top + direction) - direction; top += direction) {
    const row = sight.appendChild(drawRow(direction > 0 ? top : top - 1));
    filled += row.offsetHeight;
    row.remove();
    if (filled > listing.clientHeight && top !== first) break;
  }
  showRows(chosen, top);
}

function drawStrip() {
  const canvas = byId("strip").firstElementChild;
  canvas.width = content.strip.length;
  const context = canvas.getContext("2d");
  for (const kind of new Set(content.strip)) {
    canvas.className = kind;
    context.fillStyle = getComputedStyle(canvas).getPropertyValue("--kind");
    content.strip.forEach((cell, x) => cell === kind && context.fillRect(x, 0, 1, 1));
  }
  canvas.onclick = (event) => goTo(Math.floor((event.offsetX / canvas.clientWidth) * content.size));
}

function startBytes() {
  drawStrip();
  drawListing();
  listing.onscroll = () => {
    drawListing();
    noteScrollingSoon();
  };
  listing.onkeydown = (event) => {
    const direction = { PageDown: 1, PageUp: -1, " ": event.shiftKey ? -1 : 1 }[event.key];
    if (!direction || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    turnPage(direction);
  };
  byId("query").addEventListener("keydown", ({ key }) => key === "Escape" && findNext(""));
  byId("query").addEventListener("input", ({ target }) => target.value || findNext(""));
  new ResizeObserver(drawListing).observe(listing);
  byId("search").onsubmit = (event) => {
    event.preventDefault();
    findNext(byId("query").value.trim());
  };
}
