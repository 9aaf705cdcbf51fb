// The annotated bytes. Only the rows in sight exist as elements.

const listing = byId("listing");
const rowHeight = parseFloat(getComputedStyle(listing).getPropertyValue("--row"));
const rowsAboveChosen = 3;
const rows = listRows();
let chosen = -1;

function listRows() {
  const listed = [];
  let reached = 0;
  const skip = (start, end, kind) => {
    if (start < end) listed.push({ start, kind, skipped: end - start });
  };
  for (const [start, end, kind, path, caption, lines] of content.blocks) {
    skip(reached, start, "padding");
    if (kind !== "padding") listed.push({ start, kind, path, caption, size: end - start });
    let shown = start;
    for (const [at, hex, label, value, target, ownKind] of lines) {
      const name = kind === "padding" ? kind : label;
      listed.push({ start: at, kind: ownKind ?? kind, hex, label: name, value, target });
      shown = Math.max(shown, at + hex.length / 2);
    }
    skip(shown, end, kind);
    reached = Math.max(reached, end);
  }
  skip(reached, content.size, "padding");
  return listed;
}

function asCharacters(pairs) {
  const codes = pairs.map((pair) => parseInt(pair, 16));
  return codes.map((code) => (code >= 32 && code < 127 ? String.fromCharCode(code) : "·")).join("");
}

function lineCells({ kind, hex, label, value, target }) {
  const pairs = hex.match(/../g);
  const cells = [
    element("span", "hex", element("span", "", pairs.join(" "))),
    element("span", "label", label),
    element("bdi", "", value ?? (kind === "padding" ? "" : asCharacters(pairs))),
  ];
  if (target != null) {
    const link = element("a", "", `→ ${inHex(target)}`);
    link.href = `#0x${inHex(target)}`;
    link.onclick = () => goTo(target);
    cells.push(link);
  }
  return cells;
}

function drawRow(row, index) {
  const made = element("div", `row ${row.kind}`, element("span", "place", inHex(row.start)));
  made.classList.toggle("chosen", index === chosen);
  if (row.skipped) {
    made.classList.add("skipped");
    made.append(`… ${inBytes(row.skipped)} left out of this page`);
  } else if (row.hex) {
    made.append(...lineCells(row));
  } else {
    made.classList.add("title");
    const parts = [["b", row.kind], ["span", row.path], ["bdi", row.caption]];
    made.append(...parts.filter(([, text]) => text).map(([tag, text]) => element(tag, "", text)));
    made.append(element("span", "faint", inBytes(row.size)));
  }
  return made;
}

function drawListing() {
  const first = Math.min(Math.max(Math.floor(listing.scrollTop / rowHeight), 0), rows.length - 1);
  const inSight = rows.slice(first, first + Math.ceil(listing.clientHeight / rowHeight) + 1);
  byId("rows").style.transform = `translateY(${first * rowHeight}px)`;
  byId("rows").replaceChildren(...inSight.map((row, index) => drawRow(row, first + index)));
  const marked = inSight[chosen - first] ?? rows[first];
  byId("marker").style.left = `${(100 * marked.start) / content.size}%`;
}

function chooseRow(index) {
  chosen = index;
  listing.scrollTop = (index - rowsAboveChosen) * rowHeight;
  drawListing();
}

function rowAt(position) {
  const exact = rows.findIndex((row) => row.start === position);
  return exact < 0 ? rows.findLastIndex((row) => row.start < position) : exact;
}

// Moves go through the address, so that the browser's Back button retraces them.
function goTo(position) {
  location.hash = `0x${inHex(position)}`;
  followAddress();
}

function followAddress() {
  chooseRow(rowAt(Number(location.hash.slice(1)) || 0));
}

function findNext(query) {
  if (/^(0x[\da-f]+|\d+)$/i.test(query)) {
    if (Number(query) >= content.size) return "Past the end";
    goTo(Number(query));
    return "";
  }
  const wanted = query.replace(/^\$\./, "").toLowerCase();
  const matches = rows.flatMap((row, index) => {
    const texts = [row.path, row.caption, row.label, row.value];
    return texts.some((text) => text?.toLowerCase().includes(wanted)) ? [index] : [];
  });
  if (!matches.length) return "No match";
  const next = Math.max(matches.findIndex((index) => index > chosen), 0);
  chooseRow(matches[next]);
  return `${grouped(next + 1)} of ${grouped(matches.length)}`;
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

function showBytes() {
  byId("extent").style.height = `${rows.length * rowHeight}px`;
  drawStrip();
  drawListing();
  listing.onscroll = drawListing;
  new ResizeObserver(drawListing).observe(listing);
  byId("search").onsubmit = (event) => {
    event.preventDefault();
    const query = byId("query").value.trim();
    byId("outcome").value = query && findNext(query);
  };
  window.onhashchange = followAddress;
  if (location.hash) followAddress();
}
