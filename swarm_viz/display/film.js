// Unpacks what `pack` in film.py wrote: deflated RGB pictures, each XORed with the one before.
async function unpack(clip, width, height) {
  const packed = Uint8Array.from(atob(clip), (letter) => letter.charCodeAt(0));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const pictures = [];
  let pixels = new Uint32Array(width * height).fill(0xff000000);
  for (let at = 0; at < bytes.length; ) {
    pixels = pixels.slice();
    for (let i = 0; i < pixels.length; i++, at += 3) {
      pixels[i] ^= bytes[at] | (bytes[at + 1] << 8) | (bytes[at + 2] << 16);
    }
    pictures.push(new ImageData(new Uint8ClampedArray(pixels.buffer), width, height));
  }
  return pictures;
}

// Queues a clip on a view's canvas. A long queue plays faster, and a very long one loses its head.
async function play(view, { clip, captions }, perSecond) {
  const canvas = view?.shadow_el.querySelector("canvas");
  if (!canvas || clip.length === 0 || document.hidden) return;
  const pictures = await unpack(clip[0], canvas.width, canvas.height);
  const shots = pictures.map((picture, i) => [picture, captions[0][i]]);
  canvas.queue = [...(canvas.queue ?? []), ...shots].slice(-3 * perSecond);
  const paint = () => {
    const shot = canvas.queue.shift();
    canvas.playing = shot !== undefined && canvas.isConnected;
    if (!canvas.playing) return;
    canvas.getContext("2d").putImageData(shot[0], 0, 0);
    if (canvas.nextSibling.textContent !== shot[1]) canvas.nextSibling.textContent = shot[1];
    const hurry = canvas.queue.length > 1.5 * canvas.clipLength ? 0.75 : 1;
    canvas.due = Math.max(canvas.due + (1000 / perSecond) * hurry, performance.now() + 17);
    setTimeout(paint, canvas.due - performance.now());
  };
  canvas.clipLength = shots.length;
  if (!canvas.playing) {
    canvas.due = performance.now();
    paint();
  }
}
