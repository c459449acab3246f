const ROWS_ADDED = 100;
const byId = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const folded = (text) => text.normalize("NFKC").toLowerCase();
const form = byId("filter");
const groups = all(".group").map((node) => ({
  node,
  limit: Number(node.dataset.limit),
  more: node.querySelector(".more"),
  rows: all(".trial", node).map((row) => ({ node: row, cells: row.dataset.keys.split(",").map((keys) => keys.split(" ")) })),
}));
let wanted = [];
let current = null;

const hasWords = (text) => wanted.every((word) => text.includes(word));

// As in the workbench, one arm's trial must fit every choice.
function fits(row, show, keys) {
  if (show === "split" && row.node.dataset.outcome !== "split") return false;
  const ended = (outcome) => (show === "failures" ? outcome !== "passed" : ["", "split", outcome].includes(show));
  return row.cells.some((cell) => ended(cell[0]) && keys.every((key) => cell.includes(key)));
}

function draw(group) {
  const shown = new Set(group.kept.slice(0, group.limit));
  for (const row of group.rows) if (row.node.hidden === shown.has(row)) row.node.hidden = !shown.has(row);
  const rest = group.kept.length - shown.size;
  group.node.hidden = !shown.size;
  group.node.querySelector("h3 small").textContent = counted(group.kept.length, "row");
  group.more.hidden = !rest;
  group.more.textContent = counted(rest, "more row");
}

function markSteps(trial) {
  for (const step of all(".step", trial)) step.classList.toggle("found", wanted.length > 0 && hasWords(folded(step.textContent)));
}

function filter() {
  const chosen = new FormData(form);
  const [show, keys] = [chosen.get("show"), chosen.getAll("key").filter(Boolean)];
  wanted = folded(chosen.get("words")).split(/\s+/).filter(Boolean);
  let [kept, found, total] = [0, 0, 0];
  for (const group of groups) {
    const rows = wanted.length ? group.rows.filter((row) => hasWords((row.text ??= folded(row.node.textContent)))) : group.rows;
    group.kept = rows.filter((row) => fits(row, show, keys));
    [kept, found, total] = [kept + group.kept.length, found + rows.length, total + group.rows.length];
    draw(group);
  }
  byId("count").textContent = `${kept.toLocaleString("en")} of ${counted(total, "row")}`;
  byId("nothing").hidden = kept > 0;
  byId("widen").hidden = !found;
  byId("widen").textContent = `Drop the filters, for ${counted(found, "row")}`;
  all(".trial[open]").forEach(markSteps);
}

// A failed trial with no step at fault is a failure as a whole.
function nextFailure() {
  const failures = groups.flatMap((group) =>
    group.kept.flatMap((row, place) => {
      const faulty = all(".steps .faulty", row.node);
      const nodes = faulty.length || !row.cells.some((cell) => cell[0] === "failed") ? faulty : [row.node];
      return nodes.map((node) => ({ node, group, place }));
    }),
  );
  current?.classList.remove("current");
  const next = failures[(failures.findIndex((one) => one.node === current) + 1) % failures.length];
  if (!next) return;
  current = next.node;
  next.group.limit = Math.max(next.group.limit, next.place + 1);
  draw(next.group);
  for (let fold = current.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  current.classList.add("current");
  current.scrollIntoView({ block: "center" });
}

for (const diff of all(".diff")) {
  const tones = { "+": "good", "-": "bad" };
  const line = (text) => Object.assign(document.createElement("div"), { textContent: text || " ", className: tones[text[0]] ?? "" });
  diff.replaceChildren(...diff.textContent.split("\n").map(line));
}

// Paper cannot be unfolded, so the figures are printed open.
let openedToPrint = [];
addEventListener("beforeprint", () => (openedToPrint = all("section > details:not([open])")).forEach((fold) => (fold.open = true)));
addEventListener("afterprint", () => openedToPrint.forEach((fold) => (fold.open = false)));

if (form) {
  form.words.addEventListener("input", filter);
  for (const select of all("select", form)) select.addEventListener("change", filter);
  form.addEventListener("submit", (event) => event.preventDefault());
  byId("next-failure").addEventListener("click", nextFailure);
  byId("widen").addEventListener("click", () => {
    for (const select of all("select", form)) select.value = "";
    filter();
    form.words.focus();
  });
  for (const group of groups) {
    group.more.addEventListener("click", () => {
      const first = group.kept[group.limit];
      group.limit += ROWS_ADDED;
      draw(group);
      first.node.querySelector("summary").focus();
    });
  }
  document.addEventListener("toggle", ({ target }) => target.matches(".trial[open]") && markSteps(target), true);
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === form.words || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    form.words.focus();
  });
  filter();
}
