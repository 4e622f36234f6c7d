// Gives the report's GIF a timeline. Browsers cannot seek in a GIF, so this draws it on a canvas.
// It reads only what runs/gif.py writes: patches with their own palettes, where 0 is "unchanged".
(() => {
  const player = document.getElementById("player");
  const [image, controls, button, slider, clock, rate] =
    ["img", ".controls", "button", "input", "output", "select"].map((s) => player.querySelector(s));
  const cursor = document.getElementById("cursor");
  const [speed, seconds] = [+player.dataset.speed, +player.dataset.seconds];

  const text = atob(image.src.slice(image.src.indexOf(",") + 1));
  const byte = (at) => text.charCodeAt(at);
  const word = (at) => byte(at) + 256 * byte(at + 1);
  const [width, height] = [word(6), word(8)];

  const patches = [];
  for (let at = 32, time = 0; text[at] === "!"; at++) {
    const [left, top, w, h] = [9, 11, 13, 15].map((offset) => word(at + offset));
    const palette = at + 18;
    const data = palette + 3 * (2 << (byte(at + 17) & 7)) + 1;
    patches.push({ time, left, top, w, h, palette, data });
    time += (word(at + 4) / 100) * speed;
    for (at = data; byte(at); ) at += byte(at) + 1;
  }

  // LZW. Each code stands for a stretch of the output so far, so the table holds only places.
  function decode({ w, h, data }) {
    const out = new Uint8Array(w * h);
    const starts = new Int32Array(4097);
    const lengths = new Int32Array(4097);
    let [n, bits, held, size, next, blockEnd] = [0, 0, 0, 9, 257, data];
    for (let at = data; n < out.length; ) {
      for (; held < size; held += 8) {
        if (at === blockEnd) blockEnd = at + 1 + byte(at++);
        bits |= byte(at++) << held;
      }
      const code = bits & ((1 << size) - 1);
      bits >>= size;
      held -= size;
      if (code === 257) break;
      if (code === 256) {
        [size, next] = [9, 257];
        continue;
      }
      const start = n;
      if (code < 256) out[n++] = code;
      else for (let i = 0; i < lengths[code]; i++) out[n++] = out[starts[code] + i];
      if (next < 4096) {
        starts[++next] = start;
        lengths[next] = n - start + 1;
        if (next === 1 << size && size < 12) size++;
      }
    }
    return out;
  }

  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const picture = new ImageData(width, height);
  picture.data.fill(255);

  function paint(patch, indices) {
    for (let i = 0; i < indices.length; i++) {
      if (!indices[i]) continue;
      const to = 4 * ((patch.top + Math.floor(i / patch.w)) * width + patch.left + (i % patch.w));
      for (let c = 0; c < 3; c++) picture.data[to + c] = byte(patch.palette + 3 * indices[i] + c);
    }
  }

  let [shown, now, playing, before] = [-1, 0, true, performance.now()];
  const minutes = (time) => `${Math.floor(time / 60)}:${String(Math.floor(time % 60)).padStart(2, "0")}`;

  function show(time) {
    now = Math.min(Math.max(time, 0), seconds);
    const wanted = now < seconds ? patches.findLastIndex((p) => p.time <= now) : patches.length - 1;
    const needed = []; // Back to the picture on show, or to one that covers everything.
    for (let i = wanted; i >= 0 && i !== shown; i--) {
      const indices = decode(patches[i]);
      needed.unshift([patches[i], indices]);
      if (indices.length === width * height && !indices.includes(0)) break;
    }
    needed.forEach(([patch, indices]) => paint(patch, indices));
    if (needed.length) canvas.getContext("2d").putImageData(picture, 0, 0);
    shown = wanted;
    slider.value = now;
    clock.value = `${minutes(now)} / ${minutes(seconds)}`;
    const [left, right] = [+cursor.dataset.left, +cursor.dataset.right];
    cursor.setAttribute("transform", `translate(${left + (right - left) * (now / seconds || 0)})`);
  }

  function play(wanted) {
    playing = wanted;
    button.textContent = playing ? "Pause" : "Play";
    if (playing && now >= seconds) show(0);
  }

  function tick(stamp) {
    // A hidden tab gets no ticks, and must not skip ahead when it returns.
    if (playing) show(now + Math.min((stamp - before) / 1000, 0.25) * rate.value);
    if (playing && now >= seconds) play(false);
    before = stamp;
    requestAnimationFrame(tick);
  }

  button.onclick = canvas.onclick = () => play(!playing);
  slider.max = seconds;
  slider.oninput = () => show(+slider.value);
  slider.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step) return;
    event.preventDefault();
    show(now + (step * speed) / 20);
  };
  canvas.setAttribute("role", "img");
  canvas.ariaLabel = image.alt;
  show(0);
  image.replaceWith(canvas);
  controls.hidden = false;
  cursor.removeAttribute("visibility");
  play(!matchMedia("(prefers-reduced-motion: reduce)").matches);
  requestAnimationFrame(tick);
})();
