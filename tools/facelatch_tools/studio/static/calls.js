// Talks to the studio's server, and shows how that went. Text only ever goes in as text.

if (location.hash) {
  sessionStorage.token = location.hash.slice(1);
  history.replaceState(null, "", "/");
}

export const $ = (selector) => document.querySelector(selector);

export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function fields(values) {
  const body = new FormData();
  for (const [name, value] of Object.entries(values)) body.append(name, value);
  return body;
}

export async function call(path, body) {
  const headers = { Authorization: `Bearer ${sessionStorage.token}` };
  const response = await fetch(`/api/${path}`, { method: body ? "POST" : "GET", headers, body }).catch(() => {
    throw new Error("The studio is not running. Start it again.");
  });
  const reply = await response.json();
  if (!response.ok) throw new Error([reply.error, ...(reply.refused ?? [])].join("\n"));
  return reply;
}

// Shows in `message` what `work` returns, or why it failed.
export async function attempt(message, work) {
  try {
    message.textContent = (await work()) ?? "";
    message.classList.remove("bad");
  } catch (error) {
    message.textContent = error.message;
    message.classList.add("bad");
  }
}

export function onSubmit(form, work) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.ariaBusy === "true") return;
    const message = form.querySelector(".message");
    form.ariaBusy = "true";
    message.textContent = "Working…";
    await attempt(message, () => work(new FormData(form), event.submitter));
    form.ariaBusy = "false";
  });
}
