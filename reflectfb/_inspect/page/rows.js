// The rows of the annotated bytes: each section's title and lines, and marks for what is left out.

const rows = listRows();

function listRows() {
  const listed = [];
  let reached = 0;
  const skip = (start, end, kind) => {
    if (start < end) listed.push({ start, kind, skipped: end - start });
  };
  for (const [start, end, kind, path, caption, elementSize, lines, place] of content.sections) {
    skip(reached, start, "padding");
    const title = { start, kind, path, caption, size: end - start, elementSize, place, lines: [] };
    if (kind !== "padding") listed.push(title);
    let shown = start;
    for (const [at, hex, label, value, target, ownKind] of lines) {
      const name = kind === "padding" ? kind : label;
      const line = { start: at, kind: ownKind ?? kind, hex, label: name, value, target, title };
      listed.push(line);
      title.lines.push(line);
      shown = Math.max(shown, at + hex.length / 2);
    }
    skip(shown, end, kind);
    reached = Math.max(reached, end);
  }
  skip(reached, content.size, "padding");
  return listed;
}

// The first row that starts at a position, or else the row that holds it.
function rowAt(position) {
  const exact = rows.findIndex((row) => row.start === position);
  return exact < 0 ? rows.findLastIndex((row) => row.start < position) : exact;
}

const pairsOf = (hex) => hex.match(/../g);
const bytesOf = (hex) => pairsOf(hex).map((pair) => parseInt(pair, 16));
