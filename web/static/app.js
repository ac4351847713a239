// The behaviours that every page shares. Markup asks for each with a data attribute.
"use strict";

(() => {
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const on = (type, selector, act) =>
    document.addEventListener(type, (event) => {
      const element = event.target.closest?.(selector);
      if (element) act(element, event);
    });

  // Times, in the reader's zone and language.

  const DAY = { month: "short", day: "numeric" };
  const { hour12 } = new Intl.DateTimeFormat(undefined, { hour: "numeric" }).resolvedOptions();
  const CLOCK = { hour: hour12 ? "numeric" : "2-digit", minute: "2-digit" };
  const DATE = { year: "numeric", ...DAY };
  const MINUTES = { ...DATE, ...CLOCK };
  const formats = Object.fromEntries(
    Object.entries({
      date: DATE,
      full: MINUTES,
      seconds: { ...MINUTES, second: "2-digit" },
      clock: CLOCK,
      day: DAY,
      weekday: { weekday: "short", ...CLOCK },
      dayAndClock: { ...DAY, ...CLOCK },
      title: { dateStyle: "full", timeStyle: "long" },
    }).map(([style, options]) => [style, new Intl.DateTimeFormat(undefined, options)]),
  );
  const relatively = new Intl.RelativeTimeFormat("en");

  function relative(time) {
    const minutes = (time - Date.now()) / 60_000;
    const size = Math.abs(minutes);
    if (size < 1) return minutes > 0.1 ? "in under a minute" : "just now";
    if (size >= 7 * 1440) return formats.date.format(time);
    const [unit, length] = size < 60 ? ["minute", 1] : size < 1440 ? ["hour", 60] : ["day", 1440];
    return relatively.format(Math.round(minutes / length), unit);
  }

  // These two leave out what today makes obvious. "brief" gives the clock or the day, and "soon" both.
  function nearby(time, style) {
    const now = new Date();
    const brief = style === "brief";
    if (time.toDateString() === now.toDateString()) return "clock";
    if (!brief && Math.abs(time - now) < 3 * 86_400_000) return "weekday";
    if (time.getFullYear() === now.getFullYear()) return brief ? "day" : "dayAndClock";
    return brief ? "date" : "full";
  }

  function showTime(element) {
    const time = new Date(element.dateTime);
    const { style } = element.dataset;
    const text = style === "relative" ? relative(time) : (formats[style] ?? formats[nearby(time, style)]).format(time);
    if (element.textContent !== text) element.textContent = text;
    element.title = formats.title.format(time);
  }

  setInterval(() => all("time:is([data-style=relative], [data-style=brief], [data-style=soon])").forEach(showTime), 30_000);

  // Toasts.

  function fade(toast) {
    const seconds = toast.dataset.seconds ?? (toast.matches(".good") ? 6 : 15);
    toast.dataset.fading = "";
    setTimeout(() => toast.querySelector(".htmx-request") || toast.remove(), seconds * 1000);
  }

  function toast(text, tone = "bad") {
    if (all(".toast").some((shown) => shown.textContent === text)) return; // Polling repeats itself.
    const element = Object.assign(document.createElement("p"), { className: `toast ${tone}`, textContent: text });
    document.getElementById("toasts").append(element);
    fade(element);
  }

  document.addEventListener("toast", ({ detail }) => toast(detail.text, detail.tone));
  // A button in a toast stays in the page until it has its answer, or htmx's events would reach no one.
  on("click", ".toast", (element, event) => (event.target.closest("button") ? (element.hidden = true) : element.remove()));
  on("htmx:afterRequest", ".toast", (element) => element.remove());

  // Copying.

  async function copy(text, button) {
    if (navigator.clipboard) return navigator.clipboard.writeText(text);
    // A page served over plain HTTP has no clipboard API.
    const field = Object.assign(document.createElement("textarea"), { value: text, className: "visually-hidden" });
    button.after(field);
    field.select();
    document.execCommand("copy");
    field.remove();
    button.focus();
  }

  on("click", "[data-copy]", async (button) => {
    try {
      await copy(button.dataset.copy, button);
    } catch {
      return toast("The browser did not allow copying. Select the text and copy it yourself.");
    }
    toast("Copied.", "good");
    button.classList.add("copied");
    setTimeout(() => button.classList.remove("copied"), 1500);
  });

  // Dialogs and menus.

  on("click", "[data-opens]", (button) => document.getElementById(button.dataset.opens).showModal());
  on("click", "[data-closes]", (button) => button.closest("dialog").close());
  on("click", "[data-back]", () => history.back());
  on("click", ".nav-toggle", (button) =>
    button.setAttribute("aria-expanded", button.getAttribute("aria-expanded") !== "true"),
  );

  on("click", "html", (_, event) => {
    const stays = event.target.closest(".menu-items [type=button]") ? null : event.target;
    for (const menu of all(".menu[open]")) menu.open = menu.contains(stays);
  });
  document.addEventListener("close-dialog", (event) => event.target.closest("dialog")?.close());
  on("click", ".menu > summary", (summary) => {
    const items = summary.nextElementSibling;
    items.classList.toggle("from-left", summary.getBoundingClientRect().right < 220);
  });
  on("keydown", ".menu[open]", (menu, event) => {
    if (event.key !== "Escape") return;
    event.preventDefault();
    menu.open = false;
    menu.querySelector("summary").focus();
  });

  const like = (button) => ({ label: button?.textContent.trim(), danger: button?.matches(".danger") });

  // Up to the first question mark is the title. The button repeats the one that was pressed.
  function ask(question, { label, danger }, proceed) {
    const dialog = document.getElementById("confirm");
    const [, title, text] = question.match(/^(.*?\?)(?:\s+|$)(.*)$/s) ?? [null, "Are you sure?", question];
    dialog.querySelector("h2").textContent = title;
    dialog.querySelector("p").textContent = text;
    const yes = dialog.querySelector("[value=yes]");
    yes.textContent = label || "Yes";
    yes.className = danger ? "button primary danger" : "button primary";
    dialog.returnValue = "";
    dialog.onclose = () => dialog.returnValue === "yes" && proceed();
    dialog.showModal();
  }

  // Forms. This listener captures, so that it runs before htmx's own.

  let confirmed = null;
  document.addEventListener(
    "submit",
    (event) => {
      const { target: form, submitter } = event;
      const question = submitter?.dataset.confirm ?? form.dataset.confirm;
      if (!question || confirmed === form) return;
      event.preventDefault();
      event.stopPropagation();
      ask(question, like(submitter), () => {
        confirmed = form;
        form.requestSubmit(submitter);
        confirmed = null;
      });
    },
    true,
  );

  // A double click must not create two of something. The wait ends in case the answer is a download.
  on("submit", "form[method=post]", (form, event) => {
    const button = event.submitter;
    if (event.defaultPrevented || !button || button.formTarget || form.getAttribute("target")) return;
    if (button.hasAttribute("aria-busy")) return event.preventDefault();
    button.setAttribute("aria-busy", "true");
    const uploads = form.enctype === "multipart/form-data";
    setTimeout(() => button.removeAttribute("aria-busy"), uploads ? 60_000 : 4000);
  });
  addEventListener("pageshow", () => all(".button[aria-busy]").forEach((button) => button.removeAttribute("aria-busy")));

  // data-show-when="mode=at|cron" shows its element, and enables its fields, for those values of `mode`.
  function showChosen() {
    for (const element of all("form [data-show-when]")) {
      const [name, values] = element.dataset.showWhen.split("=");
      const chosen = new FormData(element.closest("form")).getAll(name);
      element.hidden = !values.split("|").some((value) => chosen.includes(value));
      for (const field of all("input, select, textarea", element)) field.disabled = element.hidden;
    }
  }

  on("change", "form", showChosen);
  on("change", "[data-submits]", (field) => field.form.requestSubmit());
  on("change", "[data-check-all]", (box) => {
    for (const other of box.form.elements) if (other.name === box.dataset.checkAll) other.checked = box.checked;
  });
  on("change", "[data-max-bytes]", (input) => {
    const limit = Number(input.dataset.maxBytes);
    const tooLarge = input.files[0]?.size > limit;
    input.setCustomValidity(tooLarge ? `The file is larger than the limit of ${Math.round(limit / 2 ** 20)} MB.` : "");
    if (tooLarge) input.reportValidity();
  });

  // htmx.

  document.addEventListener("htmx:configRequest", ({ detail }) => {
    detail.headers["X-CSRF-Token"] = document.querySelector("meta[name=csrf-token]").content;
  });
  document.addEventListener("htmx:confirm", (event) => {
    if (!event.detail.question) return;
    event.preventDefault();
    const { elt } = event.detail;
    ask(event.detail.question, like(elt.matches("button") ? elt : null), () => event.detail.issueRequest(true));
  });
  // A refused form comes back as HTML, to be shown. Any other failure comes as plain text.
  const answersWith = (xhr, type) => xhr.getResponseHeader("Content-Type")?.startsWith(type);
  document.addEventListener("htmx:beforeSwap", ({ detail }) => {
    if (detail.xhr.status >= 400 && detail.xhr.status < 500 && answersWith(detail.xhr, "text/html")) {
      Object.assign(detail, { shouldSwap: true, isError: false });
    }
  });
  document.addEventListener("htmx:responseError", ({ detail: { xhr } }) =>
    toast(answersWith(xhr, "text/plain") ? xhr.responseText : `The server answered with error ${xhr.status}.`),
  );
  document.addEventListener("htmx:sendError", () => toast("Mailyard cannot be reached. Check your connection."));

  // Whatever arrives, with the page or by htmx.

  function labelCells(table) {
    const headings = all("thead th", table).map((cell) => (cell.querySelector(".visually-hidden") ? "" : cell.textContent.trim()));
    for (const row of all("tbody tr", table)) {
      const title = row.cells[0]?.matches(".pick") ? 1 : 0;
      let column = 0;
      for (const cell of row.cells) {
        if (column > title && headings[column]) cell.dataset.label = headings[column];
        column += cell.colSpan;
      }
    }
  }

  function enhance() {
    all("time[data-style]:not([title])").forEach(showTime);
    all(".table table").forEach(labelCells);
    all(".toast:not([data-fading])").forEach(fade);
    showChosen();
    for (const dialog of all("dialog[data-open]")) {
      delete dialog.dataset.open;
      dialog.showModal();
    }
  }

  document.addEventListener("htmx:afterSwap", enhance);
  document.addEventListener("htmx:oobAfterSwap", enhance);
  enhance();
  // On a phone the tab of this page may lie past the edge.
  for (const tab of all(".tabs [aria-current]")) {
    const [own, row] = [tab, tab.parentElement].map((one) => one.getBoundingClientRect());
    tab.parentElement.scrollLeft = own.left - row.left - (row.width - own.width) / 2;
  }
  all("[data-back]").forEach((button) => (button.hidden = history.length < 2));
  document.querySelector("[aria-invalid=true]")?.focus();

  // A page that answers a POST names its GET address, so that reloading it does not post again.
  const address = document.querySelector("[data-address]")?.dataset.address;
  if (address) history.replaceState(null, "", address);

  window.mailyard = { all, on, ask, enhance };
})();
