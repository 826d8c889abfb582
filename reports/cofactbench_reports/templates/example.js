// One example: the article beside each system's summary, evidence and trace.

// Spans count code points, as Python does.
function marked(text, spans) {
  const characters = Array.from(text);
  const kinds = new Array(characters.length).fill("");
  for (const [start, end, kind] of spans) kinds.fill(kind, start, end);
  const pieces = [];
  for (let start = 0, end = 1; end <= characters.length; end++) {
    if (kinds[end] === kinds[start]) continue;
    const piece = characters.slice(start, end).join("");
    pieces.push(kinds[start] ? element("mark", { className: kinds[start] }, piece) : piece);
    start = end;
  }
  return pieces;
}

// Any JSON: a list of objects is a table with a row each, an object a table with a row per key.
function generic(value) {
  const isObject = (item) => item !== null && typeof item === "object" && !Array.isArray(item);
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  if (Array.isArray(value) && value.length && value.every(isObject)) {
    const keys = [...new Set(value.flatMap(Object.keys))];
    const rows = value.map((item) => row("td", keys.map((key) => generic(item[key]))));
    return element("table", {}, row("th", keys.map((key) => key.replaceAll("_", " "))), ...rows);
  }
  if (Array.isArray(value)) return element("div", {}, ...value.map((item) => element("div", {}, generic(item))));
  if (isObject(value)) {
    const entries = Object.entries(value);
    if (entries.length === 1 && Array.isArray(entries[0][1])) return generic(entries[0][1]);
    return element("table", {}, ...entries.map(([key, item]) => row("td", [key, generic(item)])));
  }
  return typeof value === "number" ? String(Number(value.toFixed(3))) : String(value ?? "–");
}

function folded(title, content) {
  return element("details", {}, element("summary", {}, title), element("div", { className: "scroll" }, content));
}

// `masked` is a hexadecimal bitmap over `spans`, which holds one span of the article per source token.
function maskedSpans(step, spans) {
  const bits = BigInt("0x" + (step.masked || "0"));
  return spans.filter((_, i) => (bits >> BigInt(i)) & 1n).map(([start, end]) => [start, end, "masked"]);
}

function trace(details, showMask) {
  const tokens = details.trace.map((step) => {
    const changed = step.instead_of !== null && step.instead_of !== undefined;
    const said = `Token “${step.token.trim()}”: strength ${step.strength?.toFixed(2) ?? "–"}` +
      (changed ? `, chosen instead of “${step.instead_of.trim()}”.` : ".");
    const show = () => showMask(maskedSpans(step, details.spans ?? []), said);
    const properties = { className: changed ? "changed" : "", title: said, onmouseenter: show, onfocus: show };
    const token = element("button", properties, changed ? element("s", {}, step.instead_of) : "", step.token);
    token.style.background = `rgba(240, 160, 0, ${0.06 + 0.6 * (step.strength ?? 0)})`;
    return token;
  });
  const key = "Point at a token to see what was masked. Darker is stronger debiasing; struck out is the backbone's choice.";
  return element("div", { className: "trace" }, element("p", { className: "faint" }, key), ...tokens);
}

// `view` has the systems' titles, the chosen system, the metric that marks, and each system's scores as text.
function showExample(example, view) {
  const spansOf = (output) => (Object.hasOwn(output.marks, view.marks) ? output.marks[view.marks] : [[], []]);
  const showArticle = (output, spans, key) => {
    $("article").replaceChildren(...marked(example.documents[output.document], spans));
    $("key").replaceChildren(...key);
  };
  const choose = (output) => {
    cards.forEach((card, i) => card.classList.toggle("chosen", example.outputs[i] === output));
    const key = [
      element("mark", { className: "evidence" }, "Evidence"), ` for ${view.systems[output.system]}; `,
      element("mark", { className: "unsupported" }, "unsupported"), " in a summary. Click a summary for its evidence.",
    ];
    showArticle(output, spansOf(output)[1], view.marks ? key : []);
  };
  const cards = example.outputs.map((output) => {
    const { trace: steps, spans, ...others } = output.details;
    const traced = Array.isArray(steps);
    const card = element(
      "section",
      { className: "card", tabIndex: 0, onfocus: () => choose(output) },
      element("h3", {}, view.systems[output.system]),
      element("p", { className: "text summary", dir: "auto" }, ...marked(output.summary, spansOf(output)[0])),
      element("div", { className: "faint" }, view.scores(output.system)),
    );
    if (traced) card.append(trace(output.details, (masked, said) => showArticle(output, masked, [said, " Masked text is dark."])));
    const extras = Object.entries(output.evidence).filter(([, found]) => found !== null);
    const details = traced ? others : output.details;
    if (Object.keys(details).length) extras.push(["details", details]);
    if (extras.length) {
      const parts = extras.flatMap(([name, found]) => [element("div", { className: "faint" }, view.title(name)), generic(found)]);
      card.append(folded("Evidence", element("div", {}, ...parts)));
    }
    return card;
  });
  const reference = example.reference === null ? "" : element(
    "section", { className: "card" }, element("h3", {}, "Reference"), element("p", { className: "text", dir: "auto" }, example.reference));
  $("outputs").replaceChildren(reference, ...cards);
  choose(example.outputs.find((output) => output.system === view.system) ?? example.outputs[0]);
}
