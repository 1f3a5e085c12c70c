const pressed = (selector) => Boolean($(`${selector}[aria-pressed=true]`));

for (const name in TRACKS) {
  add(`#${name}`, `<button class="mute">M</button><button class="solo">S</button><input type="range" value="70">`);
}
for (const button of document.querySelectorAll(".mute, .solo")) {
  button.onclick = () => {
    button.ariaPressed = button.ariaPressed !== "true";
    for (const name in TRACKS) {
      const outshone = pressed(".solo") && !pressed(`#${name} .solo`);
      $(`#${name}`).classList.toggle("silent", pressed(`#${name} .mute`) || outshone);
    }
  };
}
