// Plays the clips that `pack` in film.py writes: live as they come, or along a timeline.
// It declares nothing but this class and looks nothing up in the document, so it works in a
// function, in a module and in shadow DOM.
class Player {
  #canvas;
  #caption;
  #arrivals = Promise.resolve();
  #queue = [];
  #clipLength = 0;
  #due = 0;
  #isPlaying = false;

  // `element` holds the HTML of `screen_markup`.
  constructor(element) {
    this.#canvas = element.querySelector("canvas");
    this.#caption = element.querySelector(".caption");
  }

  // Queues a clip. A long queue plays faster, and a very long one loses its head.
  // The promise resolves when the clip is in the queue.
  enqueue(clip, captions, perSecond) {
    if (!this.#canvas || !clip || document.hidden) return Promise.resolve();
    // Unpacking takes a varying time, so each clip waits for the one before it.
    const arrival = this.#arrivals.then(async () => {
      const pictures = await this.#unpack(clip);
      const shots = pictures.map((picture, i) => ({ picture, caption: captions[i] ?? "" }));
      this.#queue = [...this.#queue, ...shots].slice(-3 * perSecond);
      this.#clipLength = shots.length;
      if (this.#isPlaying) return;
      this.#due = performance.now();
      this.#playNext(perSecond);
    });
    this.#arrivals = arrival.catch(() => {}); // A damaged clip must not block the later ones.
    return arrival;
  }

  #playNext(perSecond) {
    const shot = this.#queue.shift();
    this.#isPlaying = shot !== undefined && this.#canvas.isConnected;
    if (!this.#isPlaying) return;
    this.#paint(shot.picture);
    if (this.#caption.textContent !== shot.caption) this.#caption.textContent = shot.caption;
    const hurry = this.#queue.length > 1.5 * this.#clipLength ? 0.75 : 1;
    this.#due = Math.max(this.#due + (1000 / perSecond) * hurry, performance.now() + 17);
    setTimeout(() => this.#playNext(perSecond), this.#due - performance.now());
  }

  #paint(picture) {
    this.#canvas.getContext("2d").putImageData(picture, 0, 0);
    this.#canvas.previousElementSibling.style.opacity = 0; // Or it would be painted underneath.
  }

  // Each picture of a clip is a bit per pixel, and then the new colours of the marked pixels.
  async #unpack(clip) {
    const { width, height } = this.#canvas;
    const packed = Uint8Array.from(atob(clip), (letter) => letter.charCodeAt(0));
    const stream = new Response(packed).body.pipeThrough(new DecompressionStream("deflate"));
    const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
    const pictures = [];
    let pixels = new Uint32Array(width * height).fill(0xff000000);
    for (let at = 0; at < bytes.length; ) {
      pixels = pixels.slice();
      const marks = bytes.subarray(at, at + Math.ceil(pixels.length / 8));
      at += marks.length;
      for (let i = 0; i < pixels.length; i++) {
        if (!(marks[i >> 3] & (128 >> (i & 7)))) continue;
        pixels[i] = 0xff000000 | bytes[at] | (bytes[at + 1] << 8) | (bytes[at + 2] << 16);
        at += 3;
      }
      pictures.push(new ImageData(new Uint8ClampedArray(pixels.buffer), width, height));
    }
    return pictures;
  }

  // Starts the replay whose HTML is in `root`. Its controls stay hidden where no script runs.
  static timeline(root) {
    const line = JSON.parse(root.querySelector("script.moments").textContent);
    const last = line.captions.length - 1;
    if (last < 1) return;
    const controls = root.querySelector(".timeline");
    const [button, slider, output, menu] = ["button", "input", "output", "select"].map((name) =>
      controls.querySelector(name),
    );
    const cursors = root.querySelectorAll(".cursor");
    const player = new Player(root);
    const pictureAt = player.#reel(root.querySelectorAll("script.clip"), line.clipLength);
    let position = slider.valueAsNumber; // While it plays, this lies between two moments.
    let request = null;

    async function show() {
      const at = Math.floor(position);
      slider.value = at;
      output.textContent = line.captions[at];
      slider.setAttribute("aria-valuetext", line.captions[at]);
      cursors.forEach((cursor, i) => {
        const [left, top] = line.cursors[i][at];
        Object.assign(cursor.style, { left: `${left}%`, top: `${top}%` });
      });
      if (!player.#canvas) return;
      const picture = await pictureAt(at);
      if (at === slider.valueAsNumber) player.#paint(picture);
    }

    function pause() {
      cancelAnimationFrame(request);
      request = null;
      button.textContent = "Play";
    }

    function play() {
      if (position >= last) position = 0;
      button.textContent = "Pause";
      show();
      let before = null;
      request = requestAnimationFrame(function tick(now) {
        // A hidden tab gets no ticks, and must not skip ahead when it returns.
        const passed = Math.min(now - (before ?? now), 250);
        before = now;
        position = Math.min(position + (passed * (menu?.value ?? 1)) / line.milliseconds, last);
        if (Math.floor(position) !== slider.valueAsNumber) show();
        if (position === last || !root.isConnected) pause();
        else request = requestAnimationFrame(tick);
      });
    }

    button.onclick = () => (request === null ? play() : pause());
    if (player.#canvas) player.#canvas.onclick = button.onclick;
    slider.oninput = () => {
      position = slider.valueAsNumber;
      show();
    };
    // Notebooks take the arrow keys and the space bar for moving among cells.
    controls.dataset.lmSuppressShortcuts = "true";
    controls.onkeydown = (event) => {
      if (/^(Arrow|Page|Home$|End$| $)/.test(event.key)) event.stopPropagation();
    };
    controls.style.display = "flex";
    if (line.autoplay && !matchMedia("(prefers-reduced-motion: reduce)").matches) play();
  }

  // Returns a function that gives any picture of the clips. Only a few are unpacked at a time.
  #reel(clips, clipLength) {
    const unpacked = new Map();
    const open = (index) => {
      if (index >= clips.length) return null;
      const pictures = unpacked.get(index) ?? this.#unpack(clips[index].textContent);
      unpacked.delete(index); // A Map keeps its order, so the least recently used comes first.
      unpacked.set(index, pictures);
      if (unpacked.size > 3) unpacked.delete(unpacked.keys().next().value);
      return pictures;
    };
    return async (at) => {
      const index = Math.floor(at / clipLength);
      const pictures = await open(index);
      if (unpacked.has(index)) open(index + 1);
      return pictures[at % clipLength];
    };
  }
}
