// The sizes by field path as a tree, and the list of the largest strings and vectors.

const smallestOpenShare = 0.05;

function describe({ name, type, count, shared }) {
  const notes = [type !== name && type, count > 1 && `×${grouped(count)}`];
  return [...notes, shared && `${grouped(shared)} shared`].filter(Boolean).join("  ");
}

function sizeLine(fold, name, size, depth) {
  const line = element(
    "div",
    "branch",
    fold,
    name,
    element("span", "number", grouped(size)),
    element("span", "number faint", share(size)),
    element("span", "meter"),
  );
  line.style.cssText = `--depth: ${depth}; --share: ${share(size)}`;
  name.title = name.textContent;
  return line;
}

const listed = (paths) => paths?.split(",") ?? [];

// Unless it was folded by hand, a branch is open if it is large, or on the way to the pictured one.
function isOpen(trail, { open, shut }) {
  const path = pathAlong(trail) || "$";
  const isLarge = trail.at(-1).size >= smallestOpenShare * content.size;
  const isUsuallyOpen = isLarge || pictured.includes(trail.at(-1));
  return listed(open).includes(path) || (isUsuallyOpen && !listed(shut).includes(path));
}

function toggle(trail) {
  const [address, path] = [readAddress(), pathAlong(trail) || "$"];
  const others = (paths) => listed(paths).filter((other) => other !== path);
  const [open, shut] = [others(address.open), others(address.shut)];
  (isOpen(trail, address) ? shut : open).push(path);
  noteScrolling({ open: open.join(), shut: shut.join() });
  showTree(readAddress());
}

function drawBranch(trail, address) {
  const branch = trail.at(-1);
  const fold = element(branch.children.length ? "button" : "span", "fold");
  const notes = element("span", "faint", describe(branch));
  const name = element("button", "name", branch.name, " ", notes);
  name.onclick = () => choose(trail);
  [fold.id, name.id] = ["fold", "name"].map((part) => `${part}:${pathAlong(trail)}`);
  const shown = isOpen(trail, address) ? branch.children : [];
  if (branch.children.length) {
    fold.textContent = shown.length ? "▾" : "▸";
    fold.ariaLabel = `Fields of ${branch.name}`;
    fold.ariaExpanded = shown.length > 0;
    fold.onclick = () => toggle(trail);
  }
  const children = shown.map((child) => drawBranch([...trail, child], address));
  const line = sizeLine(fold, name, branch.size, trail.length - 1);
  return element("div", "", line, element("div", "", ...children));
}

function showTree(address) {
  const draw = () => byId("tree").replaceChildren(drawBranch([content.tree], address));
  keepingFocus(byId("tree"), draw, (focused) => byId(focused.id) ?? byId("name:"));
}

function drawObject({ path, size, first }) {
  const name = element("button", "name", path);
  name.onclick = () => {
    goTo(first);
    revealBytes();
  };
  return sizeLine(element("span", "fold"), name, size, 0);
}

function startSizes() {
  byId("largest").append(...content.largest.map(drawObject));
  byId("largest").hidden = !content.largest.length;
  new ResizeObserver(drawPicture).observe(picture);
}
