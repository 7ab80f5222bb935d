"use strict";
// What all parts of the script use. Source reaches the page only as text, or as markup that was escaped when it was written.

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const files = all("details.file");
const links = all("nav li");
const shownFiles = () => files.filter((file) => !file.hidden);
const fileOf = (node) => node?.closest("details.file");

function element(tag, className, text = "") {
  const made = document.createElement(tag);
  made.className = className;
  made.textContent = text;
  return made;
}

function isNearWindow(node, margin = 0) {
  const box = node.getBoundingClientRect();
  return box.height > 0 && box.bottom > -margin && box.top < innerHeight + margin;
}

function announce(text) {
  byId("status").textContent = text;
  byId("status").hidden = !text;
}

// Actions wait for files to unpack, and must still happen in the order of the keys.
let lastAction = Promise.resolve();
function inTurn(action) {
  document.body.setAttribute("aria-busy", "true");
  const own = lastAction.then(action).catch(reportError);
  lastAction = own;
  own.then(() => lastAction === own && document.body.removeAttribute("aria-busy"));
}
