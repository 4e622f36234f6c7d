// Reads and paints the marks that `pack_marks` in marks.py writes.

async function inflated(text) {
  const packed = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Response(packed).body.pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).arrayBuffer();
}

const [DEATH, RING, VEIL] = [5, 6, 7]; // As in `Role`. The other roles are lines or dots.
const SIDE = 600;

// Returns the marks of each picture of a clip.
async function unpackMarks(text) {
  const words = new Int16Array(await inflated(text));
  const groups = [];
  for (let at = 0; at < words.length; at += 1 + 9 * Math.max(words[at], 0)) {
    const count = words[at];
    if (count < 0) {
      groups.push(groups.at(-1));
      continue;
    }
    const read = (column, row) => words[at + 1 + column * count + row];
    groups.push(
      Array.from({ length: count }, (_, row) => ({
        x: read(0, row) / 4096,
        y: read(1, row) / 4096,
        x1: read(2, row) / 4096,
        y1: read(3, row) / 4096,
        size: read(4, row) / 16,
        role: read(5, row),
        color: ((read(6, row) << 16) | (read(7, row) & 0xffff)) >>> 0,
        node: read(8, row),
      })),
    );
  }
  return groups;
}

function paintMarks(canvas, marks) {
  const { width, height } = canvas;
  const pen = canvas.getContext("2d");
  const unit = Math.max(width, height, 0.7 * SIDE * (width / canvas.clientWidth || 1)) / SIDE;
  pen.clearRect(0, 0, width, height);
  pen.lineCap = pen.lineJoin = "round";
  pen.beginPath();
  marks.forEach((mark, at) => {
    const [x, y, reach] = [mark.x1 * width, mark.y1 * height, (mark.size * unit) / 2];
    const [before, next] = [marks[at - 1], marks[at + 1]];
    const isLike = (other) =>
      other?.color === mark.color && other.size === mark.size && other.role === mark.role;
    if (mark.role === RING) {
      pen.moveTo(x + reach, y);
      pen.arc(x, y, reach, 0, 2 * Math.PI);
    } else if (mark.role === DEATH) {
      for (const side of [reach, -reach]) {
        pen.moveTo(x - side, y - reach);
        pen.lineTo(x + side, y + reach);
      }
    } else if (mark.role !== VEIL) {
      const goesOn = isLike(before) && before.x1 === mark.x && before.y1 === mark.y;
      if (!goesOn) pen.moveTo(mark.x * width, mark.y * height);
      pen.lineTo(x + 0.01, y); // A line without length would not show as a dot.
    }
    if (isLike(next)) return; // One stroke for many marks is far quicker.
    pen.strokeStyle = pen.fillStyle = `#${mark.color.toString(16).padStart(8, "0")}`;
    pen.lineWidth = { [RING]: 2.2 * unit, [DEATH]: 0.55 * reach }[mark.role] ?? 2 * reach;
    if (mark.role === VEIL) pen.fillRect(0, 0, width, height);
    else pen.stroke();
    pen.beginPath();
  });
}

// Returns the line or dot that a click at x, y means, if one is near. All are in pixels.
function nearest(marks, x, y) {
  let [found, least] = [null, 24];
  for (const mark of marks) {
    const [dx, dy] = [mark.x1 - mark.x, mark.y1 - mark.y];
    const along = ((x - mark.x) * dx + (y - mark.y) * dy) / (dx * dx + dy * dy) || 0;
    const share = Math.min(Math.max(along, 0), 1);
    // A dot lies on lines, and wins against them.
    const gap = Math.hypot(mark.x + share * dx - x, mark.y + share * dy - y) - (dx || dy ? 0 : 6);
    if (gap <= least) [found, least] = [mark, gap];
  }
  return found;
}
