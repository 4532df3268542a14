import { $, attempt, call, fields, make, onSubmit } from "./calls.js";
import { stopCamera, takePhotos } from "./camera.js";

const MOST_PEOPLE_SHOWN = 100;
const NEXT_STEP = "Write the stick to tell the doors.";
let site;
let photos = [];
let fieldsAsShown;

const row = (...cells) => make("tr", {}, ...cells.map((cell) => make("td", {}, ...[cell ?? ""].flat())));
const doorsOf = (person) => (person.doors ? person.doors.join(", ") || "none" : "all");

async function refresh() {
  site = await call("site");
  $("#unlock").hidden = !site.locked;
  $("main").hidden = Boolean(site.locked);
  if (site.locked) {
    $("#new-site").hidden = $("#new-site").disabled = site.exists;
    $("#unlock input").focus();
    return;
  }
  showPeople();
  $("#doors").replaceChildren(...site.doors.map(doorItem));
  $("#sticks").replaceChildren(...site.sticks.map((value) => make("option", { value })));
  $("#stick input").value ||= site.sticks[0] ?? "";
  $("#add-door [name=timezone]").value ||= site.timezone;
}

function showPeople() {
  const wanted = $("#find").value.toLowerCase();
  const found = site.people.filter((person) => person.person.toLowerCase().includes(wanted));
  const rows = found.slice(0, MOST_PEOPLE_SHOWN).map(personRow);
  if (found.length > rows.length) rows.push(row(`and ${found.length - rows.length} more: type a name`));
  $("#people").replaceChildren(...(rows.length ? rows : [row("Nobody")]));
}

function personRow(person) {
  const button = (text, action) => make("button", { ariaLabel: `${text} ${person.person}`, onclick: () => action(person) }, text);
  const when = [person.hours ?? "all hours", person.start && `from ${person.start}`, person.end && `until ${person.end}`];
  const notes = [
    person.suspended && "SUSPENDED",
    `${person.photos} photo${person.photos === 1 ? "" : "s"}`,
    person.long_unlock && "long unlock",
    person.action !== "blink" && `may ${person.action.replace("_", " ")} instead of blinking`,
    person.consent_state !== "given" && `consent ${person.consent_state}`,
  ];
  const listed = (parts) => parts.filter(Boolean).join(", ");
  return row([person.person, person.number && `(${person.number})`].filter(Boolean).join(" "), doorsOf(person), listed(when), listed(notes), [button("Edit", edit), button("Remove", remove)]);
}

function doorItem(door) {
  const lines = [`: ${door.state}`, ...door.warnings];
  const className = door.up_to_date && !door.problems.length ? "" : "bad";
  return make("li", { className }, make("strong", {}, door.door), lines.join("\n"));
}

function editedFields() {
  const form = new FormData($("#edit"));
  for (const name of ["start", "end"]) form.set(name, form.get(name) || "none");
  for (const name of ["suspended", "long_unlock"]) form.set(name, form.has(name) ? "yes" : "no");
  form.set("consent", `${form.get("consent_state")}: ${form.get("consent_note")}`);
  return form;
}

function edit(person) {
  const form = $("#edit").elements;
  $("#edit-title").textContent = form.name.value = person.person;
  form.doors.value = doorsOf(person);
  form.hours.value = person.hours ?? "all";
  for (const name of ["id", "revision", "number", "start", "end", "action", "consent_state", "consent_note"]) form[name].value = person[name] ?? "";
  for (const name of ["suspended", "long_unlock"]) form[name].checked = person[name];
  fieldsAsShown = editedFields();
  $("#edit .message").textContent = "";
  $("dialog").showModal();
}

const stillIn = (doors) => (doors.length ? ` They can still get in at ${doors.join(", ")}.` : "");

async function remove({ person, id }) {
  if (!confirm(`Remove ${person}? This erases their photos and cannot be undone.`)) return;
  await attempt($("#people-message"), async () => {
    const { waiting } = await call("remove", fields({ id }));
    await refresh();
    return `Removed ${person}.${stillIn(waiting)} ${NEXT_STEP}`;
  });
  $("#people-message").focus();
}

function keep(...files) {
  photos.push(...files);
  $("#chosen").textContent = photos.length ? `Photos: ${photos.map((photo) => photo.name).join(", ")}` : "";
}

async function searchLog() {
  const { rows, more } = await call("log", new FormData($("#search")));
  const time = (entry) => entry.time.slice(0, 19).replace("T", " ") + (entry.time_trusted ? "" : " (clock not set)");
  $("#log").replaceChildren(...rows.map((e) => row(time(e), e.door, e.text)));
  return more ? `These are the newest ${rows.length}.` : rows.length ? "" : "Nothing was found.";
}

onSubmit($("#unlock"), async (form) => {
  await call("unlock", form);
  $("#unlock").reset();
  await refresh();
  $("#find").focus();
});

onSubmit($("#enrol"), async (form) => {
  for (const photo of photos) form.append("photos", photo);
  let reply = await call("enrol", form);
  while (reply.question) {
    if (!confirm(reply.question)) throw new Error("Nothing was saved.");
    form.set(reply.yes, "yes");
    reply = await call("enrol", form);
  }
  $("#enrol").reset();
  await refresh();
  return [`Saved ${reply.person}. ${NEXT_STEP}`, reply.advice, ...reply.refused.map((why) => `Not used: ${why}`)].filter(Boolean).join("\n");
});

onSubmit($("#edit"), async () => {
  const form = editedFields();
  for (const [name, value] of fieldsAsShown) if (form.get(name) === value && !["id", "revision"].includes(name)) form.delete(name);
  const { person, waiting } = await call("edit", form).finally(refresh);
  $("dialog").close();
  await attempt($("#people-message"), () => `Saved ${person}.${stillIn(waiting)} ${NEXT_STEP}`);
  $("#people-message").focus();
});

onSubmit($("#add-door"), async (form) => {
  const { code } = await call("doors", form);
  await refresh();
  return `The pairing code is\n${code}\nIt is shown only once. Carry it apart from the stick.`;
});

onSubmit($("#stick"), async (form, button) => {
  const { warnings } = await call(`stick/${button.value}`, form);
  await refresh();
  await attempt($("#search .message"), searchLog);
  const done = button.value === "write" ? "Written. Eject the stick and take it to each door." : "Read.";
  if (warnings.length) throw new Error([done, ...warnings].join("\n"));
  return done;
});

onSubmit($("#search"), searchLog);

$("#find").oninput = showPeople;
$("#cancel").onclick = () => $("dialog").close();
$("#files").onchange = ({ target }) => {
  keep(...target.files);
  target.value = "";
};
// Anywhere on the page, or a near miss would replace the studio with the photo.
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  keep(...event.dataTransfer.files);
};
$("#enrol").onreset = () => {
  stopCamera();
  photos = [];
  keep();
};
$("#use-camera").onclick = () => attempt($("#guidance"), () => takePhotos(keep));
$("#camera select").onchange = ({ target }) => attempt($("#guidance"), () => takePhotos(keep, target.value));

attempt($("#trouble"), refresh);
