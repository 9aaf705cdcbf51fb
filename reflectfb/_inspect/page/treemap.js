// The sizes by field path as a treemap. A trail lists the branches from the root to one of them.

const picture = byId("picture");
const labelHeight = 19;
const characterWidth = 6.8;
const smallestArea = 160;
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
function partsOf(branch) {
  if (branch.children.length) return branch.children.filter((child) => child.size);
  const objects = branch.objects?.length > 1 ? branch.objects : [];
  return objects.map((object) => ({ ...object, kind: branch.kind, children: [] }));
}

// The parts that are large enough to see, and one tile for the rest, so that no area is blank.
function tilesIn(branch, area) {
  const parts = partsOf(branch).filter((part) => (area * part.size) / branch.size >= smallestArea);
  const rest = branch.size - sum(parts.map((part) => part.size));
  if (parts.length && rest) {
    parts.push({ name: "(smaller ones)", kind: "rest", size: rest, children: [] });
  }
  return parts.sort((one, other) => other.size - one.size);
}

const pathAlong = (trail) => trail.slice(1).map((branch) => branch.name).join(".");

function drawTile(trail, { x, y, width, height }) {
  const branch = trail.at(-1);
  const isRoomy = width > 30 && height > labelHeight;
  const box = { x: x + 3, y: y + labelHeight, width: width - 6, height: height - labelHeight - 3 };
  const inner = isRoomy && box.height > labelHeight ? tilesIn(branch, box.width * box.height) : [];
  const tile = element("button", `tile ${branch.kind}${inner.length ? " parent" : ""}`);
  const name = branch.path?.match(/\[\d+\]/g)?.join("") ?? branch.path ?? branch.name;
  const size = roughly(branch.size);
  const fits = (text) => width > characterWidth * (text.length + 1);
  // An index that is cut short would read as another.
  if (isRoomy && (!branch.path || fits(name))) {
    tile.append(element("span", "", name, fits(`${name}  ${size}`) ? `  ${size}` : ""));
  }
  const path = branch.path ?? (pathAlong(trail) || name);
  tile.title = tile.ariaLabel = `${path}\n${inBytes(branch.size)}, ${share(branch.size)}`;
  // The keyboard stops only at tiles with a label. Zooming in gives the others theirs.
  tile.tabIndex = tile.firstChild ? 0 : -1;
  tile.style.cssText = `left: ${x}px; top: ${y}px; width: ${width}px; height: ${height}px`;
  tile.onclick = () => choose(trail);
  picture.append(tile);
  for (const [item, place] of arrange(inner, branch.size, box)) drawTile([...trail, item], place);
}

function drawPicture() {
  const draw = () => {
    picture.replaceChildren();
    drawTile(pictured, { x: 0, y: 0, width: picture.clientWidth, height: picture.clientHeight });
  };
  const sameTile = (old) => [...picture.children].find((tile) => tile.title === old.title);
  keepingFocus(picture, draw, (focused) => sameTile(focused) ?? picture.firstChild);
  const crumbs = pictured.map((branch, index) => {
    const crumb = element("button", "", branch.name);
    crumb.onclick = () => choose(pictured.slice(0, index + 1));
    return crumb;
  });
  const bar = byId("crumbs");
  keepingFocus(bar, () => bar.replaceChildren(...crumbs), () => crumbs.at(-1));
  bar.scrollLeft = bar.scrollWidth;
}

function showPicture(path = "") {
  pictured = [content.tree];
  for (const name of path.split(".")) {
    const child = pictured.at(-1).children.find((branch) => branch.name === name);
    if (child) pictured.push(child);
  }
  drawPicture();
}

// Zooms in on a branch, or on its parent if it has no parts, and shows its first bytes.
function choose(trail) {
  const branch = trail.at(-1);
  const isLeaf = !partsOf(branch).length;
  const hasBytes = branch.first != null;
  const zoom = pathAlong(isLeaf ? trail.slice(0, -1) : trail);
  move({ zoom, ...(hasBytes && placeOf(rowAt(branch.first))) });
  if (isLeaf && hasBytes) revealBytes();
}
