// Finds text in the shown files, with what is folded or not yet drawn, which the browser's own search cannot see.

let found = { key: "", matches: [], at: -1 };

async function matchesOf(wanted) {
  const matches = [];
  for (const file of shownFiles()) {
    for (const id of (await payloadOf(file)).ids) {
      const { texts, others } = sources.get(id);
      const has = (text) => text?.toLowerCase().includes(wanted);
      texts.forEach((text, index) => {
        if (has(text) || has(others[index]?.[0])) matches.push({ file, id, index });
      });
    }
  }
  return matches;
}

async function findNext(direction) {
  const wanted = byId("find").value.toLowerCase();
  if (!wanted) return announce("");
  const key = [wanted, ...shownFiles().map((file) => file.id)].join("\n");
  if (key !== found.key) found = { key, matches: await matchesOf(wanted), at: direction > 0 ? -1 : 0 };
  const count = found.matches.length;
  if (!count) return announce("Not found.");
  found.at = (found.at + direction + count) % count;
  const { file, id, index } = found.matches[found.at];
  await unpack(file);
  await scrollToStop(drawnRow(id, index));
  announce(`Line ${found.at + 1} of ${count} that ${count === 1 ? "has" : "have"} it`);
}
