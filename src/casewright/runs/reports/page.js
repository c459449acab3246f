const form = document.getElementById("filter");
const trials = [...document.querySelectorAll(".trial")].map((node) => [node, node.textContent.toLowerCase()]);

function filter() {
  const { words, outcome, group } = Object.fromEntries(new FormData(form));
  const wanted = words.toLowerCase().split(/\s+/);
  let shown = 0;
  for (const [node, text] of trials) {
    const kept =
      (!outcome || node.dataset.outcome === outcome) &&
      (!group || node.dataset.group === group) &&
      wanted.every((word) => text.includes(word));
    node.hidden = !kept;
    shown += kept;
  }
  document.getElementById("count").textContent = `${shown} of ${trials.length}`;
}

form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
filter();
