// Moves to a file, a hunk, a finding or a line.

// Where the last jump went. Once the reader scrolls, the window says where they are.
let lastStop = { target: null, scrollY: 0 };

function markInList(file) {
  document.querySelector("nav [aria-current]")?.removeAttribute("aria-current");
  const link = links[files.indexOf(file)].firstElementChild;
  link.setAttribute("aria-current", "true");
  const list = link.closest("ul");
  const top = link.offsetTop - list.offsetTop;
  if (top < list.scrollTop || top > list.scrollTop + list.clientHeight - link.offsetHeight) {
    list.scrollTop = top - list.clientHeight / 2;
  }
}

const headingHeight = (file) => file.firstElementChild.offsetHeight;

async function scrollToStop(target) {
  const file = fileOf(target);
  if (file.hidden) clearFilters();
  file.open = true;
  const above = target === file ? 0 : headingHeight(file) + (target.matches(".hunk") ? 0 : innerHeight / 4);
  const scroll = () => scrollBy(0, target.getBoundingClientRect().top - above);
  scroll();
  await drawNearWindow();
  scroll();
  document.querySelector(".current")?.classList.remove("current");
  target.closest(".row")?.classList.add("current");
  markInList(file);
  lastStop = { target, scrollY };
}

async function reveal(target) {
  if (!target) return;
  await scrollToStop(target);
  target.focus({ preventScroll: true });
}

async function revealId(id) {
  const file = byId(id.split("-")[0]);
  if (!files.includes(file)) return;
  await unpack(file);
  const [, source, side, line] = id.match(/^(.*)-(old|new)(\d+)$/) ?? [];
  if (sources.has(source)) drawnRow(source, sources.get(source).lines[side === "old" ? 0 : 1].indexOf(Number(line)));
  await reveal(byId(id) ?? file);
}

const currentStop = () => (Math.abs(lastStop.scrollY - scrollY) < 2 && !fileOf(lastStop.target)?.hidden ? lastStop.target : null);

function currentFile() {
  return fileOf(currentStop()) ?? shownFiles().find((file) => file.getBoundingClientRect().bottom > 1);
}

function isAhead(stop, direction) {
  const from = currentStop();
  if (!from) {
    const top = stop.getBoundingClientRect().top - (stop === fileOf(stop) ? 0 : headingHeight(fileOf(stop)));
    return direction > 0 ? top >= -1 : top < -1;
  }
  return stop !== from && Boolean(from.compareDocumentPosition(stop) & Node.DOCUMENT_POSITION_FOLLOWING) === direction > 0;
}

// The next element of a kind, in the files that may have one.
async function nextStop(selector, direction, mayHaveOne) {
  const inOrder = (list) => (direction > 0 ? list : list.toReversed());
  const [candidates, start] = [inOrder(shownFiles()), currentFile()];
  for (const file of candidates.slice(Math.max(candidates.indexOf(start), 0)).filter(mayHaveOne)) {
    await unpack(file);
    const stop = inOrder(all(selector, file)).find((it) => file !== start || !file.open || isAhead(it, direction));
    if (stop) return stop;
  }
  return null;
}

const stepHunk = async (direction) => reveal(await nextStop(".hunk", direction, (file) => file.open));

function stepFile(direction) {
  const shown = shownFiles();
  return reveal((direction > 0 ? shown : shown.toReversed()).find((file) => isAhead(file, direction)));
}

async function stepFinding(direction) {
  const count = (file) => Number(file.dataset.findings);
  const flagged = shownFiles().filter(count);
  if (!flagged.length) return announce("No findings.");
  let stop = await nextStop(".finding", direction, count);
  if (!stop) {
    const end = direction > 0 ? 0 : -1;
    await unpack(flagged.at(end));
    stop = all(".finding", flagged.at(end)).at(end);
  }
  await reveal(stop);
  const total = (list) => list.reduce((sum, file) => sum + count(file), 0);
  const before = total(flagged.slice(0, flagged.indexOf(fileOf(stop))));
  announce(`Finding ${before + all(".finding", fileOf(stop)).indexOf(stop) + 1} of ${total(flagged)}`);
}

function followLink(link) {
  // Back then returns to the note, and not to wherever the address last pointed.
  const origin = link.closest(".move");
  if (origin) history.replaceState(null, "", `#${origin.id}`);
  if (location.hash !== link.hash) history.pushState(null, "", link.hash);
  return revealId(link.hash.slice(1));
}
