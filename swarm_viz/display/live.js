// Shows the news that transport.py writes. `bokehVersion`, `style` and `Player` are in scope.
//
// A view takes its news from a box, `window.swarmViz[name]`, in which any transport leaves the
// latest as `news` and signals "news". One that has a way back also leaves a function, `reply`.

const SECONDS_FOR_A_WAY_BACK = 4;
const SECONDS_OF_SILENCE = 20;

function element(tag, className, parent, properties = {}) {
  const made = Object.assign(document.createElement(tag), { className }, properties);
  parent?.append(made);
  return made;
}

// One pane. It keeps its base and last change, so it can drop its plot and build it again.
class Pane {
  key = null;
  #version = -1;
  #base = null;
  #change = null;
  #built = null;
  #applied = null;
  #document = null;
  #player = null;
  #isBusy = false;

  constructor(parent, bokeh) {
    this.bokeh = bokeh;
    this.element = element("div", "sv-pane", parent);
  }

  // Returns whether the pane has the base that the news refers to.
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

  async show() {
    if (this.#isBusy) return;
    this.#isBusy = true;
    try {
      while (this.element.isConnected && this.#built !== this.#base) await this.#build();
      if (this.#built === this.#base && this.#applied !== this.#change) this.#apply();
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
    if (this.#document) {
      const { documents } = this.bokeh;
      this.#document.clear();
      documents.splice(0, Infinity, ...documents.filter((other) => other !== this.#document));
    }
    this.#built = this.#applied = this.#document = this.#player = null;
  }

  async #build() {
    const base = this.#base;
    this.sleep();
    this.element.className = `sv-pane sv-${base.fit ?? base.kind}`;
    this.element.style.minHeight = base.height ? `${base.height}px` : "";
    this.element.innerHTML = base.markup ?? "";
    if (base.kind === "film") this.#player = new Player(this.element);
    if (base.kind === "plot") {
      const views = await this.bokeh.embed.embed_item(base.item, element("div", "", this.element));
      this.#document = [...views][0].model.document;
    }
    this.#built = base;
  }

  #apply() {
    const change = (this.#applied = this.#change);
    if (!change) return;
    this.#player?.enqueue(change.clip, change.captions, this.#base.perSecond);
    if (!this.#document) return;
    this.#document.apply_json_patch({ events: change.events.filter((e) => !this.#undoesZoom(e)) });
    // A table would redraw only if its number of rows changed.
    for (const model of this.#document.all_models) {
      if (model.type === "DataTable") model.view.change.emit();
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

// Buttons and sliders. Each keeps its element, so that news disturbs no click, drag or focus.
class Controls {
  #shown = new Map();

  constructor(parent, command) {
    this.element = element("div", "sv-controls", parent);
    this.command = command;
    // Notebooks take the arrow keys and the space bar for moving among cells.
    this.element.dataset.lmSuppressShortcuts = "true";
    this.element.onkeydown = (event) => event.stopPropagation();
  }

  show(controls) {
    const names = controls.map(({ name }) => name);
    if (names.join() !== [...this.#shown.keys()].join()) {
      this.element.replaceChildren();
      const make = (control) => ("value" in control ? this.#slider(control) : this.#button(control));
      this.#shown = new Map(controls.map((control) => [control.name, make(control)]));
    }
    for (const control of controls) this.#shown.get(control.name)(control);
  }

  #button({ name }) {
    const button = element("button", "", this.element, { type: "button" });
    button.onclick = () => this.command(name, null, button);
    return ({ label }) => {
      if (button.textContent !== label) button.textContent = label;
    };
  }

  #slider({ name }) {
    const label = element("label", "", this.element);
    const words = element("span", "", label);
    const input = element("input", "", label, { type: "range", ariaLabel: name });
    input.oninput = () => (words.textContent = `${name}: ${input.value}`);
    input.onchange = () => this.command(name, input.valueAsNumber);
    let last;
    return ({ min, max, step, value }) => {
      if (value === last) return;
      Object.assign(input, { min, max, step, value });
      words.textContent = `${name}: ${(last = value)}`;
    };
  }
}

class View {
  #panes = [];
  #news = { serial: 0, controls: [] };
  #newsAt = 0;
  #wokeAt = 0;
  #timer = null;
  #greeted = null;
  #isCutOff = false;
  #asked = new Map();
  #listener = () => this.#collect();

  constructor(place, news, options) {
    this.options = options;
    this.box = options.name ? ((window.swarmViz ??= {})[options.name] ??= new EventTarget()) : null;
    place.replaceChildren();
    this.root = element("div", "swarm-viz mathjax_ignore tex2jax_ignore", place);
    element("style", "", this.root, { textContent: style });
    this.heading = element("div", "sv-heading", this.root);
    this.replay = element("div", "sv-replay", this.root);
    this.controls = new Controls(this.root, (...command) => this.#command(...command));
    this.hint = element("div", "sv-hint", this.root);
    this.row = element("div", "sv-panes", this.root);
    this.#take(news);
    // Front ends take outputs off the page and put them back, and tell nobody.
    new ResizeObserver(() => this.#check()).observe(this.root);
    this.#check();
  }

  #check() {
    if (this.root.isConnected && this.#timer === null) this.#wake();
    if (!this.root.isConnected && this.#timer !== null) this.#sleep();
    this.#advise();
  }

  #wake() {
    this.#timer = setInterval(() => this.#check(), 1000);
    this.#wokeAt = this.#newsAt = performance.now();
    this.box?.addEventListener("news", this.#listener);
    this.#collect();
    for (const pane of this.#panes) pane.show();
  }

  #sleep() {
    clearInterval(this.#timer);
    this.#timer = this.#greeted = null;
    this.box?.removeEventListener("news", this.#listener);
    if (this.box) this.box.news = null;
    for (const pane of this.#panes) pane.sleep();
  }

  get #reply() {
    return this.options.isMute ? null : this.box?.reply;
  }

  #collect() {
    if (!this.root.isConnected) return;
    const news = this.box?.news;
    if (news?.serial > this.#news.serial) {
      if (!this.#take(news)) this.#greeted = null;
      if (news.state !== "ended") this.#answer({ heard: news.serial });
    }
    if (this.#reply && this.#greeted !== this.#reply) {
      this.#greeted = this.#reply;
      this.#answer({ hello: true }); // The answer is whole news.
    }
    this.#advise();
  }

  // Returns whether the view could use all of the news.
  #take(news) {
    if (news.heading !== this.#news.heading) this.heading.innerHTML = news.heading;
    [this.#news, this.#newsAt] = [news, performance.now()];
    this.controls.show(news.controls);
    const bokeh = (this.options.hasPagesBokeh ? window.Bokeh : window.swarmVizBokeh)?.[bokehVersion];
    while (this.#panes.length < news.count) this.#panes.push(new Pane(this.row, bokeh));
    for (const pane of this.#panes.splice(news.count)) {
      pane.sleep();
      pane.element.remove();
    }
    const taken = Object.entries(news.panes).map(([at, part]) => this.#panes[at].take(part));
    for (const pane of this.#panes) pane.show();
    if (news.state !== "ended") this.#showReplay("");
    this.#takeOffer(news);
    return taken.every(Boolean);
  }

  #command(command, value, button) {
    if (command === "replay" && this.replay.hasChildNodes()) return this.#showReplay("");
    if (command === "replay" || command === "file") {
      this.#asked.set(command, button);
      button.disabled = true;
    }
    this.#answer({ command, value });
    this.#advise();
  }

  #answer(answer) {
    try {
      this.#reply?.(answer);
      this.#isCutOff = false;
    } catch {
      this.#isCutOff = true;
    }
  }

  // Other pages may get the same news, so only what this one asked for is taken.
  #takeOffer({ offer }) {
    if (!this.#asked.has(offer?.command)) return;
    this.#asked.get(offer.command).disabled = false;
    this.#asked.delete(offer.command);
    if (offer.markup) this.#showReplay(offer.markup);
    if (offer.data) {
      const bytes = Uint8Array.from(atob(offer.data), (letter) => letter.charCodeAt(0));
      const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
      element("a", "", null, { href, download: offer.name }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    }
  }

  #showReplay(markup) {
    if (!markup && !this.replay.hasChildNodes()) return;
    this.replay.innerHTML = markup;
    this.root.classList.toggle("sv-replaying", Boolean(markup));
    if (markup) Player.timeline(this.replay);
  }

  // Says why something does not work, where that is so.
  #advise() {
    const { controls, state, offer } = this.#news;
    const since = (time) => (performance.now() - time) / 1000;
    let hint = offer?.error ?? "";
    if (this.#isCutOff) {
      hint = "This view has lost its kernel, which may have restarted. Run the cell again.";
    } else if (state === "running" && since(this.#newsAt) > SECONDS_OF_SILENCE) {
      hint =
        "No news from the search lately. Python may be busy. If this page was reloaded, " +
        "display the dashboard or the run again.";
    } else if (controls.length && !this.#reply && since(this.#wokeAt) > SECONDS_FOR_A_WAY_BACK) {
      hint = this.options.withoutAnswers;
    }
    this.controls.element.hidden = !controls.length || !this.#reply;
    if (this.hint.textContent !== hint) this.hint.textContent = hint;
  }
}

// Run All leaves a notebook at its last cell. A reader who is scrolling is left in peace.
let scrolledAt = -Infinity;
for (const name of ["wheel", "touchmove"]) {
  addEventListener(name, () => (scrolledAt = performance.now()), { capture: true, passive: true });
}

function mount(place, news, options) {
  const view = new View(place, news, options);
  if (options.takesFocus) {
    // The view has its height once the first pictures have come.
    setTimeout(() => {
      if (performance.now() - scrolledAt > 10_000) view.root.scrollIntoView({ block: "nearest" });
    }, 1000);
  }
}
