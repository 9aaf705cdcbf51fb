// Matches a path against the rows. It takes what `reflectfb dump --path` takes, in any case, and
// an index may be left out, so that `ops.name` means `ops[*].name`.

const selectorPattern =
  /(?:^|\.)([\p{L}\p{N}_]+)|\[(?:("(?:[^"\\]|\\.)*")|(-?\d+)|(-?\d*):(-?\d*)|\*)\]/guy;

// Gives names, indexes, and [start, stop] for a slice or `[*]`. Text that is no path gives none.
function parsePath(text) {
  const rest = text.replace(/^\$/, "");
  const found = [...rest.matchAll(selectorPattern)];
  if (sum(found.map(([whole]) => whole.length)) < rest.length) return [];
  try {
    return found.map(([, name, quoted, index, start, stop]) => {
      if (name || quoted) return (name ?? JSON.parse(quoted)).toLowerCase();
      return index ? Number(index) : [Number(start || 0), stop ? Number(stop) : Infinity];
    });
  } catch {
    return [];
  }
}

// `implied` is the field that JSON leaves out: a wrapper's only one, or a dict entry's value.
const places = content.places.map(([parent, step, member, length, implied, key]) => {
  const lower = (name) => (typeof name === "string" ? name.toLowerCase() : name);
  return { parent, step: lower(step), member: lower(member), length, implied, key: lower(key) };
});

const isNamed = (name, selector) => selector === name || content.schemaNames[selector] === name;

// Whether a selector takes any of `count` elements from `first` on, in a vector of this length.
function takesIndex(selector, first, count, length) {
  if (typeof selector === "string") return false;
  const fromStart = (index) => (index < 0 ? index + length : index);
  const [start, stop] = selector.map?.(fromStart) ?? [fromStart(selector), fromStart(selector) + 1];
  return start < first + count && first < stop;
}

// A match lists how many selectors the steps so far can have used up. A step that a path may leave
// out gives several counts. `used` is the most that the last step itself reached.
function advance(match, path, isTaken, isOptional) {
  const taken = match.counts.filter((n) => n < path.length && isTaken(path[n], path[n + 1]));
  const passed = match.counts.filter((n) => isOptional(path[n]));
  const counts = [...new Set([...taken.map((n) => n + 1), ...passed])];
  return { counts, used: Math.max(-1, ...taken) + 1 };
}

function byName(match, path, name, isOptional) {
  const next = advance(match, path, (selector) => isNamed(name, selector), () => isOptional);
  return isOptional ? { ...next, used: Math.max(next.used, match.used) } : next;
}

function byIndex(match, path, first, count, length, key) {
  const isTaken = (selector, following) => {
    // On a dict with integer keys `[3]` is a key, but `[3].value` is the fourth entry's.
    const isNumberKey = /^-?\d+$/.test(key) && !["key", "value"].includes(following);
    const isKey = typeof selector === "string" || (typeof selector === "number" && isNumberKey);
    return isKey ? String(selector) === key : takesIndex(selector, first, count, length);
  };
  return advance(match, path, isTaken, (selector) => typeof selector === "string");
}

// For each row, how many of the path's selectors lead to exactly that row.
function matchPath(path) {
  const matches = [];
  for (const { parent, step, member, key } of places) {
    const { length, implied } = places[parent] ?? {};
    let match = matches[parent] ?? { counts: [0], used: 0 };
    if (typeof step === "number") match = byIndex(match, path, step, 1, length, key);
    else if (step) match = byName(match, path, step, step === implied);
    matches.push(member ? byName(match, path, member, true) : match);
  }
  return rows.map((row) => {
    const { place } = row.title ?? row;
    let match = pathOf(row) && matches[place];
    if (!match || !match.counts.length) return 0;
    if (!row.title) return match.used;
    for (const [depth, step] of parsePath(row.label).entries()) {
      // A line may hold several numbers, or as many bytes, which have no value beside them.
      const count = row.value?.split(", ").length ?? row.hex.length / 2;
      const { length, implied } = depth ? {} : places[place];
      if (typeof step === "number") match = byIndex(match, path, step, count, length);
      else match = byName(match, path, step, step === implied);
    }
    return match.used;
  });
}
