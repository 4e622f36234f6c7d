// Shows the messages that transport.py writes. `bokehVersion`, `style` and all that the
// other scripts declare are in scope.
//
// A view takes its messages from a box, `window.swarmViz[name]`, in which any transport leaves the
// latest as `message` and signals "message". One with a way back also leaves a function, `reply`.

const SECONDS_FOR_A_WAY_BACK = 4;
const SECONDS_OF_SILENCE = 20;

// Buttons and sliders. Each keeps its element, so a message disturbs no click, drag or focus.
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
  #message = { serial: 0, controls: [] };
  #messageAt = 0;
  #wokeAt = 0;
  #timer = null;
  #greeted = null;
  #isCutOff = false;
  #asked = new Map();
  #listener = () => this.#collect();

  constructor(place, message, options) {
    this.options = options;
    this.box = options.name ? ((window.swarmViz ??= {})[options.name] ??= new EventTarget()) : null;
    place.replaceChildren();
    this.root = element("div", "swarm-viz mathjax_ignore tex2jax_ignore", place);
    element("style", "", this.root, { textContent: style });
    this.heading = element("div", "sv-heading", this.root);
    this.replay = element("div", "sv-replay", this.root);
    this.controls = new Controls(this.root, (...command) => this.#command(...command));
    this.hint = element("div", "sv-hint", this.root);
    this.board = new Board(this.root);
    this.#take(message);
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
    this.#wokeAt = this.#messageAt = performance.now();
    this.box?.addEventListener("message", this.#listener);
    this.#collect();
    for (const pane of this.board.panes) pane.show();
  }

  #sleep() {
    clearInterval(this.#timer);
    this.#timer = this.#greeted = null;
    this.box?.removeEventListener("message", this.#listener);
    if (this.box) this.box.message = null;
    for (const pane of this.board.panes) pane.sleep();
  }

  get #bokeh() {
    return (this.options.hasPagesBokeh ? window.Bokeh : window.swarmVizBokeh)?.[bokehVersion];
  }

  get #reply() {
    return this.options.isMute ? null : this.box?.reply;
  }

  #collect() {
    if (!this.root.isConnected) return;
    const message = this.box?.message;
    if (message?.serial > this.#message.serial) {
      if (!this.#take(message)) this.#greeted = null;
      if (message.state !== "ended") this.#answer({ heard: message.serial });
    }
    if (this.#reply && this.#greeted !== this.#reply) {
      this.#greeted = this.#reply;
      this.#answer({ hello: true }); // The answer is a whole message.
    }
    this.#advise();
  }

  // Returns whether the view could use all of the message.
  #take(message) {
    if (message.heading !== this.#message.heading) this.heading.innerHTML = message.heading;
    [this.#message, this.#messageAt] = [message, performance.now()];
    this.controls.show(message.controls);
    this.board.resize(message.count, this.#bokeh);
    const taken = Object.entries(message.panes).map(([at, part]) => this.board.panes[at].take(part));
    for (const pane of this.board.panes) pane.show(message.state === "running");
    if (message.state !== "ended") this.#showReplay("");
    this.#takeOffer(message);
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

  // Other pages may get the same message, so only what this one asked for is taken.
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
    if (markup) startReplay(this.replay, this.#bokeh);
  }

  // Says why something does not work, where that is so.
  #advise() {
    const { controls, state, offer } = this.#message;
    const since = (time) => (performance.now() - time) / 1000;
    let hint = offer?.error ?? "";
    if (this.#isCutOff) {
      hint = "This view has lost its kernel, which may have restarted. Run the cell again.";
    } else if (state === "running" && since(this.#messageAt) > SECONDS_OF_SILENCE) {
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

function mount(place, message, options) {
  const view = new View(place, message, options);
  if (options.takesFocus) {
    // The view has its height once the first pictures have come.
    setTimeout(() => {
      if (performance.now() - scrolledAt > 10_000) view.root.scrollIntoView({ block: "nearest" });
    }, 1000);
  }
}
