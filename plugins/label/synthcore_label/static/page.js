// Users' text reaches the page only as text nodes.

const $ = (id) => document.getElementById(id);
const KEYS = "1234567890qwertyuiop";
const POLL_MS = 1000;

let state = null;
let ticked = new Set();
let likely = []; // Fixed while a text is on show, so that no key changes its meaning.
let shortcuts = new Map();
let active = 0;
let pending = false;
let calls = 0;
let offline = false;

function make(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

function complain(text) {
  $("message").textContent = text;
  $("message").hidden = !text;
}

async function call(name, body) {
  const headers = { "X-Token": location.hash.slice(1), "Content-Type": "application/json" };
  const options = body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers };
  let response;
  try {
    response = await fetch(`/api/${name}`, options);
  } catch {
    throw new Error("synthcore label has stopped. Your earlier answers are saved; start it again to go on.");
  }
  if (response.ok) return response.json();
  if (response.status === 409) throw new Error((await response.json()).error);
  if (response.status === 403) throw new Error("Open the whole address that synthcore label printed.");
  throw new Error(`The server answered ${response.status}. See the terminal.`);
}

// A key pressed before the next text has appeared is dropped: nobody has read that text yet.
async function act(name, body = {}) {
  if (pending) return;
  pending = true;
  calls += 1;
  try {
    show(await call(name, body));
    complain("");
  } catch (error) {
    complain(error.message);
    await call("state").then(show, () => {});
  }
  pending = false;
}

async function poll() {
  const before = calls;
  try {
    const next = await call("state");
    if (!pending && calls === before) show(next);
    if (offline) complain("");
    offline = false;
  } catch (error) {
    complain(error.message);
    offline = true;
  }
  setTimeout(poll, POLL_MS);
}

const many = () => state.classes.length > KEYS.length;
const answer = (labels) => state.item && act("answer", { id: state.item.id, labels });
const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").replace(/[_-]/g, " ").toLowerCase();

function pick(name) {
  if (!state.tagged) return answer([name]);
  if (!ticked.delete(name)) ticked.add(name);
  $("filter").value = "";
  showChoices();
}

function confirm() {
  if (state.tagged) answer([...ticked]);
  else if (state.item?.given) answer(state.item.given);
}

function show(next) {
  const previous = state;
  state = next;
  const changed = (read) => !previous || JSON.stringify(read(previous)) !== JSON.stringify(read(next));
  const moved = changed((own) => own.item?.id);
  if (moved) showItem();
  const ranked = !likely.length && state.item?.likely.length;
  if (moved || ranked) likely = state.item?.likely ?? [];
  if (moved || ranked || changed((own) => own.classes.length)) showChoices();
  if (changed((own) => own)) showProgress();
}

function showItem() {
  const { item } = state;
  $("card").hidden = !item;
  $("finished").hidden = !!item;
  $("skip").disabled = $("confirm").disabled = !item;
  $("filter").value = "";
  ticked = new Set(item?.given ?? []);
  active = 0;
  if (!item) return;
  const written = item.given && `Written as ${item.given.join(", ") || "having no tag"}`;
  const reasons = { random: "Drawn at random", reviewed: written };
  $("reason").textContent = reasons[item.reason] ?? item.reason[0].toUpperCase() + item.reason.slice(1);
  $("text").textContent = item.text;
  $("text").classList.toggle("long", item.text.length > 400);
  $("text").scrollTop = 0;
  $("source").hidden = !item.source;
  $("source-text").textContent = item.source;
}

function matches() {
  const typed = fold($("filter").value).trim();
  const words = typed.split(/\s+/);
  const rank = ({ name }) =>
    fold(name) === typed ? -1 : likely.includes(name) ? likely.indexOf(name) : likely.length;
  const found = state.classes.filter(({ name }) => words.every((word) => fold(name).includes(word)));
  return typed ? found.sort((a, b) => rank(a) - rank(b)) : found;
}

function choice({ name, meaning }, key) {
  const words = make("span", make("bdi", ...name.split(/(?<=_)/).flatMap((part) => [part, make("wbr")])));
  if (meaning) words.append(make("small", make("bdi", meaning)));
  const button = make("button", ...(key ? [make("kbd", key)] : []), words);
  if (key) shortcuts.set(key, name);
  button.title = meaning;
  button.disabled = !state.item;
  button.classList.toggle("guess", !!state.item?.guess.includes(name));
  if (state.tagged || state.item?.given) button.setAttribute("aria-pressed", ticked.has(name));
  button.onclick = () => pick(name);
  return button;
}

function showChoices() {
  const { classes, item, tagged, reviewing } = state;
  const filtering = many() && !!$("filter").value.trim();
  shortcuts = new Map();
  document.body.classList.toggle("many", many());
  $("filter").hidden = !many();
  if (many()) {
    // Digits pick from the likeliest nine, unless they are needed to type a name.
    const digits = !classes.some(({ name }) => /^\d/.test(name));
    const keyed = filtering ? [] : likely;
    const first = [...new Set([...keyed, ...ticked])].map((name) => classes.find((own) => own.name === name));
    $("shortlist").replaceChildren(...first.map((own, i) => choice(own, digits && i < keyed.length && KEYS[i])));
    $("classes").replaceChildren(...matches().map((own) => choice(own)));
    if (filtering) $("classes").children[active]?.classList.add("active");
    $("classes").querySelector(".active")?.scrollIntoView({ block: "nearest" });
  } else {
    // Classes called 0 and 1 get those keys.
    const own = classes.every(({ name }) => /^\d$/.test(name));
    $("shortlist").replaceChildren();
    $("classes").replaceChildren(...classes.map((one, i) => choice(one, own ? one.name : KEYS[i])));
  }
  $("skip-word").textContent = reviewing ? "Reject" : "Skip";
  $("confirm").hidden = filtering || (!tagged && !item?.given);
  const save = ticked.size ? `Save ${ticked.size} tag${ticked.size > 1 ? "s" : ""}` : "No tags";
  $("confirm-word").textContent = tagged ? save : reviewing ? "Accept" : "Keep its label";
  $("add").placeholder = tagged ? "+ Add a tag" : "+ Add a class";
}

function showProgress() {
  const { classes, scores, recent, reviewing } = state;
  const number = (count) => count.toLocaleString("en");
  const saved = `Saving to ${state.file}`;
  $("status").textContent = state.failure
    ? `No model, so texts come at random. ${state.failure}`
    : state.activity ? `${state.activity}. ${saved}` : saved;
  $("detour").hidden = !state.detour;
  $("detour-title").textContent = state.detour;
  $("undo").disabled = !recent.length;
  $("tally").replaceChildren(
    ...state.tally.map(([what, count]) => make("span", make("strong", number(count)), ` ${what}`)),
  );
  $("left").textContent = `${number(state.left)} texts left`;

  const [, score, rows] = scores.at(-1) ?? [];
  $("score-panel").hidden = reviewing;
  $("score-row").hidden = !scores.length;
  $("score").textContent = score?.toFixed(2);
  $("score-note").textContent = scores.length
    ? `A rough guide, cross-validated on the ${number(rows)} rows that no model chose.`
    : "Shown once there are 20 rows that no model chose.";
  const values = scores.map((point) => point[1]);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const [middle, span] = [(low + high) / 2, Math.max(0.1, high - low)];
  const points = values.map((value, i) => `${(120 * i) / (values.length - 1 || 1)},${18 - (36 * (value - middle)) / span}`);
  $("curve").setAttribute("points", points.join(" "));
  $("recheck").hidden = !state.doubts;
  $("recheck").textContent = `Check ${number(state.doubts)} doubtful label${state.doubts > 1 ? "s" : ""}`;

  const most = Math.max(1, ...classes.map((own) => own.rows));
  const listed = many() ? classes.toSorted((a, b) => a.rows - b.rows) : classes;
  $("counts").replaceChildren(
    ...listed.map(({ name, rows }) => {
      const line = make("li", make("bdi", name), make("span", number(rows)));
      line.style.setProperty("--share", `${(100 * rows) / most}%`);
      return line;
    }),
  );
  const unanswered = reviewing ? "rejected" : "skipped";
  $("recent-panel").hidden = !recent.length;
  $("recent").replaceChildren(
    ...recent.map(({ text, labels }) =>
      make("li", make("bdi", text), make("bdi", labels ? labels.join(", ") || "no tags" : unanswered)),
    ),
  );
}

function keyInFilter(event) {
  const found = matches();
  const step = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 }[event.key];
  if (event.key === "Enter") {
    if (found[active]) pick(found[active].name);
  } else if (step) active = Math.max(0, Math.min(found.length - 1, active + step));
  else if (event.key === "Escape") $("filter").value = "";
  else return;
  event.preventDefault();
  showChoices();
}

document.addEventListener("keydown", (event) => {
  if (!state || event.isComposing) return;
  if (event.target === $("search") || event.target === $("add")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  if (many() && $("filter").value.trim()) {
    $("filter").focus();
    return keyInFilter(event);
  }
  if (event.key === "Enter" && event.target.matches("button:focus-visible")) return;
  const undoing = (event.ctrlKey || event.metaKey) && event.key === "z";
  if ((event.ctrlKey || event.metaKey || event.altKey) && !undoing) return;
  // On a layout such as Arabic, a key counts by its place.
  const place = event.code.replace(/^(Digit|Numpad|Key)/, "").toLowerCase();
  const latin = /^[a-z0-9]$/i.test(event.key);
  const name = shortcuts.get(latin ? event.key.toLowerCase() : !many() || /\p{Nd}/u.test(event.key) ? place : "");
  const command = {
    ArrowLeft: () => act("undo"),
    ArrowRight: () => answer(null),
    Enter: confirm,
    Escape: () => state.detour && act("search", { query: "" }),
    "/": () => $("search").select(),
  }[undoing ? "ArrowLeft" : event.key];
  if (command || name !== undefined) {
    event.preventDefault();
    if (!event.repeat) command ? command() : pick(name);
  } else if (many() && event.key.length === 1) $("filter").focus();
});

// A clicked button gives up the focus, so that Enter does not press it again.
document.addEventListener("mousedown", (event) => {
  if (!event.target.closest("button")) return;
  event.preventDefault();
  document.activeElement.blur();
});
$("filter").oninput = () => {
  active = 0;
  showChoices();
};
$("undo").onclick = () => act("undo");
$("skip").onclick = () => answer(null);
$("confirm").onclick = confirm;
$("recheck").onclick = () => act("recheck");
$("end-detour").onclick = () => act("search", { query: "" });
$("search-form").onsubmit = (event) => {
  event.preventDefault();
  $("search").blur();
  act("search", { query: $("search").value });
};
$("add-form").onsubmit = (event) => {
  event.preventDefault();
  act("classes", { name: $("add").value });
  $("add").value = "";
  $("add").blur();
};
poll();
