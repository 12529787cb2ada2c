// Every page works without this. It keeps pages fresh, and previews a cadence as it is typed.

const main = document.querySelector("main");
const RETRY_MS = 3000;

function reportZone() {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const cookie = `rota_zone=${zone}`;
  const isStored = () => document.cookie.split("; ").includes(cookie);
  if (isStored()) return;
  document.cookie = `${cookie}; path=/console; max-age=31536000; samesite=lax`;
  if (isStored() && zone !== document.documentElement.dataset.zone) location.reload();
}

function showUnread(count) {
  const badge = document.getElementById("unread");
  badge.textContent = count;
  badge.hidden = Number(count) === 0;
}

// Replacing a part that someone is working in would lose their place.
function isInUse(part) {
  const selection = getSelection();
  return (
    part.querySelector(":focus-visible, :active, details[open], :popover-open") ||
    (!selection.isCollapsed && part.contains(selection.anchorNode))
  );
}

let refreshTimer;
let isRefreshing = false;
let isStale = false;

async function refresh() {
  isStale = true;
  if (isRefreshing) return;
  isRefreshing = true;
  while (isStale && main.dataset.refresh && !document.hidden) {
    isStale = false;
    document.getElementById("stale").hidden = await replaceLiveParts().catch(() => false);
  }
  isRefreshing = false;
  refreshLater();
}

async function replaceLiveParts() {
  const reply = await fetch(location.href, { headers: { "x-rota-refresh": "1" } });
  if (reply.redirected || (reply.ok && main.querySelector("[data-until-back]"))) location.reload();
  if (!reply.ok) return reply.status < 500 || Boolean(main.querySelector("[data-until-back]"));
  const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
  for (const part of main.querySelectorAll("[data-live]")) {
    const replacement = fresh.getElementById(part.id);
    if (replacement && !isInUse(part)) part.replaceWith(replacement);
  }
  main.dataset.refresh = fresh.querySelector("main").dataset.refresh;
  return true;
}

function refreshLater() {
  clearTimeout(refreshTimer);
  if (main.dataset.refresh) refreshTimer = setTimeout(refresh, main.dataset.refresh * 1000);
}

let events;

// A hidden tab lets go of its stream: a browser opens only six connections to one server.
function listen() {
  events?.close();
  if (document.hidden || !main.dataset.events) return;
  const source = (events = new EventSource(main.dataset.events));
  source.addEventListener("counted", (event) => showUnread(event.data));
  source.addEventListener("changed", (event) => {
    showUnread(event.data);
    if (main.querySelector("#messages, #chat")) refresh();
  });
  source.addEventListener("signed-out", () => {
    source.close();
    refresh();
  });
  source.addEventListener("error", () => {
    // The browser retries a stream that ends, but not one that the gateway refuses.
    if (source.readyState === EventSource.CLOSED) setTimeout(listen, RETRY_MS);
  });
}

function previewCadence(form) {
  const { cronSpec, timeZone } = form.elements;
  let latest;
  async function update() {
    const query = new URLSearchParams({ cronSpec: cronSpec.value, timeZone: timeZone.value });
    latest = query;
    await new Promise((resolve) => setTimeout(resolve, 200));
    if (latest !== query) return;
    const preview = document.getElementById("preview");
    const reply = await fetch(`${form.dataset.preview}?${query}`).catch(() => null);
    const html = reply?.ok && !reply.redirected && (await reply.text());
    if (latest === query) preview.innerHTML = html || "The preview is not available for now.";
  }
  for (const input of [cronSpec, timeZone]) input.addEventListener("input", update);
  for (const button of form.querySelectorAll("[data-cadence]")) {
    button.hidden = false;
    button.addEventListener("click", () => {
      cronSpec.value = button.dataset.cadence;
      update();
    });
  }
  timeZone.list.append(...Intl.supportedValuesOf("timeZone").map((zone) => new Option(zone)));
}

// Opening a message marks it read, by a POST, so that no link alone changes anything.
async function sendAtOnce(form) {
  form.hidden = true;
  const body = new URLSearchParams(new FormData(form));
  await fetch(form.action, { method: "POST", body, redirect: "manual" }).catch(() => {
    form.hidden = false;
  });
  listen();
}

document.addEventListener("keydown", (event) => {
  const isSend = event.key === "Enter" && (event.ctrlKey || event.metaKey);
  if (isSend && event.target.matches("textarea")) event.target.form.requestSubmit();
});
document.addEventListener("visibilitychange", () => {
  listen();
  refresh();
});

reportZone();
listen();
refreshLater();
document.querySelectorAll("[data-preview]").forEach(previewCadence);
document.querySelectorAll("[data-send-at-once] form").forEach(sendAtOnce);
