// The list of examples, sorted and filtered by any score.
const PAGE = 25;
const index = JSON.parse($("index").textContent);
const scored = index.metrics.slice(0, index.scored);
const scores = new Float32Array(bytes("scores").buffer);
const parsed = new Promise((resolve) => document.addEventListener("DOMContentLoaded", resolve));
let listed = [];
let position = 0;

function bytes(id) {
  const binary = atob($(id).textContent);
  const array = new Uint8Array(binary.length);
  for (let i = 0; i < binary.length; i++) array[i] = binary.charCodeAt(i);
  return array;
}

async function texts(example) {
  if (example >= index.chunk) await parsed;
  const packed = new Blob([bytes(`chunk-${Math.floor(example / index.chunk)}`)]).stream();
  const chunk = await new Response(packed.pipeThrough(new DecompressionStream("deflate"))).json();
  return chunk[example % index.chunk];
}

const score = (example, system, metric) =>
  scores[(example * index.systems.length + system) * scored.length + metric] * (scored[metric]?.scale ?? 1);
const printed = (value) => (Number.isNaN(value) ? "–" : value.toFixed(2));

// Filters see a score as it is printed. Examples without one sort last.
function relist() {
  const [metric, system, minus, order] = ["metric", "system", "minus", "order"].map((id) => Number($(id).value));
  const [from, to] = [$("from").valueAsNumber, $("to").valueAsNumber];
  const [dataset, search] = [$("dataset").value, $("search").value.trim().toLowerCase()];
  listed = [];
  index.examples.slice(0, $("textless")?.checked ? Infinity : index.withText).forEach(([name, id], example) => {
    const value = score(example, system, metric) - (minus < 0 ? 0 : score(example, minus, metric));
    const rounded = Number(value.toFixed(2));
    const within = (Number.isNaN(from) || rounded >= from) && (Number.isNaN(to) || rounded <= to);
    if (name === dataset && within && id.toLowerCase().includes(search)) listed.push({ example, id, value });
  });
  if (order) listed.sort((a, b) => Number.isNaN(a.value) - Number.isNaN(b.value) || order * (a.value - b.value) || 0);
  select(0);
}

function select(chosen) {
  position = chosen;
  const first = position - (position % PAGE);
  const page = listed.slice(first, first + PAGE);
  const focused = $("list").contains(document.activeElement);
  $("count").textContent = page.length ? `${first + 1}–${first + page.length} of ${listed.length}` : "No example matches.";
  $("list").replaceChildren(...page.map(({ id, value }, i) => element(
    "button",
    { onclick: () => select(first + i), title: id, ariaCurrent: first + i === position ? "true" : null },
    element("span", {}, id), element("span", {}, printed(value)))));
  if (focused) $("list").children[position - first]?.focus();
  Object.assign($("previous"), { disabled: first === 0, onclick: () => select(first - PAGE) });
  Object.assign($("next"), { disabled: first + PAGE >= listed.length, onclick: () => select(first + PAGE) });
  openEntry(listed[position]);
}

async function openEntry(entry) {
  const found = entry && entry.example < index.withText ? await texts(entry.example) : null;
  if (entry !== listed[position]) return;
  $("heading").textContent = entry ? `Article ${entry.id}` : "";
  if (!entry) return ["key", "article", "outputs"].forEach((id) => $(id).replaceChildren());
  const blank = (_, system) => ({ system, document: 0, summary: "", evidence: {}, details: {}, marks: {} });
  showExample(found ?? { documents: ["This page holds no text for it."], reference: null, outputs: index.systems.map(blank) }, {
    systems: index.systems,
    system: Number($("system").value),
    marks: $("marks").value,
    title: (name) => index.metrics.find((metric) => metric.name === name)?.title ?? name,
    scores: (system) => scored.map((metric, i) => `${metric.title.replaceAll("-", "-\u2060")}\u00a0${printed(score(entry.example, system, i))}`).join(" · "),
  });
}

const options = (id, pairs) => $(id).append(...pairs.map(([text, value]) => new Option(text, value)));
options("dataset", [...new Set(index.examples.map(([name]) => name))].map((name) => [name, name]));
options("metric", scored.map((metric, i) => [metric.title, i]));
options("system", index.systems.map((title, i) => [title, i]));
options("minus", [["nothing", -1], ...index.systems.map((title, i) => [title, i])]);
options("marks", [...index.metrics.filter((metric) => metric.marks).map((metric) => [metric.title, metric.name]), ["none", ""]]);
for (const id of ["dataset", "metric", "system", "minus", "order", "from", "to", "search", "textless"]) {
  $(id)?.addEventListener("input", relist);
}
$("marks").oninput = () => openEntry(listed[position]);
$("list").onkeydown = (event) => {
  const next = position + ({ ArrowDown: 1, ArrowUp: -1 }[event.key] ?? NaN);
  if (!listed[next]) return;
  event.preventDefault();
  select(next);
};
relist();
