// Keeps the reader's work in the browser: by each file's content, what is open and reviewed; by report, the filters.

function recall(key) {
  // A browser may refuse storage to a local file.
  try {
    return JSON.parse(localStorage.getItem(`fortdiff:${key}`)) ?? {};
  } catch {
    return {};
  }
}

function remember(key, changes) {
  try {
    localStorage.setItem(`fortdiff:${key}`, JSON.stringify({ ...recall(key), ...changes }));
  } catch {
    announce("This browser does not keep your marks.");
  }
}

const reviewedBox = (file) => file.querySelector(".reviewed input");

function showReviewed(file, isReviewed) {
  reviewedBox(file).checked = isReviewed;
  links[files.indexOf(file)].classList.toggle("done", isReviewed);
}

function setOpen(file, isOpen) {
  // Closing a file from its sticky heading would otherwise leave the window past those that follow.
  const isAbove = file.getBoundingClientRect().top < 0;
  file.open = isOpen;
  if (!isOpen && isAbove) file.scrollIntoView();
  remember(file.dataset.digest, { isOpen });
}

function setReviewed(file, isReviewed) {
  showReviewed(file, isReviewed);
  remember(file.dataset.digest, { isReviewed });
  setOpen(file, !isReviewed);
}

function toggleTheme() {
  const root = document.documentElement;
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  remember("page", { theme: root.dataset.theme });
}

function restoreMarks() {
  const { theme } = recall("page");
  if (theme) document.documentElement.dataset.theme = theme;
  for (const file of files) {
    const { isOpen = file.open, isReviewed = false } = recall(file.dataset.digest);
    file.open = isOpen;
    showReviewed(file, isReviewed);
  }
}
