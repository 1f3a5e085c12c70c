const $ = (selector) => document.querySelector(selector);
const add = (parent, html) => $(parent).insertAdjacentHTML("beforeend", html);
const onStep = [];
let timer, audio;

add("header", `<input id="tempo" value="124" aria-label="Tempo"><span id="bpm">124</span> bpm`);
add("header", `<button id="play">Play</button>`);
add("#ruler", "<i></i>".repeat(16));
const show = (step) => [...$("#ruler").children].forEach((i, n) => (i.className = n === step ? "now" : ""));

$("#play").onclick = () => {
  const bpm = Math.min(240, Math.max(40, Number($("#tempo").value) || 124));
  $("#bpm").textContent = $("#tempo").value = bpm;
  audio ??= new AudioContext();
  let step = 0;
  const tick = () => (show(step), onStep.forEach((play) => play(step)), (step = (step + 1) % 16));
  timer = timer ? (clearInterval(timer), show(-1)) : (tick(), setInterval(tick, 15000 / bpm));
  $("#play").textContent = timer ? "Stop" : "Play";
};
