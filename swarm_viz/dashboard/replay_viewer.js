// Plays and scrubs a run. `unpack` comes from film.js.
function startViewer(root, run) {
  const [button, slider] = ["button", "input"].map((name) => root.querySelector(name));
  const canvas = root.querySelector("canvas");
  const clips = new Map();
  let timer = null;

  function clip(index) {
    if (!clips.has(index) && index < run.clips.length) {
      clips.set(index, unpack(run.clips[index], canvas.width, canvas.height));
      if (clips.size > 4) clips.delete(clips.keys().next().value);
    }
    return clips.get(index);
  }

  async function show() {
    const at = slider.valueAsNumber;
    root.querySelector("output").textContent = run.captions[at];
    root.querySelectorAll(".cursor").forEach((cursor, i) => {
      const [left, top] = run.cursors[i][at];
      Object.assign(cursor.style, { left: `${left}%`, top: `${top}%` });
    });
    if (!canvas) return;
    const index = Math.floor(at / run.clipLength);
    const pictures = await clip(index);
    if (at !== slider.valueAsNumber) return;
    canvas.getContext("2d").putImageData(pictures[at % run.clipLength], 0, 0);
    clip(index + 1);
  }

  function pause() {
    clearInterval(timer);
    timer = null;
    button.textContent = "Play";
  }

  button.onclick = () => {
    if (timer !== null) return pause();
    if (slider.value === slider.max) slider.value = 0;
    button.textContent = "Pause";
    show();
    timer = setInterval(() => {
      if (slider.value === slider.max || !root.isConnected) return pause();
      slider.stepUp();
      show();
    }, run.milliseconds);
  };
  slider.oninput = show;
  root.querySelector(".timeline").style.display = "flex";
}
