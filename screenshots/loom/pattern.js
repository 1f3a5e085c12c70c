const TRACKS = { kick: ["#ff6b6b", 55], snare: ["#ffb454", 190], hats: ["#f5e663", 6000], clap: ["#5ee6a8", 900], bass: ["#5cb8ff", 82], lead: ["#c58cff", 440] };
const GROOVES = { house: [0x8888, 0x0809, 0x2a2b, 0x0848, 0x9252, 0x4124], dub: [0x8020, 0x0080, 0x2222, 0x0008, 0xc2c0, 0x0410] };
const onChange = [];
let pattern = GROOVES.house;
const has = (track, step) => Boolean(pattern[track] & (0x8000 >> step));

function draw() {
  document.querySelectorAll(".step").forEach((cell, n) => cell.classList.toggle("on", has(n >> 4, n % 16)));
}
function change(next) {
  onChange.forEach((tell) => tell(pattern, next));
  pattern = next;
  draw();
}

Object.entries(TRACKS).forEach(([name, [ink, pitch]], track) => {
  add("main", `<div class="track" id="${name}" style="--ink:${ink}"><b>${name}</b>${'<button class="step"></button>'.repeat(16)}</div>`);
  $(`#${name}`).querySelectorAll(".step").forEach((cell, step) => {
    cell.onclick = () => change(pattern.with(track, pattern[track] ^ (0x8000 >> step)));
  });
  onStep.push((step) => {
    if (!has(track, step) || $(`#${name}.silent`)) return;
    const tone = new OscillatorNode(audio, { frequency: pitch });
    tone.connect(new GainNode(audio, { gain: ($(`#${name} input`)?.value ?? 70) / 400 })).connect(audio.destination);
    tone.start();
    tone.stop(audio.currentTime + 0.08);
  });
});
for (const name in GROOVES) {
  add("header", `<button id="${name}">${name}</button>`);
  $(`#${name}`).onclick = () => change(GROOVES[name]);
}
add("header", `<button id="clear">Clear</button>`);
$("#clear").onclick = () => change(pattern.map(() => 0));
draw();
