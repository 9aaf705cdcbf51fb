// Finds rows by path, by text or by offset, and says why when there is none.

const withoutIndexes = (path) => path.replace(/\[[\d*]*\]/g, "");
const byIndexes = new Intl.Collator("en", { numeric: true }).compare;
let searchable, lastSearch;

// The path of the value in a row. A vtable, a length and raw bytes have no path of their own.
function pathOf(row) {
  const { kind, path } = row.title ?? row;
  if (!path || kind === "vtable" || row.skipped) return "";
  if (!row.title) return path;
  const isValue = kind === "vector" ? row.label.startsWith("[") : row.kind === kind;
  if (!isValue || ["string", "header", "outside"].includes(kind)) return "";
  return `${path}${kind === "vector" ? "" : "."}${row.label}`.replace(/^\$\./, "");
}

// A title stands for the text in its section, which may run over several lines.
function textOf(row) {
  if (row.title) return `${row.label}\n${row.value ?? ""}`;
  const raw = row.lines?.filter((line) => line.value == null).flatMap((line) => bytesOf(line.hex));
  return `${row.caption ?? ""}\n${new TextDecoder().decode(new Uint8Array(raw ?? []))}`;
}

function listSearchable() {
  const paths = rows.map((row) => pathOf(row).toLowerCase());
  const titles = new Set(paths.filter((_, index) => !rows[index].title));
  return rows.map((row, index) => {
    // An offset has the path of what it leads to, and that is the better match.
    const path = row.title && titles.has(paths[index]) ? "" : paths[index];
    return { path, general: withoutIndexes(path), text: textOf(row).toLowerCase() };
  });
}

const rowsWhere = (test) => searchable.flatMap((entry, index) => (test(entry, index) ? [index] : []));

// Each step through the matches asks again, and a large page takes a moment to search.
function search(query) {
  if (lastSearch?.query !== query) lastSearch = { query, ...searchAnew(query) };
  return lastSearch;
}

// Gives the matching rows, and a function that describes one of them, or that there is none.
function searchAnew(query) {
  if (/^0x[\da-f]+$/i.test(query)) return byOffset(Number(query));
  searchable ??= listSearchable();
  const text = query.toLowerCase();
  const path = text.replace(/^\$\.?(?=.)/, "");
  const general = /\[\d/.test(path) ? path : withoutIndexes(path);
  const selectors = parsePath(query);
  const used = matchPath(selectors);
  const escaped = JSON.stringify(text).slice(1, -1);
  const isInText = (entry) => entry.text.includes(text) || entry.text.includes(escaped);
  const isPath = (entry, index) => entry.path && used[index] && used[index] === selectors.length;
  const isInPath = (entry) => entry.path.includes(path) || entry.general.includes(general || path);
  // The best matches come first. A whole path does not also find all that is under it.
  const exact = rowsWhere(isPath).sort((a, b) => byIndexes(searchable[a].path, searchable[b].path));
  const inText = rowsWhere(isInText);
  const inTitles = inText.filter((index) => !rows[index].title);
  const inPaths = exact.length ? [] : rowsWhere(isInPath);
  const matches = [...new Set([...exact, ...inTitles, ...inText, ...inPaths])];
  if (/^\d+$/.test(query) && Number(query) < content.size) return orOffset(matches, Number(query));
  return matches.length ? { matches, note: () => "" } : byNearestPath(selectors, used, query);
}

function byOffset(position) {
  if (position >= content.size) return { matches: [], note: () => "Past the end of the file" };
  const index = rowAt(position);
  return { matches: [index], note: () => (rows[index].skipped ? "Left out of this page" : "") };
}

// Error messages give offsets in decimal, so digits also name one, after their matches as text.
function orOffset(matches, position) {
  const index = rowAt(position);
  const note = `Read as the decimal offset ${grouped(position)}, which is ${inHex(position)}`;
  return {
    matches: [...matches.filter((match) => match !== index), index],
    note: (match) => (match === index ? note : ""),
  };
}

// Goes as far along a path as the page can, and says why it ends there.
function byNearestPath(selectors, used, query) {
  const leftOut = `Left out of this page; see reflectfb dump --path '${query}'`;
  const found = (index, note) => ({ matches: [index], note: () => note });
  const most = used.reduce((a, b, index) => (searchable[index].path ? Math.max(a, b) : a), 0);
  if (!most) {
    const isWhole = !rows.some((row) => row.skipped);
    const note = isWhole ? "No match" : "No match on this page, which leaves out part of the file";
    return { matches: [], note: () => note };
  }
  const [index] = rowsWhere((entry, at) => entry.path && used[at] === most);
  const [row, next] = [rows[index], selectors[most]];
  if (row.target != null) {
    const target = rows[rowAt(row.target)];
    return found(index, target.path ? `${pathOf(row)} is shared with ${target.path}` : leftOut);
  }
  if (row.title) return found(index, `${pathOf(row)} has no parts`);
  const { length } = places[row.place];
  if (!row.elementSize || typeof next !== "number") {
    const isCut = row.elementSize && content.omitted;
    return found(index, isCut ? leftOut : `${row.path} stores no such part`);
  }
  if (next >= length || next < -length) return found(index, `${row.path} is ${row.caption}`);
  const position = row.start + row.size - (next < 0 ? -next : length - next) * row.elementSize;
  return found(rows.findLastIndex((other) => other.start <= position), leftOut);
}

function findNext(query) {
  const { matches } = query ? search(query) : { matches: [] };
  const next = query === readAddress().find ? matches.indexOf(chosen) + 1 : 0;
  move({ ...(matches.length && placeOf(matches[next % matches.length])), find: query });
  if (matches.length) revealBytes();
}

function showSearch(query) {
  byId("query").value = query;
  const { matches, note } = query ? search(query) : { matches: [], note: () => "" };
  const place = `${grouped(matches.indexOf(chosen) + 1)} of ${grouped(matches.length)}`;
  const isCounted = matches.length > 1 || (matches.length && !note(chosen));
  byId("outcome").value = [isCounted && place, note(chosen)].filter(Boolean).join(" · ");
}
