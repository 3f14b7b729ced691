// Keeps a page up to date, and shows times by the reader's clock. All else works without it.

const main = document.querySelector("main");
const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));

function localize(root) {
  for (const time of root.querySelectorAll("time[datetime]:not([data-fixed])")) {
    const when = new Date(time.dateTime);
    const year = when.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
    const parts = { year, month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" };
    time.title = time.dateTime;
    time.textContent = when.toLocaleString(undefined, parts);
  }
}

async function load(url, options) {
  const reply = await fetch(url, { headers: { accept: "text/html" }, ...options });
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  localize(page);
  return { reply, page };
}

// Makes `old` read as `fresh`, and leaves the reader's focus, typing and open sections alone.
// An element stands in only for one with its id, so no answer moves to another question.
function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element)) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (value === old.getAttribute(name) || (name === "open" && old.isToggled)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const rest = [...old.childNodes];
  for (const wanted of [...fresh.childNodes]) {
    const fits = (node) => node.nodeName === wanted.nodeName && node.id === wanted.id;
    const at = (wanted.id ? rest : rest.slice(0, 1)).findIndex(fits);
    if (at < 0) {
      old.insertBefore(wanted, rest[0] ?? null);
    } else {
      rest.splice(0, at).forEach((node) => node.remove());
      morph(rest.shift(), wanted);
    }
  }
  rest.forEach((node) => node.remove());
}

// With `after`, the server answers once it has news.
// A browser has few connections to one host, so a tab that is out of sight holds none.
async function follow() {
  const connection = document.querySelector("#connection");
  const mayWait = () => !document.hidden && !connection.textContent;
  let request;
  document.addEventListener("visibilitychange", () => request?.abort());
  while (main.dataset.live) {
    const url = main.dataset.live;
    request = new AbortController();
    try {
      const { reply, page } = await load(mayWait() ? url : url.replace(/\bafter=\w*/, ""), { signal: request.signal });
      if (reply.ok) {
        morph(main, page.querySelector("main"));
        document.title = page.title;
      }
      const why = reply.status === 401 ? "You are signed out." : `The server said ${reply.status}.`;
      connection.textContent = reply.ok ? "" : `${why} This page may be out of date.`;
    } catch {
      if (request.signal.aborted) continue;
      connection.textContent = "The server does not answer. This page may be out of date.";
    }
    const pause = document.hidden ? 15000 : mayWait() && url.includes("after=") ? 500 : 3000;
    const woken = new Promise((wake) => request.signal.addEventListener("abort", wake));
    await Promise.race([sleep(pause), woken]);
  }
}

// A form with a preview shows it as its fields change, and needs no button for that.
function preview(button) {
  const { form, formAction } = button;
  const shown = document.getElementById(button.dataset.preview);
  let request;
  button.remove();
  form.addEventListener("input", async () => {
    request?.abort();
    const { signal } = (request = new AbortController());
    shown.ariaBusy = "true";
    await sleep(300);
    try {
      const body = new URLSearchParams(new FormData(form));
      const { page } = await load(formAction, { method: "POST", body, signal });
      shown.replaceChildren(...(page.getElementById(shown.id) ?? page.querySelector("main")).childNodes);
    } catch {
      if (signal.aborted) return;
      shown.textContent = "The server does not answer.";
    }
    shown.ariaBusy = "false";
  });
}

// A link to something in a closed section opens that.
function reveal() {
  const section = document.getElementById(location.hash.slice(1))?.closest("details");
  if (section) section.open = section.isToggled = true;
}

document.addEventListener("click", ({ target }) => {
  const section = target.closest("summary")?.parentElement;
  if (section) section.isToggled = true;
  document.querySelectorAll(".menu[open]").forEach((menu) => (menu.open = menu.contains(target)));
});

document.addEventListener("keydown", (event) => {
  const { key, target, ctrlKey, metaKey } = event;
  const menu = document.querySelector(".menu[open]");
  const search = document.querySelector("input[type=search]");
  if (key === "Escape" && menu) {
    menu.open = false;
    menu.querySelector("summary").focus();
  } else if (key === "/" && search && !target.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  } else if (key === "Enter" && (ctrlKey || metaKey) && target.matches("textarea")) {
    target.form.querySelector("button.primary")?.click();
  }
});

window.addEventListener("hashchange", reveal);
document.querySelectorAll("button[data-preview]").forEach(preview);
localize(document);
reveal();
follow();
