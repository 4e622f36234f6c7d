// Plays a run with no kernel: its search, as search_timeline.py writes it, and its best line, as
// timeline.py does. Where no script runs, the end of the best line shows, without controls.

function startReplay(root, bokeh) {
  const [search, line] = [".sv-search", ".sv-line"].map((name) => root.querySelector(name));
  if (!search || !bokeh) return playLine(line);
  const starts = [() => new SearchTimeline(search, bokeh), () => playLine(line)];
  const tabs = [...root.querySelectorAll(".sv-tabs button")];
  const open = (chosen) => {
    [search.hidden, line.hidden] = [chosen !== 0, chosen !== 1];
    tabs.forEach((tab, at) => tab.setAttribute("aria-pressed", at === chosen));
    starts[chosen]?.();
    starts[chosen] = null;
  };
  tabs.forEach((tab, at) => (tab.onclick = () => open(at)));
  tabs[0].parentElement.hidden = false;
  open(0);
}

// Returns a function that gives what `open` makes of an index, and remembers the last few.
function remembering(open) {
  const kept = new Map();
  return (index) => {
    const found = kept.get(index) ?? open(index);
    kept.delete(index); // A Map keeps its order, so the least recently used comes first.
    kept.set(index, found);
    if (kept.size > 3) kept.delete(kept.keys().next().value);
    return found;
  };
}

// The Play button and the slider in `root`. While it plays, `position` lies between two moments.
class Scrubber {
  #request = null;

  constructor(root, line, show) {
    const controls = root.querySelector(".timeline");
    [this.button, this.slider, this.output, this.menu] = ["button", "input", "output", "select"].map(
      (name) => controls.querySelector(name),
    );
    Object.assign(this, { root, line, show, position: this.slider.valueAsNumber });
    this.button.onclick = () => (this.#request === null ? this.play() : this.pause());
    this.slider.oninput = () => this.#goTo(this.slider.valueAsNumber);
    // Notebooks take the arrow keys and the space bar for moving among cells.
    controls.dataset.lmSuppressShortcuts = "true";
    controls.onkeydown = (event) => {
      if (/^(Arrow|Page|Home$|End$| $)/.test(event.key)) event.stopPropagation();
    };
    controls.style.display = "flex";
  }

  autoplay() {
    if (this.line.autoplay && !matchMedia("(prefers-reduced-motion: reduce)").matches) this.play();
  }

  pause() {
    cancelAnimationFrame(this.#request);
    this.#request = null;
    this.button.textContent = "Play";
  }

  play() {
    const last = this.line.captions.length - 1;
    this.button.textContent = "Pause";
    this.#goTo(this.position >= last ? 0 : this.position);
    let before = null;
    const tick = (now) => {
      // A hidden tab gets no ticks, and must not skip ahead when it returns.
      const passed = Math.min(now - (before ?? now), 250) * (this.menu?.value ?? 1);
      before = now;
      this.#goTo(Math.min(this.position + passed / this.line.milliseconds, last));
      if (this.position === last || !this.root.isConnected || this.root.hidden) this.pause();
      else this.#request = requestAnimationFrame(tick);
    };
    this.#request = requestAnimationFrame(tick);
  }

  #goTo(position) {
    const at = Math.floor((this.position = position));
    if (this.at !== at) {
      this.slider.value = this.at = at;
      this.output.textContent = this.line.captions[at];
      this.slider.setAttribute("aria-valuetext", this.line.captions[at]);
    }
    this.show(at, position - at);
  }
}

function playLine(root) {
  const line = JSON.parse(root.querySelector("script.moments")?.textContent ?? "null");
  if (!(line?.captions.length > 1)) return;
  const [cursors, clips] = [".cursor", "script.clip"].map((name) => root.querySelectorAll(name));
  const player = new Player(root);
  const clipAt = remembering((index) => unpackPictures(clips[index].textContent, player.canvas));
  let shown = null;
  const scrubber = new Scrubber(root, line, async (at) => {
    if (at === shown) return;
    shown = at;
    cursors.forEach((cursor, i) => {
      const [left, top] = line.cursors[i][at];
      Object.assign(cursor.style, { left: `${left}%`, top: `${top}%` });
    });
    if (!player.canvas) return;
    const index = Math.floor(at / line.clipLength);
    const pictures = await clipAt(index);
    if (at !== shown) return;
    player.show({ picture: pictures[at % line.clipLength] });
    if (index + 1 < clips.length) clipAt(index + 1);
  });
  if (player.canvas) player.canvas.onclick = scrubber.button.onclick;
  scrubber.autoplay();
}

// Every panel of a search, moving together. A click on a walker or a branch opens its card.
class SearchTimeline {
  #version = 0;
  #moment = null;
  #shot = null;
  #wanted = null;

  constructor(root, bokeh) {
    const line = JSON.parse(root.querySelector("script.moments").textContent);
    const texts = root.querySelectorAll("script.moment");
    const read = async ({ textContent }) => new Response(await inflated(textContent)).json();
    this.board = new Board(root);
    this.inspector = new Inspector(root, this.board);
    this.momentAt = remembering(async (at) => {
      const moment = await read(texts[at]);
      await this.isBuilt;
      return { ...moment, shots: moment.clip ? await this.#player.shotsOf(moment.clip) : [] };
    });
    this.isBuilt = read(root.querySelector("script.bases")).then((bases) => {
      this.board.resize(bases.length, bokeh);
      this.board.panes.forEach((pane, at) => pane.take({ key: at, version: 0, base: bases[at] }));
      return Promise.all(this.board.panes.map((pane) => pane.show()));
    });
    this.scrubber = new Scrubber(root, line, (at, share) => this.#show(at, share));
    this.board.element.addEventListener("pointerdown", () => this.scrubber.pause());
    this.#show(this.scrubber.position, 0).then(() => this.scrubber.autoplay());
  }

  get #player() {
    return this.board.panes.find((pane) => pane.player).player;
  }

  async #show(at, share) {
    this.#wanted = at;
    const moment = await this.momentAt(at);
    if (at !== this.#wanted) return;
    if (moment !== this.#moment) {
      this.#version++;
      this.board.panes.forEach((pane, key) => {
        pane.take({ key, version: this.#version, change: moment.changes[key] });
        pane.show();
      });
      this.board.cursor = moment.cursor;
      this.inspector.take((this.#moment = moment));
    }
    const shot = moment.shots[Math.floor(share * moment.shots.length)];
    if (shot && shot !== this.#shot) this.#player.show((this.#shot = shot));
    this.board.element.dataset.moment = at;
  }
}

// Shows the card of a node: its screen, its fate and its figures.
class Inspector {
  #moment = null;
  #screens = null;

  constructor(root, board) {
    this.board = board;
    this.menu = root.querySelector("select.sv-walkers");
    this.card = element("div", "sv-card", root, { hidden: true, role: "status" });
    this.rings = element("div", "", root);
    this.menu.onchange = () => this.#open(this.menu.selectedIndex - 1, board.panes[0]);
    let pressed = null;
    board.element.addEventListener("pointerdown", (event) => (pressed = event), true);
    board.element.addEventListener("click", (event) => {
      const pane = board.panes.find(({ element }) => element.contains(event.target));
      const isDrag = pressed && Math.hypot(event.x - pressed.x, event.y - pressed.y) > 4;
      if (!pane || isDrag || !this.#moment) return;
      this.#open(nearest(this.#targets(pane), event.x, event.y)?.card ?? -1, pane);
    }, true);
  }

  take(moment) {
    [this.#moment, this.#screens] = [moment, null];
    const titles = moment.cards.map(({ title }) => new Option(title));
    this.menu.replaceChildren(this.menu.options[0], ...titles);
    this.#open(-1);
  }

  #targets(pane) {
    const { nodes, cardOf } = this.#moment;
    return pane
      .targets()
      .map((target) => ({ ...target, at: target.at ?? nodes.indexOf(target.id) }))
      .map((target) => ({ ...target, card: cardOf[target.at] }))
      .filter(({ card }) => card >= 0);
  }

  async #open(index, pane) {
    const moment = this.#moment;
    const card = moment.cards[index];
    this.menu.selectedIndex = index + 1;
    this.card.hidden = !card;
    this.card.replaceChildren();
    this.rings.replaceChildren();
    if (!card) return;
    const close = element("button", "", this.card, { textContent: "\u00d7", ariaLabel: "Close" });
    close.onclick = () => this.#open(-1);
    element("b", "", this.card, { textContent: card.title });
    const body = element("div", "", this.card);
    const canvas = moment.screens && element("canvas", "", body, moment.screens.size);
    const table = element("table", "", body);
    for (const [name, value] of card.figures) {
      const row = table.insertRow();
      [row.insertCell().textContent, row.insertCell().textContent] = [name, value];
    }
    element("p", "", this.card, { textContent: card.fate });
    this.#place(card, pane);
    if (!canvas) return;
    this.#screens ??= unpackPictures(moment.screens.pictures, moment.screens.size);
    canvas.getContext("2d").putImageData((await this.#screens)[index], 0, 0);
  }

  // The node gets a ring in every pane, and the card keeps clear of the pane that was clicked.
  #place(card, clicked) {
    const page = this.card.parentElement.getBoundingClientRect();
    for (const pane of this.board.panes) {
      const end = this.#targets(pane).findLast(({ at }) => at === card.at);
      if (!end) continue;
      const ring = element("span", "sv-ring", this.rings);
      ring.style.transform = `translate(${end.x1 - page.left}px, ${end.y1 - page.top}px)`;
    }
    const box = clicked.element.getBoundingClientRect();
    const isBeside = page.right - box.right > this.card.offsetWidth;
    const left = isBeside ? box.right + 12 - page.left : box.left - page.left;
    this.card.style.left = `${Math.min(left, page.width - this.card.offsetWidth)}px`;
    this.card.style.top = `${(isBeside ? box.top : box.bottom) - page.top}px`;
  }
}
