// Connects keys and clicks, and restores the page.

// A page with no more rows than this is drawn at once.
const EAGER_ROWS = 1500;

function toggleReviewed(file, isReviewed = !reviewedBox(file).checked) {
  setReviewed(file, isReviewed);
  applyFilters();
}

const KEYS = new Map([
  ["j", () => stepHunk(1)],
  ["k", () => stepHunk(-1)],
  ["n", () => stepFile(1)],
  ["p", () => stepFile(-1)],
  ["f", () => stepFinding(1)],
  ["F", () => stepFinding(-1)],
  ["r", () => currentFile() && toggleReviewed(currentFile())],
  ["t", toggleTheme],
]);
const FIELDS = new Map([
  ["/", "search"],
  ["s", "find"],
]);

function typeInField(event) {
  if (event.key === "Escape") event.target.blur();
  if (event.key !== "Enter") return;
  event.preventDefault();
  inTurn(() => (event.target.id === "find" ? findNext(event.shiftKey ? -1 : 1) : reveal(shownFiles()[0])));
}

document.addEventListener("keydown", (event) => {
  const isCommand = event.ctrlKey || event.metaKey || event.altKey;
  // A second Ctrl+F reaches the browser.
  const asksToFind = isCommand && event.key === "f" && event.target.id !== "find";
  if (event.target.matches("[type=search]") && !asksToFind) return typeInField(event);
  const field = asksToFind ? "find" : !isCommand && FIELDS.get(event.key);
  if (field) {
    event.preventDefault();
    byId(field).focus({ preventScroll: true });
    byId(field).select();
  } else if (!isCommand && KEYS.has(event.key)) {
    event.preventDefault();
    announce("");
    inTurn(KEYS.get(event.key));
  }
});

document.addEventListener("click", (event) => {
  const [link, file] = [event.target.closest("a[href]"), fileOf(event.target)];
  if (link) {
    event.preventDefault();
    inTurn(() => followLink(link));
  } else if (event.target.matches(".reviewed input")) {
    toggleReviewed(file, event.target.checked);
  } else if (event.target.closest(".file > summary") && !event.target.closest(".reviewed")) {
    event.preventDefault();
    setOpen(file, !file.open);
  }
});

async function drawOpenFiles() {
  for (const file of shownFiles().filter((it) => it.open)) await unpack(file);
  all(".file[open] .hunk .rows").forEach(draw);
}

const revealAddress = () => inTurn(() => revealId(location.hash.slice(1)));
history.scrollRestoration = "manual";
addEventListener("popstate", revealAddress);
addEventListener("beforeprint", () => all(".file[open] .hunk .rows").forEach(draw));
byId("search").addEventListener("input", changeFilters);
document.querySelector(".filters").addEventListener("input", changeFilters);
byId("theme").addEventListener("click", toggleTheme);
byId("print").addEventListener("click", () => inTurn(() => drawOpenFiles().then(() => print())));

const topmost = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => markInList(entry.target)),
  { rootMargin: "-2% 0px -98% 0px" },
);
restoreMarks();
restoreFilters();
const bodies = all(".body");
if (bodies.reduce((sum, body) => sum + Number(body.dataset.count), 0) <= EAGER_ROWS) inTurn(drawOpenFiles);
files.forEach((file) => topmost.observe(file));
bodies.forEach((body) => nearWindow.observe(body));
revealAddress();
