const form = document.getElementById("filter");
const withText = (selector) => [...document.querySelectorAll(selector)].map((node) => [node, node.textContent.toLowerCase()]);
const trials = withText(".trial");
const steps = withText(".step");
let current = null;

function filter() {
  const { words, outcome, group } = Object.fromEntries(new FormData(form));
  const wanted = words.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (text) => wanted.every((word) => text.includes(word));
  let shown = 0;
  for (const [node, text] of trials) {
    const kept = (!outcome || node.dataset.outcome === outcome) && (!group || node.dataset.group === group) && matches(text);
    node.hidden = !kept;
    shown += kept;
  }
  for (const [node, text] of steps) node.classList.toggle("found", wanted.length > 0 && matches(text));
  document.getElementById("count").textContent = `${shown} of ${trials.length}`;
}

// A failed trial with no step at fault is a failure as a whole.
function nextFailure() {
  const failures = [...document.querySelectorAll(".trial:not([hidden])")].flatMap((trial) => {
    const faulty = [...trial.querySelectorAll(".steps .faulty")];
    return faulty.length || trial.dataset.outcome !== "failed" ? faulty : [trial];
  });
  current?.classList.remove("current");
  current = failures[(failures.indexOf(current) + 1) % failures.length];
  if (current) {
    current.closest(".trial").open = true;
    current.classList.add("current");
    current.scrollIntoView({ block: "center" });
  }
}

form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
document.getElementById("next-failure")?.addEventListener("click", nextFailure);
filter();
