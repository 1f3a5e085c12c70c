// A page's controls, each as a step could name it. Repeated ones are folded, so that a grid of
// hundreds leaves room for the one Save button after it.
(most) => {
  const KINDS = `a, button, input, select, textarea, summary, canvas, [draggable=true],
    [contenteditable=""], [contenteditable=true], [role=button], [role=slider], [role=tab],
    [role=menuitem], [role=checkbox], [role=switch], [role=gridcell]`;
  const FIELDS = "textarea, input:not([type=checkbox], [type=radio], [type=password])";
  const kind = e => e.localName + (e.classList.length ? "." + CSS.escape(e.classList[0]) : "");
  const withoutNumbers = text => text.replace(/\d+/g, "0");
  const name = e => {
    const attribute = ["name", "data-testid"].find(each => e.getAttribute(each));
    if (e.getAttribute("id")) return `${e.localName}#${CSS.escape(e.getAttribute("id"))}`;
    return attribute ? `${e.localName}[${attribute}="${e.getAttribute(attribute)}"]` : kind(e);
  };
  const described = e => {
    const box = e.getBoundingClientRect();
    if (e.localName == "canvas") return `${name(e)} (${Math.round(box.width)}x${Math.round(box.height)})`;
    const text = e.localName == "select" ? e.selectedOptions[0]?.text : e.innerText;
    const quoted = words => JSON.stringify(String(words).trim().slice(0, 40));
    const label = e.ariaLabel || text || e.placeholder || e.title;
    // A placeholder alone would read as what the field holds.
    const holds = label && e.value && e.matches(FIELDS) ? ` holding ${quoted(e.value)}` : "";
    return `${name(e).slice(0, 100)} ${quoted(label || e.value || "")}${holds}`;
  };
  const add = (map, key, make) => map.get(key) ?? map.set(key, make()).get(key);

  // A family is of one kind in one kind of parent. In it, those are alike that differ in numbers.
  const families = new Map();
  for (const e of document.querySelectorAll(KINDS)) {
    if (!e.getClientRects().length) continue;
    const parent = e.parentElement, text = described(e);
    const key = withoutNumbers(`${kind(e)} ${parent ? kind(parent) + parent.getAttribute("id") : ""}`);
    const family = add(families, key, () => ({kind: kind(e), alike: new Map()}));
    add(family.alike, withoutNumbers(text), () => []).push(text);
  }
  const lists = [...families.values()].map(({kind, alike}) => ({
    kind,
    entries: [...alike.values()].flatMap(texts => texts.length > 3
      ? [{text: `${texts[0]} and ${texts.length - 1} like it`, count: texts.length}]
      : texts.map(text => ({text, count: 1}))),
  }));

  // The largest families give way first.
  let share = most;
  const listed = () => lists.reduce((sum, {entries}) => sum + Math.min(entries.length, share), 0);
  while (share > 1 && listed() > most) share--;
  const lines = lists.flatMap(({kind, entries}) => {
    const rest = entries.slice(share).reduce((sum, {count}) => sum + count, 0);
    return [...entries.slice(0, share).map(({text}) => text), ...rest ? [`${rest} more ${kind}`] : []];
  });
  const over = lines.length - 2 * most;
  return over > 0 ? [...lines.slice(0, most), `${over} more`, ...lines.slice(-most)] : lines;
}
