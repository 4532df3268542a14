// Takes three photos from a USB camera, each at a moment when the server has no advice to give.

import { $, call, fields, make } from "./calls.js";

const PHOTOS = 3;
const video = $("#camera video");
const choice = $("#camera select");
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export function stopCamera() {
  video.srcObject?.getTracks().forEach((track) => track.stop());
  video.srcObject = null;
  $("#camera").hidden = true;
  $("#guidance").textContent = "";
}

export async function takePhotos(keep, deviceId) {
  stopCamera();
  const wanted = { width: 1280, ...(deviceId && { deviceId: { exact: deviceId } }) };
  const stream = await navigator.mediaDevices.getUserMedia({ video: wanted }).catch((error) => {
    throw new Error(`The camera did not start (${error.message}). Plug it in, and allow this page to use it.`);
  });
  video.srcObject = stream;
  $("#camera").hidden = false;
  await video.play();
  await listCameras(stream);
  for (let taken = 0; taken < PHOTOS; ) {
    const frame = await snapshot();
    const { advice } = await call("guide", fields({ frame }));
    if (video.srcObject !== stream) return;
    if (!advice) keep(new File([frame], `camera ${++taken}.jpg`));
    $("#guidance").textContent = advice ?? `Took ${taken} of ${PHOTOS}. Turn your head a little.`;
    await pause(advice ? 200 : 1200);
    if (video.srcObject !== stream) return;
  }
  stopCamera();
}

// A D435 shows up as several cameras, of which only the one named RGB will do.
async function listCameras(stream) {
  const cameras = (await navigator.mediaDevices.enumerateDevices()).filter((d) => d.kind === "videoinput");
  choice.replaceChildren(...cameras.map((camera) => make("option", { value: camera.deviceId }, camera.label)));
  choice.value = stream.getVideoTracks()[0].getSettings().deviceId;
}

function snapshot() {
  const canvas = make("canvas", { width: video.videoWidth, height: video.videoHeight });
  canvas.getContext("2d").drawImage(video, 0, 0);
  return new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.92));
}
