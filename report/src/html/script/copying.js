// Copies only the source lines of a selection, from the column where it starts.

function selectedLines(range, column) {
  const scope = range.commonAncestorContainer;
  if (!(scope instanceof Element)) return [];
  const cells = all(`.row > code.${column}:not(.absent)`, scope);
  const isSelected = (cell) => range.intersectsNode(cell) && !cell.closest(".fold:not([open])");
  return cells.filter(isSelected).map((cell) => {
    const part = document.createRange();
    part.selectNodeContents(cell);
    if (cell.contains(range.startContainer)) part.setStart(range.startContainer, range.startOffset);
    if (cell.contains(range.endContainer)) part.setEnd(range.endContainer, range.endOffset);
    return part.toString();
  });
}

document.addEventListener("mousedown", (event) => {
  document.body.dataset.column = event.target.closest(".row > code")?.classList[0] ?? "";
});

document.addEventListener("copy", (event) => {
  const [selection, { column }] = [getSelection(), document.body.dataset];
  if (!column || !selection.rangeCount) return;
  // Firefox cuts a selection into ranges around what cannot be selected.
  const range = selection.getRangeAt(0).cloneRange();
  const last = selection.getRangeAt(selection.rangeCount - 1);
  range.setEnd(last.endContainer, last.endOffset);
  const lines = selectedLines(range, column);
  if (lines.length < 2) return;
  event.clipboardData.setData("text/plain", lines.join("\n"));
  event.preventDefault();
});
