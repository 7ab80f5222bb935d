"use strict";
// Source reaches the page only through textContent.

const KINDS = ["same", "remarked", "moved", "edited"];
const COLOURS = ["", "keyword", "number", "string", "comment", "directive"];
const MARKS = ["", "marked-comment", "marked-move", "marked"];
const MARK_UNIT = 8;
// A page with no more rows than this is drawn at once, so that the browser's search finds everything.
const EAGER_ROWS = 1500;

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const files = all("details.file");
const links = all("nav li");
const search = document.getElementById("search");

function element(tag, className, text = "") {
  const made = document.createElement(tag);
  made.className = className;
  made.textContent = text;
  return made;
}

function side(name, number, [text, runs]) {
  const code = element("code", number ? name : `${name} absent`);
  const characters = number ? [...text] : [];
  let start = 0;
  for (let run = 0; number && run < runs.length; run += 2) {
    const part = characters.slice(start, (start += runs[run])).join("");
    const style = runs[run + 1];
    const classes = `${COLOURS[style % MARK_UNIT]} ${MARKS[Math.floor(style / MARK_UNIT)]}`.trim();
    code.append(classes ? element("span", classes, part) : part);
  }
  code.append(characters.slice(start).join(""));
  return [element("span", `line ${code.className}`, number || ""), code];
}

function draw(rows) {
  const data = rows.querySelector("template");
  if (!data) return;
  const drawn = document.createDocumentFragment();
  for (const [kind, oldLine, newLine, cell, oldCell] of JSON.parse(data.content.textContent)) {
    const row = element("div", `row ${KINDS[kind]}${oldLine && newLine ? "" : " lone"}`);
    row.append(...side("old", oldLine, oldCell ?? cell), ...side("new", newLine, cell));
    drawn.append(row);
  }
  rows.replaceChildren(drawn);
  rows.classList.remove("pending");
}

const drawAll = (root) => all(".rows.pending", root).forEach(draw);

function drawOnDemand() {
  const pending = all(".rows.pending");
  if (pending.reduce((sum, rows) => sum + Number(rows.dataset.count), 0) <= EAGER_ROWS) return drawAll();
  const observer = new IntersectionObserver(
    (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => draw(entry.target)),
    { rootMargin: "1500px" },
  );
  for (const rows of pending) {
    rows.style.setProperty("--count", rows.dataset.count);
    rows.classList.add("lazy");
    observer.observe(rows);
  }
}

// Errors first, so that they need not be looked for among the hunks.
function listAlarms() {
  const alarms = [...all(".finding.error"), ...all(".finding.warning")];
  const list = element("ul", "alarms");
  list.setAttribute("aria-label", "Errors and warnings");
  alarms.forEach((alarm, index) => {
    alarm.id = `finding${index + 1}`;
    const [label, message] = all("p", alarm);
    const name = links[files.indexOf(alarm.closest("details.file"))].querySelector(".name").textContent;
    const link = element("a", "");
    link.href = `#${alarm.id}`;
    link.append(...label.cloneNode(true).childNodes, ` of ${name}: `, ...message.cloneNode(true).childNodes);
    list.appendChild(element("li", alarm.classList[1])).append(link);
  });
  if (alarms.length) document.querySelector("main").prepend(list);
}

function filter() {
  const hiddenVerdicts = all("[name=verdict]:not(:checked)").map((box) => box.value);
  const needsAlarms = document.getElementById("alarms")?.checked;
  const wanted = search.value.toLowerCase();
  files.forEach((file, index) => {
    file.hidden = links[index].hidden =
      hiddenVerdicts.includes(file.dataset.verdict) ||
      (needsAlarms && file.dataset.alarms === "0") ||
      !file.querySelector("h2").textContent.toLowerCase().includes(wanted);
  });
  document.getElementById("nothing").hidden = files.some((file) => !file.hidden);
}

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

function reveal(target) {
  const file = target?.closest("details.file");
  if (!file) return;
  file.hidden = false;
  file.open = true;
  const scroll = () => target.scrollIntoView({ block: target.matches(".finding, .move") ? "center" : "start" });
  scroll();
  // Rows that wrap grow when they are drawn, and push the target away.
  all(".rows.pending", file).filter(isOnScreen).forEach(draw);
  scroll();
  (target === file ? file.firstElementChild : target).focus({ preventScroll: true });
  markInList(file);
}

const isOnScreen = (node) => {
  const box = node.getBoundingClientRect();
  return box.bottom > 0 && box.top < innerHeight;
};

// From the focus if it is in sight, and otherwise from the top of the window.
function step(selector, direction) {
  const stops = all(selector).filter((stop) => !stop.closest("[hidden]"));
  if (direction < 0) stops.reverse();
  const focus = document.activeElement.closest(".finding, .move, .hunk, details.file");
  const isAhead = (stop) =>
    focus && isOnScreen(focus)
      ? stop !== focus && Boolean(focus.compareDocumentPosition(stop) & Node.DOCUMENT_POSITION_FOLLOWING) === direction > 0
      : (stop.closest("details.file:not([open])") ?? stop).getBoundingClientRect().top * direction >= 0;
  reveal(stops.find(isAhead) ?? (selector === ".finding" ? stops[0] : null));
}

function toggleTheme() {
  const root = document.documentElement;
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
}

const KEYS = new Map([
  ["j", () => step(".file[open] .hunk", 1)],
  ["k", () => step(".file[open] .hunk", -1)],
  ["n", () => step("details.file", 1)],
  ["p", () => step("details.file", -1)],
  ["f", () => step(".finding", 1)],
  ["F", () => step(".finding", -1)],
  ["/", () => search.focus()],
  ["t", toggleTheme],
]);

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) {
    if (event.key === "f") drawAll();
  } else if (event.target === search) {
    if (event.key === "Escape") search.blur();
    if (event.key === "Enter") {
      // Or the key would go on to close the file that now has the focus.
      event.preventDefault();
      reveal(files.find((file) => !file.hidden));
    }
  } else if (KEYS.has(event.key)) {
    event.preventDefault();
    KEYS.get(event.key)();
  }
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]");
  if (!link) return;
  event.preventDefault();
  if (location.hash !== link.hash) location.hash = link.hash;
  reveal(document.getElementById(link.hash.slice(1)));
});

// A selection stays in the column where it starts.
document.addEventListener("mousedown", (event) => {
  const cell = event.target.closest(".row > code");
  document.body.dataset.column = cell ? cell.classList[0] : "";
});

// The event does not bubble.
document.addEventListener(
  "toggle",
  (event) => event.target.matches(".fold") && all(".rows", event.target).forEach(draw),
  true,
);

const revealAddress = () => reveal(document.getElementById(location.hash.slice(1)));
addEventListener("hashchange", revealAddress);
addEventListener("beforeprint", () => drawAll());
document.querySelector("nav").addEventListener("input", filter);
document.getElementById("theme").addEventListener("click", toggleTheme);

const topmost = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => markInList(entry.target)),
  { rootMargin: "-2% 0px -98% 0px" },
);
files.forEach((file) => topmost.observe(file));
listAlarms();
drawOnDemand();
filter();
revealAddress();
