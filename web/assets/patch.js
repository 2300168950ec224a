// Brings a page up to date with a fresh copy of itself. It moves no row of a
// list, and loses nothing that a person has typed, opened or focused.

const settleMilliseconds = 800;
// served holds each part as the server wrote it, to tell whether it has changed.
const served = new WeakMap();
let settling;

export function adopt(root) {
  for (const part of root.querySelectorAll("[data-live], [data-key]")) served.set(part, part.outerHTML);
  for (const time of root.querySelectorAll("time")) {
    time.title = time.textContent;
    time.textContent = new Date(time.dateTime).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  }
}

export function patch(fresh) {
  adopt(fresh);
  const before = buttonPlaces();
  for (const list of document.querySelectorAll("[data-list]")) patchList(list, fresh.getElementById(list.id));
  for (const part of document.querySelectorAll("[data-live]")) replace(part, fresh.getElementById(part.id));
  if (buttonPlaces() !== before) settle();
}

// While the page is seen, a row keeps its place and its height, even once it has
// ended. New rows join at the end, unless the list is closed; new banners, which
// would push the page down, float over it.
function patchList(list, fresh) {
  const arrivals = new Map([...fresh.children].map((row) => [row.dataset.key, row]));
  const closed = "closed" in list.dataset;
  const overflow = document.getElementById(list.dataset.overflow);
  for (const row of [...list.children]) {
    const { height } = row.getBoundingClientRect();
    const update = arrivals.get(row.dataset.key);
    const ended = !update && !closed;
    arrivals.delete(row.dataset.key);
    const current = replace(row, update);
    if (current !== row) current.style.height = `${height}px`;
    current.classList.toggle("gone", ended);
    if (ended && document.hidden) current.remove();
  }
  if (overflow) {
    const keys = [...overflow.children].map((row) => row.dataset.key);
    if (String(keys) !== String([...arrivals.keys()])) overflow.replaceChildren(...arrivals.values());
  } else if (!closed) {
    list.append(...arrivals.values());
  }
}

function replace(old, fresh) {
  if (!fresh || served.get(old) === served.get(fresh)) return old;
  const twin = (element) => element.id && fresh.querySelector(`#${CSS.escape(element.id)}`);
  const focused = old.contains(document.activeElement) && document.activeElement;
  for (const details of old.querySelectorAll("details[data-toggled]")) {
    twin(details)?.toggleAttribute("open", details.open);
    twin(details)?.setAttribute("data-toggled", "");
  }
  for (const field of old.querySelectorAll("textarea")) {
    if (twin(field)) twin(field).replaceWith(field);
    else if (field.value) fresh.append(unsent(field));
  }
  if (fresh.dataset.news !== old.dataset.news) document.getElementById("news").textContent = fresh.dataset.news;
  old.replaceWith(fresh);
  if (focused) (twin(focused) || fresh.querySelector(":scope > a"))?.focus({ preventScroll: true });
  return fresh;
}

function unsent(field) {
  const label = Object.assign(document.createElement("label"), { className: "card" });
  label.append("Your comment was not sent", field);
  return label;
}

function buttonPlaces() {
  return [...document.querySelectorAll("#answer button")].map((button) => `${button.id} ${button.getBoundingClientRect().top}`).join();
}

// A tap that was aimed before the buttons moved must not land on another.
function settle() {
  document.body.classList.add("settling");
  clearTimeout(settling);
  settling = setTimeout(() => document.body.classList.remove("settling"), settleMilliseconds);
}

document.addEventListener("click", ({ target }) => target.closest("summary")?.parentElement.setAttribute("data-toggled", ""));
