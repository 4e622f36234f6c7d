// Plays the clips that `clip_of` in film.py writes. It looks nothing up in the document, so it
// works in a function, in a module and in shadow DOM.
class Player {
  onCursor = () => {};
  #caption;
  #overlay;
  #marks = null;
  #arrivals = Promise.resolve();
  #queue = [];
  #clipLength = 0;
  #due = 0;
  #isPlaying = false;

  // `element` holds the HTML of `screen_markup`.
  constructor(element) {
    this.canvas = element.querySelector("canvas");
    this.#overlay = element.querySelector("canvas.marks");
    this.#caption = element.querySelector(".caption");
    if (this.#overlay) new ResizeObserver(() => this.#fit()).observe(this.#overlay);
  }

  // Queues a clip. A long queue plays faster, and a very long one loses its head.
  // The promise resolves when the clip is in the queue.
  enqueue(clip, perSecond) {
    if (!this.canvas || !clip || document.hidden) return Promise.resolve();
    // Unpacking takes a varying time, so each clip waits for the one before it.
    const arrival = this.#arrivals.then(async () => {
      const shots = await this.shotsOf(clip);
      this.#queue = [...this.#queue, ...shots].slice(-3 * perSecond);
      this.#clipLength = shots.length;
      if (this.#isPlaying) return;
      this.#due = performance.now();
      this.#playNext(perSecond);
    });
    this.#arrivals = arrival.catch(() => {}); // A damaged clip must not block the later ones.
    return arrival;
  }

  async shotsOf(clip) {
    const pictures = await unpackPictures(clip.pictures, this.canvas);
    const marks = clip.marks ? await unpackMarks(clip.marks) : [];
    return pictures.map((picture, i) => ({
      picture,
      marks: marks[i],
      caption: clip.captions?.[i],
      cursor: clip.cursors?.[i],
    }));
  }

  // Shows those parts of a shot that it has.
  show({ picture, marks, caption, cursor }) {
    if (picture) {
      this.canvas.getContext("2d").putImageData(picture, 0, 0);
      this.canvas.previousElementSibling.style.opacity = 0; // Or it would be painted underneath.
    }
    if (marks && marks !== this.#marks && this.#overlay) paintMarks(this.#overlay, (this.#marks = marks));
    if (caption != null && this.#caption.textContent !== caption) this.#caption.textContent = caption;
    if (cursor) this.onCursor(cursor);
  }

  // Returns the marks that stand for nodes, in the window's pixels.
  targets() {
    if (!this.#marks) return [];
    const { left, top, width, height } = this.#overlay.getBoundingClientRect();
    const [across, down] = [(x) => left + x * width, (y) => top + y * height];
    return this.#marks
      .filter(({ node }) => node >= 0)
      .map((m) => ({ x: across(m.x), y: down(m.y), x1: across(m.x1), y1: down(m.y1), at: m.node }));
  }

  #fit() {
    const { clientWidth, clientHeight } = this.#overlay;
    const sharpness = Math.min(devicePixelRatio, 2);
    if (!clientWidth) return;
    this.#overlay.width = Math.round(clientWidth * sharpness);
    this.#overlay.height = Math.round(clientHeight * sharpness);
    if (this.#marks) paintMarks(this.#overlay, this.#marks);
  }

  #playNext(perSecond) {
    const shot = this.#queue.shift();
    this.#isPlaying = shot !== undefined && this.canvas.isConnected;
    if (!this.#isPlaying) return;
    this.show(shot);
    const hurry = this.#queue.length > 1.5 * this.#clipLength ? 0.75 : 1;
    this.#due = Math.max(this.#due + (1000 / perSecond) * hurry, performance.now() + 17);
    setTimeout(() => this.#playNext(perSecond), this.#due - performance.now());
  }
}

// Each picture of a clip is a bit per pixel, and then the new colours of the marked pixels.
async function unpackPictures(text, { width, height }) {
  const bytes = new Uint8Array(await inflated(text));
  const pictures = [];
  let pixels = new Uint32Array(width * height).fill(0xff000000);
  for (let at = 0; at < bytes.length; ) {
    pixels = pixels.slice();
    const changes = bytes.subarray(at, at + Math.ceil(pixels.length / 8));
    at += changes.length;
    for (let byte = 0; byte < changes.length; byte++) {
      for (let bits = changes[byte], i = 8 * byte; bits & 255; bits <<= 1, i++) {
        if (!(bits & 128)) continue;
        pixels[i] = 0xff000000 | bytes[at] | (bytes[at + 1] << 8) | (bytes[at + 2] << 16);
        at += 3;
      }
    }
    pictures.push(new ImageData(new Uint8ClampedArray(pixels.buffer), width, height));
  }
  return pictures;
}
