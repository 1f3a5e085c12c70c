const past = [];
const keep = (song) => localStorage.setItem("loom", JSON.stringify(song));

pattern = JSON.parse(localStorage.getItem("loom")) ?? pattern;
draw();
onChange.push((was, next) => (past.push(was), keep(next)));
add("header", `<button id="undo">Undo</button>`);
$("#undo").onclick = () => {
  keep((pattern = past.pop() ?? pattern));
  draw();
};
