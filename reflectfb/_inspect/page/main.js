// Fills the header, and starts the two panels.

byId("summary").append(`${content.tree.name} · ${inBytes(content.size)}`);
for (const [kind, size] of content.kinds) {
  const figures = element("span", "faint", `${roughly(size)} · ${share(size)}`);
  byId("kinds").append(element("li", kind, `${kind} `, figures));
}
const overhead = Object.entries(content.overhead).map(([name, size]) => `${name} ${share(size)}`);
byId("overhead").append(
  `Overhead ${share(sum(Object.values(content.overhead)))} `,
  element("span", "faint", `(${overhead.join(", ")})`),
);
if (content.isGuess) {
  const notice = "No schema was given. The types are a guess, and the fields are named by their ids.";
  byId("notices").append(element("li", "unknown", notice));
}
for (const finding of content.unknown) byId("notices").append(element("li", "unknown", finding));
if (content.omitted) {
  const notice =
    "The sizes count everything. The list of bytes has only the first objects at each path, " +
    `and leaves out ${grouped(content.omitted)} more.`;
  byId("notices").append(element("li", "padding", notice));
}
startSizes();
startBytes();
history.scrollRestoration = "manual";
window.onpopstate = returnToAddress;
window.onscroll = noteScrollingSoon;
returnToAddress();
