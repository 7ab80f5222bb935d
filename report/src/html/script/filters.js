// Hides files, and keeps the list, the alarms and the counts in step with the page.

const filterBoxes = all(".filters input");

function applyFilters() {
  const hiddenVerdicts = all("[name=verdict]:not(:checked)").map((box) => box.value);
  const wanted = byId("search").value.trim().toLowerCase();
  files.forEach((file, index) => {
    file.hidden = links[index].hidden =
      hiddenVerdicts.includes(file.dataset.verdict) ||
      (Boolean(byId("alarms")?.checked) && file.dataset.alarms === "0") ||
      (byId("unreviewed").checked && reviewedBox(file).checked) ||
      !file.querySelector("h2").textContent.toLowerCase().includes(wanted);
  });
  for (const alarm of all(".alarms li")) alarm.hidden = byId(alarm.dataset.file).hidden;
  document.querySelector(".alarms").hidden = !document.querySelector(".alarms li:not([hidden])");
  const reviewed = files.filter((file) => reviewedBox(file).checked);
  byId("counts").textContent = `${shownFiles().length} of ${files.length} shown, ${reviewed.length} reviewed`;
  byId("nothing").hidden = shownFiles().length > 0;
}

function changeFilters() {
  applyFilters();
  remember(document.body.dataset.digest, { path: byId("search").value, boxes: filterBoxes.map((box) => box.checked) });
}

function clearFilters() {
  byId("search").value = "";
  for (const box of filterBoxes) box.checked = box.defaultChecked;
  changeFilters();
}

function restoreFilters() {
  const { path = "", boxes = [] } = recall(document.body.dataset.digest);
  byId("search").value = path;
  filterBoxes.forEach((box, index) => (box.checked = boxes[index] ?? box.defaultChecked));
  applyFilters();
}
