// The sizes by field path, as a treemap and as a tree.

const picture = byId("picture");
const labelHeight = 19;
const characterWidth = 6.5;
const smallestOpenShare = 0.05;
let pictured = [content.tree];

// Lays tiles in rows along the shorter side, ending a row when its tiles would get less square.
function* arrange(items, total, { x, y, width, height }) {
  const areaOfByte = (width * height) / total;
  for (let first = 0; first < items.length && Math.min(width, height) >= 1; ) {
    const side = Math.min(width, height);
    const thickness = (bytes) => (bytes * areaOfByte) / side;
    const skew = (last, bytes) => {
      const ratio = (item) => (side * item.size) / bytes / thickness(bytes);
      return Math.max(ratio(items[first]), 1 / ratio(items[last]));
    };
    let end = first + 1;
    let bytes = items[first].size;
    while (end < items.length && skew(end, bytes + items[end].size) <= skew(end - 1, bytes)) {
      bytes += items[end++].size;
    }
    const across = thickness(bytes);
    const isColumn = width >= height;
    let along = 0;
    for (const item of items.slice(first, end)) {
      const length = (side * item.size) / bytes;
      yield isColumn
        ? [item, { x, y: y + along, width: across, height: length }]
        : [item, { x: x + along, y, width: length, height: across }];
      along += length;
    }
    if (isColumn) [x, width] = [x + across, width - across];
    else [y, height] = [y + across, height - across];
    first = end;
  }
}

// A path's tile holds those of its fields, or else of its largest strings and vectors.
function tilesIn(branch) {
  if (branch.children.length) return branch.children.filter((child) => child.size);
  const objects = branch.count > 1 ? branch.objects : [];
  return objects.map((object) => ({ ...object, kind: branch.kind, children: [] }));
}

function drawTile(trail, { x, y, width, height }) {
  if (width < 2 || height < 2) return;
  const branch = trail.at(-1);
  const isRoomy = width > 30 && height > labelHeight;
  const inner = isRoomy && height > 2 * labelHeight ? tilesIn(branch) : [];
  const tile = element("div", `tile ${branch.kind}${inner.length ? " parent" : ""}`);
  const name = branch.path?.match(/\[\d+\]/g)?.join("") ?? branch.path ?? branch.name;
  const size = roughly(branch.size);
  const fits = (text) => width > characterWidth * (text.length + 1);
  // An index that is cut short would read as another.
  if (isRoomy && (!branch.path || fits(name))) tile.append(name, " ");
  if (isRoomy && fits(`${name} ${size}`)) tile.append(element("span", "faint", size));
  const path = branch.path ?? (trail.slice(1).map((step) => step.name).join(".") || name);
  tile.title = `${path}\n${inBytes(branch.size)}, ${share(branch.size)}`;
  tile.style.cssText = `left: ${x}px; top: ${y}px; width: ${width}px; height: ${height}px`;
  tile.onclick = () => choose(trail);
  picture.append(tile);
  const box = { x: x + 3, y: y + labelHeight, width: width - 6, height: height - labelHeight - 3 };
  for (const [item, place] of arrange(inner, branch.size, box)) drawTile([...trail, item], place);
}

function drawPicture() {
  picture.replaceChildren();
  drawTile(pictured, { x: 0, y: 0, width: picture.clientWidth, height: picture.clientHeight });
  const crumbs = pictured.map((branch, index) => {
    const crumb = element("button", "", branch.name);
    crumb.onclick = () => choose(pictured.slice(0, index + 1));
    return crumb;
  });
  byId("crumbs").replaceChildren(...crumbs);
}

function choose(trail) {
  const branch = trail.at(-1);
  pictured = trail.length > 1 && !tilesIn(branch).length ? trail.slice(0, -1) : trail;
  drawPicture();
  if (branch.first != null) goTo(branch.first);
}

function describe({ name, type, count, shared }) {
  const notes = [type !== name && type, count > 1 && `×${grouped(count)}`];
  return [...notes, shared && `${grouped(shared)} shared`].filter(Boolean).join("  ");
}

function drawBranch(trail) {
  const branch = trail.at(-1);
  const fold = element(branch.children.length ? "button" : "span", "fold");
  const notes = element("span", "faint", describe(branch));
  const name = element("button", "name", branch.name, " ", notes);
  name.onclick = () => choose(trail);
  const line = element(
    "div",
    "branch",
    fold,
    name,
    element("span", "number", grouped(branch.size)),
    element("span", "number faint", share(branch.size)),
    element("span", "meter"),
  );
  line.style.cssText = `--depth: ${trail.length - 1}; --share: ${share(branch.size)}`;
  const children = element("div", "");
  const setOpen = (isOpen) => {
    const shown = isOpen ? branch.children : [];
    children.replaceChildren(...shown.map((child) => drawBranch([...trail, child])));
    fold.textContent = isOpen ? "▾" : "▸";
    fold.ariaExpanded = isOpen;
    fold.onclick = () => setOpen(!isOpen);
  };
  if (branch.children.length) setOpen(branch.size >= smallestOpenShare * content.size);
  return element("div", "", line, children);
}

function showSizes() {
  byId("tree").append(drawBranch([content.tree]));
  drawPicture();
  new ResizeObserver(drawPicture).observe(picture);
}
