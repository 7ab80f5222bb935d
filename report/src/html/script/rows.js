// Unpacks a file, and draws its rows, when they come near the window.

const KINDS = ["same", "remarked", "moved", "edited"];
const COLOURS = ["", "keyword", "number", "string", "comment", "directive"];
const MARKS = ["", "marked-comment", "marked-move", "marked"];
const MARK_UNIT = 8;
const COMMENT_MARK = 1;
const DRAWN_MARGIN = 1500;

const payloads = new Map();
const sources = new Map();

function lineNumbers(steps) {
  let line = 0;
  return steps.map((step) => (step ? (line += step) : 0));
}

// For each file, the template that holds its payload, and its place in that.
const packs = all("template").flatMap((pack) => Array.from({ length: pack.dataset.files }, (_, place) => [pack, place]));
const openedPacks = new Map();

function openPack(pack) {
  const bytes = Uint8Array.from(atob(pack.content.textContent), (it) => it.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

async function decode(file) {
  const [pack, place] = packs[files.indexOf(file)];
  if (!openedPacks.has(pack)) openedPacks.set(pack, openPack(pack));
  const [markup, own] = (await openedPacks.get(pack))[place];
  for (const source of own) sources.set(source.id, { ...source, lines: source.steps.map(lineNumbers) });
  return { markup, ids: own.map((source) => source.id) };
}

function payloadOf(file) {
  if (!payloads.has(file)) payloads.set(file, decode(file));
  return payloads.get(file);
}

async function unpack(file) {
  const { markup } = await payloadOf(file);
  const body = file.querySelector(".body.packed");
  if (!body) return;
  body.innerHTML = markup;
  body.classList.remove("packed");
  for (const rows of all(".rows", body)) {
    rows.style.setProperty("--count", rows.dataset.count);
    nearWindow.observe(rows);
  }
}

// Where two texts differ, in whole words: the start, and the length of the common end.
function differingPart(own, other) {
  const isInWord = (character) => /\w/.test(character ?? "");
  let start = 0;
  while (start < own.length && own[start] === other[start]) start++;
  while (start > 0 && isInWord(own[start - 1])) start--;
  let end = 0;
  while (end < Math.min(own.length, other.length) - start && own.at(-1 - end) === other.at(-1 - end)) end++;
  while (end > 0 && isInWord(own.at(-end))) end--;
  return [start, own.length - end];
}

function code(name, [text, runs], otherText) {
  const cell = element("code", name);
  const characters = [...text];
  const [first, last] = otherText === undefined ? [0, 0] : differingPart(characters, [...otherText]);
  const append = (from, to, classes) => {
    const part = characters.slice(from, to).join("");
    if (part) cell.append(classes.trim() ? element("span", classes.trim(), part) : part);
  };
  let start = 0;
  for (let run = 0; run < runs.length; run += 2) {
    const end = start + runs[run];
    const colour = COLOURS[runs[run + 1] % MARK_UNIT];
    const mark = Math.floor(runs[run + 1] / MARK_UNIT);
    const within = (at) => Math.min(Math.max(at, start), end);
    const [from, to] = mark === COMMENT_MARK ? [within(first), within(last)] : [start, end];
    append(start, from, colour);
    append(from, to, `${colour} ${MARKS[mark]}`);
    append(to, end, colour);
    start = end;
  }
  append(start, characters.length, "");
  return cell;
}

function row(source, index) {
  const numbers = source.lines.map((lines) => lines[index]);
  const current = [source.texts[index], source.styles[index]];
  const cells = [source.others[index] ?? current, current];
  const isPair = numbers.every(Boolean);
  const made = element("div", `row ${KINDS[source.kinds[index]]}${isPair ? "" : " lone"}`);
  ["old", "new"].forEach((name, side) => {
    if (!numbers[side]) return made.append(element("span", `line ${name} absent`), element("code", `${name} absent`));
    const number = element("a", `line ${name}`, numbers[side]);
    number.id = `${source.id}-${name}${numbers[side]}`;
    number.href = `#${number.id}`;
    number.tabIndex = -1;
    made.append(number, code(name, cells[side], isPair ? cells[1 - side][0] : undefined));
  });
  return made;
}

const sourceOf = (node) => sources.get(node.closest(".source").dataset.id);

function draw(rows) {
  if (!rows.classList.contains("pending")) return;
  const [source, start] = [sourceOf(rows), Number(rows.dataset.start)];
  rows.append(...Array.from({ length: rows.dataset.count }, (_, offset) => row(source, start + offset)));
  rows.classList.remove("pending");
}

// Draws one row of a file that is unpacked, and opens its fold.
function drawnRow(id, index) {
  const holds = ({ dataset }) => index >= dataset.start && index < Number(dataset.start) + Number(dataset.count);
  const rows = all(`.source[data-id="${id}"] .rows`).find(holds);
  if (!rows) return null;
  draw(rows);
  rows.closest(".fold")?.setAttribute("open", "");
  return rows.children[index - rows.dataset.start];
}

// So that nothing grows, and pushes the reader's place away, after a jump.
async function drawNearWindow() {
  for (const file of files.filter((it) => it.open && isNearWindow(it, DRAWN_MARGIN))) {
    await unpack(file);
    all(".rows.pending", file).filter((rows) => isNearWindow(rows, DRAWN_MARGIN)).forEach(draw);
  }
}

const nearWindow = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      if (target.matches(".rows")) draw(target);
      else inTurn(() => unpack(fileOf(target)));
    }
  },
  { rootMargin: `${DRAWN_MARGIN}px` },
);
