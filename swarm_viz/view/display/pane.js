// Shows the panes that pane.py describes.

const [WIDE, WIDER] = [760, 1000];

function element(tag, className, parent, properties = {}) {
  const made = Object.assign(document.createElement(tag), { className }, properties);
  parent?.append(made);
  return made;
}

// Waits for the next paint, and then for twice as long as it has been since `started`.
async function restAfterPaint(started) {
  await new Promise(requestAnimationFrame);
  await new Promise((done) => setTimeout(done));
  await new Promise((done) => setTimeout(done, Math.min(2 * (performance.now() - started), 3000)));
}

// Panes side by side. A large first one stands on the left, with the next two beside it.
class Board {
  panes = [];
  #cursor = null;

  constructor(parent) {
    this.element = element("div", "sv-panes", parent);
    // In the next frame, as an observer must not change the size of what it observes.
    new ResizeObserver(() => requestAnimationFrame(() => this.arrange())).observe(this.element);
  }

  resize(count, bokeh) {
    while (this.panes.length < count) this.panes.push(new Pane(this, bokeh));
    for (const pane of this.panes.splice(count)) {
      pane.sleep();
      pane.element.remove();
    }
  }

  // The moment that the film shows, which every plot with such an axis marks.
  get cursor() {
    return this.#cursor;
  }

  set cursor(cursor) {
    this.#cursor = cursor;
    for (const pane of this.panes) pane.moveCursor();
  }

  arrange() {
    const [width, aspect] = [this.element.clientWidth, this.panes[0]?.stageAspect];
    if (!width) return;
    const isStaged = aspect < 2.2 && width >= WIDE && this.panes.length > 1;
    const height = Math.min(Math.max(0.5 * width, 470), 720);
    const stage = Math.min(isStaged ? 0.55 * width : width, (aspect ?? 1) * height);
    this.element.classList.toggle("sv-staged", isStaged);
    this.element.classList.toggle("sv-fours", width >= WIDER && this.panes.length > 6);
    this.element.style.setProperty("--stage", `${Math.round(stage)}px`);
  }
}

// One pane. It keeps its base and last change, so it can drop its plot and build it again.
class Pane {
  key = null;
  player = null;
  #board;
  #version = -1;
  #base = null;
  #change = null;
  #built = null;
  #applied = null;
  #view = null;
  #originals = new Map();
  #cursor = null;
  #isBusy = false;
  #rests = false;
  #endRest = () => {};

  constructor(board, bokeh) {
    [this.#board, this.bokeh] = [board, bokeh];
    this.element = element("div", "sv-pane", board.element);
  }

  get stageAspect() {
    return this.#base?.isLarge ? (this.#base.aspect ?? 1) : undefined;
  }

  get #document() {
    return this.#view?.model.document;
  }

  // Returns whether the pane has the base that the message refers to.
  take({ key, version, base, change }) {
    if (key !== this.key) {
      if (!base) return false;
      [this.key, this.#base] = [key, base];
      // A film's base is the last picture of its clip.
      this.#change = base.kind === "film" ? null : change;
    } else if (version > this.#version) {
      this.#change = change;
    }
    this.#version = version;
    return true;
  }

  // While messages keep coming, a plot rests after each change, and so a slow page skips some.
  async show(rests = false) {
    this.#rests = rests;
    if (!rests) this.#endRest();
    if (this.#isBusy) return;
    this.#isBusy = true;
    try {
      for (;;) {
        while (this.element.isConnected && this.#built !== this.#base) await this.#build();
        if (this.#built !== this.#base || this.#applied === this.#change) break;
        const started = performance.now();
        this.#apply();
        if (!this.#rests || !this.#document) break;
        await new Promise((done) => restAfterPaint(started).then((this.#endRest = done)));
      }
    } catch (error) {
      this.sleep();
      this.element.className = "sv-pane sv-error";
      this.element.textContent = `This page cannot draw this plot. ${error}`;
      this.#built = this.#base;
      this.#applied = this.#change;
    } finally {
      this.#isBusy = false;
    }
  }

  // BokehJS keeps every document and view until it is cleared.
  sleep() {
    const own = this.#document;
    if (own) {
      const { documents } = this.bokeh;
      own.clear();
      documents.splice(0, Infinity, ...documents.filter((other) => other !== own));
    }
    this.#built = this.#applied = this.#view = this.#cursor = this.player = null;
    this.#originals.clear();
  }

  // The cursor is no part of the figure, which would be painted anew at each of its moves.
  moveCursor() {
    if (!this.#cursor) return;
    const { line, dot, axes } = this.#cursor;
    const { bbox, x_scale, y_scale } = this.#view.frame;
    const [x, y] = axes.map((name) => this.#board.cursor?.[name]);
    const left = x === undefined ? NaN : x_scale.compute(x);
    const top = y === undefined ? NaN : y_scale.compute(y);
    line.hidden = !(left >= bbox.left && left <= bbox.right);
    dot.hidden = line.hidden || !(top >= bbox.top && top <= bbox.bottom);
    line.style.height = `${bbox.height}px`;
    line.style.transform = `translate(${left}px, ${bbox.top}px)`;
    dot.style.transform = `translate(${left}px, ${top}px)`;
  }

  // Returns the lines and dots that stand for nodes, in the window's pixels.
  targets() {
    if (!this.#view?.frame) return this.player?.targets() ?? [];
    const { left, top } = this.#view.el.getBoundingClientRect();
    const { x_scale, y_scale } = this.#view.frame;
    return this.#view.model.renderers.flatMap(({ glyph, data_source: { data } }) =>
      Array.from(data.node ?? [], (id, row) => {
        const read = (name) => data[(glyph[name] ?? glyph[name[0]]).field][row];
        const [x, x1] = ["x0", "x1"].map((name) => left + x_scale.compute(read(name)));
        const [y, y1] = ["y0", "y1"].map((name) => top + y_scale.compute(read(name)));
        return { x, y, x1, y1, id };
      }),
    );
  }

  async #build() {
    const base = this.#base;
    this.sleep();
    this.element.className = `sv-pane sv-${base.fit ?? base.kind} ${base.isLarge ? "sv-stage" : ""}`;
    this.element.style.setProperty("--height", `${base.height ?? 0}px`);
    this.element.innerHTML = base.markup ?? "";
    this.#board.arrange();
    if (base.kind === "film") {
      const player = (this.player = new Player(this.element));
      player.onCursor = (cursor) => (this.#board.cursor = cursor);
      this.#board.cursor = base.cursor;
      if (base.marks) player.show({ marks: (await unpackMarks(base.marks))[0] });
    }
    if (base.kind === "plot") {
      [this.#view] = await this.bokeh.embed.embed_item(base.item, element("div", "", this.element));
      const tag = this.#view.model.tags.find((name) => name.startsWith?.("cursor "));
      if (tag) this.#addCursor(tag.split(" ").slice(1));
    }
    this.#built = base;
  }

  #addCursor(axes) {
    const [line, dot] = ["sv-now", "sv-dot"].map((name) => element("span", name, this.element));
    this.#cursor = { line, dot, axes };
    this.#view.repainted.connect(() => this.moveCursor());
    this.moveCursor();
  }

  #apply() {
    const change = (this.#applied = this.#change);
    if (change) this.player?.enqueue(change, this.#base.perSecond);
    if (!this.#document) return;
    const events = (change?.events ?? []).filter((event) => !this.#undoesZoom(event));
    this.#restoreAllBut(change?.events ?? []);
    this.#document.apply_json_patch({ events });
    // A table would redraw only if its number of rows changed.
    for (const model of this.#document.all_models) {
      if (model.type === "DataTable") model.view.change.emit();
    }
  }

  // A timeline can go back to a change that has not yet touched all that later ones did.
  #restoreAllBut(events) {
    const touched = new Map(events.map((event) => [`${event.model.id} ${event.attr}`, event]));
    for (const [name, restore] of this.#originals) {
      if (!touched.has(name) && this.#originals.delete(name)) restore();
    }
    for (const [name, { model, attr }] of touched) {
      const found = this.#document.get_model_by_id(model.id);
      if (!found || this.#originals.has(name)) continue;
      const original = found[attr];
      this.#originals.set(name, () => found.setv({ [attr]: original }));
    }
  }

  // An axis that the reader has moved stays there. Reset takes it to the latest limits.
  #undoesZoom({ model, attr }) {
    if (attr !== "start" && attr !== "end") return false;
    const range = this.#document.get_model_by_id(model.id);
    if (range?.reset_start == null || range.reset_end == null) return false;
    return range.start !== range.reset_start || range.end !== range.reset_end;
  }
}
