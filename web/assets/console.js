// Shows a guest's screen. Interlock has logged in to it, so noVNC needs no password.
import RFB from "/novnc/core/rfb.js";

const byId = (id) => document.getElementById(id);
const socket = `${location.origin.replace(/^http/, "ws")}${location.pathname}/socket`;
const rfb = new RFB(byId("screen"), socket);
rfb.scaleViewport = true;

rfb.addEventListener("connect", () => {
  byId("state").textContent = "Connected";
  byId("ctrl-alt-del").disabled = false;
  rfb.focus();
});

// The link's own page says why the session ended.
const showEnding = () => location.replace(location.pathname);
rfb.addEventListener("disconnect", showEnding);
addEventListener("beforeunload", () => rfb.removeEventListener("disconnect", showEnding));
addEventListener("pagehide", () => rfb.disconnect());

byId("ctrl-alt-del").addEventListener("click", () => {
  rfb.sendCtrlAltDel();
  rfb.focus();
});
byId("full-screen").addEventListener("click", async () => {
  await byId("screen").requestFullscreen();
  rfb.focus();
});
