// The coordinator draws every table and figure. This script sends it what the user sets, and shows what comes back.

const POLL_MS = 500;
const byId = (id) => document.getElementById(id);

// The policy is the only way from text to markup that the browser allows here, and it sees only the coordinator's replies.
const replies = window.trustedTypes?.createPolicy("replies", { createHTML: (html) => html });

/** Makes `element` hold `html`, keeping the nodes that stay, so that focus, selection and drags survive. */
function show(element, html) {
  const template = document.createElement("template");
  template.innerHTML = replies?.createHTML(html) ?? html;
  morph(element, template.content);
}

function morph(old, fresh) {
  const nodes = [...fresh.childNodes];
  while (old.childNodes.length > nodes.length) old.lastChild.remove();
  nodes.forEach((node, index) => {
    const current = old.childNodes[index];
    if (!current) old.append(node);
    else if (current.nodeName !== node.nodeName) current.replaceWith(node);
    else if (current.isEqualNode(node)) return;
    else if (node.nodeType !== Node.ELEMENT_NODE) current.nodeValue = node.nodeValue;
    else {
      for (const name of current.getAttributeNames()) if (!node.hasAttribute(name)) current.removeAttribute(name);
      for (const { name, value } of node.attributes) if (current.getAttribute(name) !== value) current.setAttribute(name, value);
      morph(current, node);
    }
  });
}

// The token is never a cookie, which the browser would send on behalf of any site.
async function call(path, { body, signal } = {}) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(`api/${path}`, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
    credentials: "omit",
    signal,
  });
  if (response.status === 401 && token === sessionStorage.getItem("token")) signOut("The coordinator refused this token.");
  if (!response.ok) throw new Error((await response.text()) || `The coordinator answered ${response.status}.`);
  return response;
}

function warn(message) {
  byId("connection").textContent = message;
  byId("connection").hidden = !message;
}

function showSignedIn(signedIn) {
  byId("sign-in").hidden = signedIn;
  byId("sign-out").hidden = document.querySelector("main").hidden = !signedIn;
}

function signOut(reason = "") {
  sessionStorage.removeItem("token");
  panel?.close();
  panel = undefined;
  for (const part of document.querySelector("main").children) part.replaceChildren();
  showSignedIn(false);
  warn(reason);
  byId("token").focus();
}

/** The chosen campaign: its downloads and, once it is finished, its sliders and queries. */
class Panel {
  #closed = new AbortController();
  #query;
  #drawing = false;
  /** Counts the user's changes, so that a reply to an earlier state is known as such. */
  #changes = 0;
  /** The temperatures that the chart spans, held while the target is dragged. */
  #span;

  constructor(campaign, version, html) {
    Object.assign(this, { campaign, version });
    const root = byId("campaign");
    root.replaceChildren();
    show(root, html);
    const on = (type, handler) => root.addEventListener(type, handler, { signal: this.#closed.signal });
    // The page follows the latest campaign only until the user begins to work with one.
    for (const type of ["pointerdown", "input"]) on(type, () => history.replaceState(null, "", `#${campaign}`));
    on("click", ({ target }) => {
      if (target.dataset.download) this.#download(target);
      else if (target.dataset.query) this.#ask(target.dataset.query, target.dataset.waiting);
      else if (target.id === "stop") this.#query?.abort();
    });
    on("input", ({ target }) => {
      if (target.type === "checkbox" || (target.type === "number" && target.value === "")) return;
      const slider = target.closest(".slider");
      if (slider) this.#set(slider, target.valueAsNumber, target);
      this.#redraw();
    });
    on("pointerdown", (event) => event.target.matches(".handle") && this.#drag(event));
  }

  close() {
    this.#closed.abort();
    this.#query?.abort();
  }

  get #sliders() {
    return [...document.querySelectorAll(".slider")];
  }

  /** The slider keeps the exact value; its two inputs show it rounded. */
  #set(slider, value, source) {
    slider.dataset.value = value;
    for (const input of slider.querySelectorAll("[type=range], [type=number]")) {
      if (input !== source) input.value = Number(value.toPrecision(5));
    }
  }

  #say(message, isError = false) {
    if (this.#closed.signal.aborted) return;
    byId("message").textContent = message;
    byId("message").className = isError ? "bad" : "muted";
  }

  async #scene(path, signal) {
    const body = {
      campaign: this.campaign,
      point: this.#sliders.map((slider) => Number(slider.dataset.value)),
      held: this.#sliders.map((slider) => slider.querySelector("[type=checkbox]").checked),
      target: byId("target").value,
      span: this.#span,
    };
    return (await call(path, { body, signal })).json();
  }

  #showScene(scene) {
    for (const part of ["geometry", "profile", "answer"]) show(byId(part), scene[part]);
    this.#say(scene.problem ?? "", true);
  }

  /** One request at a time, and then another if anything changed meanwhile. */
  async #redraw() {
    this.#changes += 1;
    this.#query?.abort();
    if (this.#drawing) return;
    this.#drawing = true;
    for (let drawn; drawn !== this.#changes; ) {
      drawn = this.#changes;
      try {
        this.#showScene(await this.#scene("predict", this.#closed.signal));
      } catch (error) {
        this.#say(error.message, true);
      }
    }
    this.#drawing = false;
    this.#settled?.();
  }

  #settled;

  /** A query that takes real solves. Aborting its request stops them. */
  async #ask(path, waiting) {
    const buttons = [...document.querySelectorAll("[data-query]")];
    const stop = byId("stop");
    const busy = (isBusy) => {
      buttons.forEach((button) => (button.disabled = isBusy));
      stop.hidden = !isBusy;
    };
    const { signal } = (this.#query = new AbortController());
    busy(true);
    if (this.#drawing) await new Promise((resolve) => (this.#settled = resolve));
    this.#say(waiting);
    try {
      const scene = await this.#scene(path, signal);
      this.#sliders.forEach((slider, index) => this.#set(slider, scene.point[index]));
      this.#showScene(scene);
    } catch (error) {
      this.#say(signal.aborted ? "Stopped." : error.message, !signal.aborted);
    }
    busy(false);
  }

  /** Dragging writes the target's text, as a user could have typed it. */
  #drag(start) {
    start.preventDefault();
    const handles = [...document.querySelectorAll(".handle")];
    const rows = handles.map(({ dataset }) => [dataset.position, dataset.temperature]);
    const row = rows[handles.indexOf(start.target)];
    const chart = start.target.ownerSVGElement;
    const [top, bottom, low, high] = JSON.parse(start.target.closest("[data-frame]").dataset.frame);
    const decimals = Math.max(0, Math.ceil(2 - Math.log10(high - low)));
    this.#span = [low, high];
    const dragging = new AbortController();
    const on = (type, handler) => window.addEventListener(type, handler, { signal: dragging.signal });
    on("pointermove", ({ clientX, clientY }) => {
      const { y } = new DOMPoint(clientX, clientY).matrixTransform(chart.getScreenCTM().inverse());
      row[1] = (low + ((high - low) * (bottom - y)) / (bottom - top)).toFixed(decimals);
      byId("target").value = rows.map((cells) => cells.join(", ")).join("\n");
      this.#redraw();
    });
    for (const type of ["pointerup", "pointercancel"]) {
      on(type, () => {
        dragging.abort();
        this.#span = undefined;
        this.#redraw();
      });
    }
  }

  async #download(button) {
    const file = button.dataset.download;
    button.disabled = true;
    try {
      const response = await call(`download/${file}?${new URLSearchParams({ campaign: this.campaign })}`);
      const href = URL.createObjectURL(await response.blob());
      Object.assign(document.createElement("a"), { href, download: `${this.campaign}-${file}` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    } catch (error) {
      this.#say(error.message, true);
    }
    button.disabled = false;
  }
}

let panel;
let wake = () => {};

async function refresh() {
  const token = sessionStorage.getItem("token");
  if (!token) return;
  const signedOut = () => token !== sessionStorage.getItem("token");
  try {
    const chosen = new URLSearchParams({ campaign: location.hash.slice(1) });
    const { campaign, version, ...parts } = await (await call(`status?${chosen}`)).json();
    if (signedOut()) return;
    showSignedIn(true);
    warn("");
    for (const [id, html] of Object.entries(parts)) show(byId(id), html);
    if (campaign && (campaign !== panel?.campaign || version !== panel.version)) {
      const html = await (await call(`campaign?${new URLSearchParams({ campaign })}`)).text();
      if (signedOut()) return;
      panel?.close();
      panel = new Panel(campaign, version, html);
    }
  } catch (error) {
    if (!signedOut()) warn(error instanceof TypeError ? "The coordinator does not answer. Trying again…" : error.message);
  }
}

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  const token = byId("token").value.trim();
  byId("token").value = "";
  // A header can hold nothing else, so neither can a token.
  if (!/^[ -~]+$/.test(token)) return signOut("This is not a token: it has a character that no token has.");
  sessionStorage.setItem("token", token);
  wake();
});
byId("sign-out").addEventListener("click", () => signOut());
window.addEventListener("hashchange", () => wake());
if (!sessionStorage.getItem("token")) signOut();

for (;;) {
  const woken = new Promise((resolve) => (wake = resolve));
  if (!document.hidden) await refresh();
  setTimeout(wake, POLL_MS);
  await woken;
}
