// Asks for this page again and again. No request stays open, so the server can stop whenever it likes.
const EVERY_MS = 3000, PATIENCE_MS = 8000;
const main = document.querySelector("main"), trouble = document.getElementById("trouble");

// Changes only what differs, so that focus, a selection, the scroll position and a half-typed search all stay.
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeName !== fresh.nodeName || old.nodeType !== Node.ELEMENT_NODE) return old.replaceWith(fresh);
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  const had = [...old.childNodes], wanted = [...fresh.childNodes];
  wanted.forEach((child, place) => (had[place] ? patch(had[place], child) : old.append(child)));
  had.slice(wanted.length).forEach((child) => child.remove());
}

function stall(cause) {
  const text = `${cause} This is how things stood on ${document.getElementById("as-of").textContent}.`;
  if (trouble.textContent !== text) trouble.textContent = text;
}

async function refresh() {
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE_MS) });
    if (response.status === 403) return stall("This link has expired. Send /dashboard to gpudibs for a new one.");
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    patch(main, fresh.getElementById("as-of").closest("main")); // throws if it is a proxy's error page
    trouble.textContent = "";
  } catch {
    stall("I can't reach the bot, and will keep trying.");
  }
  setTimeout(refreshWhenSeen, EVERY_MS);
}

function refreshWhenSeen() {
  if (document.hidden) document.addEventListener("visibilitychange", refresh, { once: true });
  else refresh();
}

setTimeout(refreshWhenSeen, EVERY_MS);
