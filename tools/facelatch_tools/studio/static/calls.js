// Calls to the studio's server.

export const root = document.body.dataset.root;
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export async function post(address, body, file) {
  const response = await fetch(address, { method: "POST", body }).catch(async () => {
    // A browser fails in the same way if the file has changed since it was chosen.
    const isRunning = file && (await fetch(`${root}/pulse`).catch(() => null));
    throw new Error(isRunning ? `${file.name} has been changed or moved. Choose it again.` : "The studio is not running. Start it again.");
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
