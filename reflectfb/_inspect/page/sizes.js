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

function drawBranch(trail) {
  const branch = trail.at(-1);
  const fold = element(branch.children.length ? "button" : "span", "fold");
  const notes = element("span", "faint", describe(branch));
  const name = element("button", "name", branch.name, " ", notes);
  name.onclick = () => choose(trail);
  const children = element("div", "");
  const setOpen = (isOpen) => {
    const shown = isOpen ? branch.children : [];
    children.replaceChildren(...shown.map((child) => drawBranch([...trail, child])));
    fold.textContent = isOpen ? "▾" : "▸";
    fold.ariaLabel = `Fields of ${branch.name}`;
    fold.ariaExpanded = isOpen;
    fold.onclick = () => setOpen(!isOpen);
  };
  if (branch.children.length) setOpen(branch.size >= smallestOpenShare * content.size);
  return element("div", "", sizeLine(fold, name, branch.size, trail.length - 1), children);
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
  byId("tree").append(drawBranch([content.tree]));
  byId("largest").append(...content.largest.map(drawObject));
  byId("largest").hidden = !content.largest.length;
  new ResizeObserver(drawPicture).observe(picture);
}
