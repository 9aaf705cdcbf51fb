// The address holds all that the page shows, so Back, a reload and a shared link bring it back.
// `at` is the chosen row, `top` the first in sight, `find` the search, `zoom` the pictured path.
// `open` and `shut` list the branches of the tree that were folded by hand.

const scrollPause = 150;
let scrollTimer;

// A row is named by its offset. Where several start there, ".1" names the second.
function rowName(index) {
  const later = index - rowAt(rows[index].start);
  return inHex(rows[index].start) + (later ? `.${later}` : "");
}

function rowNamed(name) {
  const [, position, later] = /^(0x[\da-f]+)(?:\.(\d+))?$/i.exec(name) ?? [];
  return position && withinRows(rowAt(Number(position)) + Number(later ?? 0));
}

function readAddress() {
  // A bare offset, as in #0x40, stands for `at`.
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1).replace(/^0x/, "at=0x")));
}

function addressWith(changes) {
  const entries = Object.entries({ ...readAddress(), ...changes });
  return `#${new URLSearchParams(entries.filter(([, value]) => value))}`;
}

// A move is a step in the browser's history.
function move(changes) {
  noteScrolling();
  const address = addressWith(changes);
  if (address !== (location.hash || "#")) history.pushState(null, "", address);
  followAddress();
}

const placeOf = (index) => ({ at: rowName(index), top: null, find: null });

// Scrolling only corrects the current step, after a pause, because browsers limit the rate.
function noteScrollingSoon() {
  clearTimeout(scrollTimer);
  scrollTimer = setTimeout(noteScrolling, scrollPause);
}

// How far a narrow window is scrolled suits only this window, so it stays out of the address.
function noteScrolling(changes = {}) {
  clearTimeout(scrollTimer);
  const isMoved = topRow() !== topRowFor(readAddress());
  const address = addressWith({ ...changes, ...(isMoved && { top: rowName(topRow()) }) });
  history.replaceState({ scrollY }, "", address);
}

function returnToAddress() {
  followAddress();
  if (history.state) scrollTo(0, history.state.scrollY);
  else if (readAddress().at || readAddress().top) revealBytes();
}

function followAddress() {
  const address = readAddress();
  showPicture(address.zoom);
  showTree(address);
  showRows(rowNamed(address.at) ?? -1, topRowFor(address));
  showSearch(address.find ?? "");
}
