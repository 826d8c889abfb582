// One pair at a time. Each answer is kept in localStorage under its item's code, which is unique to a pack and rater.
const items = JSON.parse($("items").textContent);
const criteria = [...document.querySelectorAll("[data-criterion]")].map((set) => set.dataset.criterion);
const keyOf = (item, criterion) => `cofactbench:${item.item}:${criterion}`;
const answers = new Map();
const complete = (item) => criteria.every((criterion) => answers.get(keyOf(item, criterion)));
const firstUnanswered = () => Math.max(items.findIndex((item) => !complete(item)), 0);
let position = 0;

function withStorage(action) {
  try {
    action(localStorage);
  } catch {
    $("unsaved").hidden = false;
  }
}

function restore(storage) {
  for (const key of items.flatMap((item) => criteria.map((criterion) => keyOf(item, criterion)))) {
    answers.set(key, storage.getItem(key) ?? answers.get(key));
  }
}

function showProgress() {
  const done = items.filter(complete).length;
  $("progress").textContent = `Pair ${position + 1} of ${items.length}; ${done} answered`;
  $("unanswered").disabled = done === items.length;
}

function show(chosen) {
  position = chosen;
  for (const id of ["article", "A", "B"]) $(id).textContent = items[position][id];
  for (const input of $("form").querySelectorAll("input")) {
    input.checked = answers.get(keyOf(items[position], input.name)) === input.value;
  }
  $("scroller").scrollTop = 0;
  $("previous").disabled = position === 0;
  $("next").disabled = position === items.length - 1;
  showProgress();
}

$("form").onchange = ({ target }) => {
  const key = keyOf(items[position], target.name);
  answers.set(key, target.value);
  withStorage((storage) => storage.setItem(key, target.value));
  showProgress();
};
$("previous").onclick = () => show(position - 1);
$("next").onclick = () => show(position + 1);
$("unanswered").onclick = () => show(firstUnanswered());
$("save").onclick = () => {
  const rows = items.map((item) => [item.item, ...criteria.map((criterion) => answers.get(keyOf(item, criterion)) ?? "")]);
  const file = new Blob([["item", ...criteria], ...rows].map((row) => row.join(",") + "\n"), { type: "text/csv" });
  element("a", { href: URL.createObjectURL(file), download: `${$("form").dataset.rater}-answers.csv` }).click();
};
withStorage(restore);
show(firstUnanswered());
