// Plays an attempt's terminal back, and asks whether its record verifies.

// The server has drawn every row. A frame is its time, and the numbers of its rows.
function play(player) {
  const frames = JSON.parse(player.dataset.frames);
  const rows = [...player.querySelector("template").content.children];
  const parts = [".controls", ".screen", "button", "input", "select", ".now"];
  const [controls, screen, button, position, speed, now] = parts.map((it) => player.querySelector(it));
  const height = screen.children.length;
  let timer;

  function show(index) {
    const [millis, numbers] = frames[index];
    const row = (_, line) => rows[numbers[line]]?.cloneNode(true) ?? document.createElement("div");
    screen.replaceChildren(...Array.from({ length: height }, row));
    const seconds = Math.floor(millis / 1000);
    now.textContent = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
    position.value = index;
    position.ariaValueText = now.textContent;
  }

  function pause() {
    timer = clearTimeout(timer);
    button.textContent = "Play";
  }

  function go(index) {
    show(index);
    if (index + 1 === frames.length) return pause();
    timer = setTimeout(go, (frames[index + 1][0] - frames[index][0]) / speed.value, index + 1);
  }

  button.addEventListener("click", () => {
    if (timer) return pause();
    button.textContent = "Pause";
    go((position.valueAsNumber + 1) % frames.length);
  });
  position.addEventListener("input", () => {
    pause();
    show(position.valueAsNumber);
  });
  player.addEventListener("keydown", (event) => {
    if (event.key !== " " || ![screen, position].includes(event.target)) return;
    event.preventDefault();
    button.click();
  });
  controls.hidden = false;
}

// If this fails, the link is still there.
async function check(figure) {
  const reply = await fetch(figure.querySelector("a").href).catch(() => null);
  if (!reply?.ok) return;
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  figure.replaceWith(page.getElementById(figure.id));
}

document.querySelectorAll("#player").forEach(play);
document.querySelectorAll("#proof[data-check]").forEach(check);
