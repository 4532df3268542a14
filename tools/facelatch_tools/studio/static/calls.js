// Calls to the studio's server.

export const root = document.body.dataset.root;
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export async function post(address, body) {
  const response = await fetch(address, { method: "POST", body }).catch(() => {
    throw new Error("The studio is not running. Start it again.");
  });
  const reply = await response.json().catch(() => {
    throw new Error("This page is from an earlier start of the studio. Use its newest link.");
  });
  if (reply.reload) location.reload();
  return { ...reply, ok: response.ok };
}

export function fields(values) {
  const data = new FormData();
  for (const [name, value] of Object.entries(values)) data.append(name, value);
  return data;
}

// A file that has changed or moved since it was chosen would otherwise look like a dead server.
export async function readable(file) {
  await file.slice(0, 1).arrayBuffer().catch(() => {
    throw new Error(`${file.name} has been changed or moved. Choose it again.`);
  });
  return file;
}
