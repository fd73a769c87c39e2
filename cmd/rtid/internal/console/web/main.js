import { HTTPError, sendControl, getOverview, hasToken, setToken, sleep } from "./api.js";
import { getById, h, patch } from "./dom.js";
import { createMessagesTab } from "./messages.js";
import { createModelTab } from "./model.js";
import { renderOption } from "./components.js";
import { buildURL, getSelectedName, renderAbsence, selectOnlyFederation } from "./selection.js";
import { getStateLabel, renderSummary } from "./summary.js";
import { createTimeTab } from "./time.js";
import { createTrafficTab } from "./traffic.js";

const pollMilliseconds = 250;
/** One poll in this many requests all federations. */
const pollsPerListing = 8;
/** How long the banner shows a rejected control or a notice. */
const messageMilliseconds = 8000;
const noResponseMessage = "The RTI does not answer: it has stopped, the link is down, or the run is over. Trying again.";

/** @type {{app: import("./components.js").App, tabs: Map<string, import("./components.js").Tab>} | undefined} */
let session;
/** @type {Admin.Overview | undefined} the last overview of all federations */
let listing;
/** @type {(() => void) | undefined} */
let closeTab;
/** The name of the selected federation, if the page has seen it end. */
let endedName = "";
/** The banner's texts, by priority: why the federation cannot be seen, a message that expires, and why the open tab gets no traffic. */
let outage = "", message = "", watchError = "";
let messageTimer = 0;
/** Counts local changes, so that the response to a poll that began before a change is discarded. */
let changeCount = 0;

/**
 * Each incarnation gets new tabs, so that a rerun under the same name starts with no messages and an empty chart.
 * @param {Admin.Federation | undefined} federation
 * @param {Admin.Node[]} nodes
 */
function showFederation(federation, nodes) {
  const previous = session?.app.federation;
  if (federation?.name !== previous?.name || federation?.incarnation !== previous?.incarnation) {
    const isRerun = federation && federation.name === (previous?.name ?? endedName);
    setMessage(isRerun ? `This is a new run of "${federation.name}". The previous run has ended.` : "");
    session = federation && createSession({ federation, nodes, selected: "", isStale: false, render, control: applyControl, setWatchError });
    openTab();
  }
  if (!session || !federation) return;
  endedName = "";
  Object.assign(session.app, { federation, nodes });
  session.tabs.forEach((tab) => tab.sample?.());
}

/** @param {import("./components.js").App} app */
const createSession = (app) => ({
  app, tabs: new Map(Object.entries({ "#time": createTimeTab(app), "#traffic": createTrafficTab(app), "#messages": createMessagesTab(app), "#model": createModelTab(app) })),
});

const getTabName = () => (session?.tabs.has(location.hash) ? location.hash : "#time");

/** A hidden page opens no tab, and so sends no tab requests. */
function openTab() {
  closeTab?.();
  watchError = "";
  closeTab = document.hidden ? undefined : session?.tabs.get(getTabName())?.open?.();
}

function render() {
  document.body.classList.toggle("running", Boolean(session));
  document.body.classList.toggle("stale", Boolean(outage));
  const bannerText = outage || message || watchError, isClearable = !outage && Boolean(message);
  patch(getById("fault"), [bannerText && h("p", {}, bannerText, isClearable && h("button", { onclick: clearMessage }, "Dismiss"))]);
  patch(getById("idle"), listing && !session && !outage ? renderAbsence(listing, Boolean(endedName)) : []);
  if (session) renderFederation(session.app, session.tabs.get(getTabName()));
  else document.title = "rtid";
}

/** @param {import("./components.js").App} app @param {import("./components.js").Tab | undefined} tab */
function renderFederation(app, tab) {
  app.isStale = Boolean(outage);
  const { federation } = app, state = getStateLabel(app);
  const names = new Set([...(listing?.federations ?? []).map(({ name }) => name), federation.name]);
  document.title = `${app.isStale || federation.why.stalled ? `${state}: ` : ""}${federation.name} · rtid`;
  patch(getById("federation"), [...names].map((name) => renderOption(name, name, name === federation.name)));
  patch(getById("pause"), [federation.paused ? "Resume" : "Pause"]);
  getById("controls").toggleAttribute("disabled", app.isStale);
  document.querySelectorAll("nav a").forEach((link) => link.setAttribute("aria-current", String(link.getAttribute("href") === getTabName())));
  patch(getById("summary"), renderSummary(app));
  patch(getById("view"), [h("div", { id: `${getTabName().slice(1)}-tab` }, tab?.view())]);
  tab?.paint?.();
}

/** @param {string} text */
function setMessage(text) {
  message = text;
  clearTimeout(messageTimer);
  if (text) messageTimer = setTimeout(clearMessage, messageMilliseconds);
}

function clearMessage() {
  setMessage("");
  render();
}

/** @param {string} text */
function setWatchError(text) {
  watchError = text;
}

/** @param {object} action */
async function applyControl(action) {
  if (!session) return;
  const { app } = session;
  try {
    app.federation = await sendControl(app.federation, action);
    changeCount++;
    setMessage("");
  } catch (error) {
    setMessage(error instanceof HTTPError ? error.message : "The RTI did not answer the control, which may or may not have taken effect.");
  }
  render();
}

/** Runs while a poll is still pending, so a daemon that has stopped does not stay "Running" until the request times out. */
function reportSilence() {
  outage ||= noResponseMessage;
  render();
}

/** @param {boolean} listsAll @returns {Promise<void>} */
async function pollOverview(listsAll) {
  const before = changeCount, overview = await getOverview(listsAll ? "" : getSelectedName(), reportSilence);
  if (before !== changeCount) return;
  if (listsAll) {
    listing = overview;
    selectOnlyFederation(overview);
  }
  const federation = findSelected(overview), previous = session?.app.federation;
  const silentLeader = !federation && overview.nodes.find((node) => node.fault && node.name === previous?.node);
  if (silentLeader) {
    outage = `The leader node of this federation, "${silentLeader.name}", does not answer. Trying again.`;
    return;
  }
  if (!federation && !listsAll) return pollOverview(true);
  if (!federation && previous) endedName = previous.name;
  showFederation(federation, overview.nodes);
  outage = "";
}

/** @param {Admin.Overview | undefined} overview */
const findSelected = (overview) => overview?.federations.find(({ name }) => name === getSelectedName());

/** Shows the federation and the tab that the URL names. */
function applyURL() {
  if (getSelectedName() === (session?.app.federation.name ?? endedName)) {
    openTab();
  } else {
    changeCount++;
    endedName = "";
    showFederation(findSelected(listing), listing?.nodes ?? []);
  }
  render();
}

/** @param {unknown} error */
async function handlePollError(error) {
  if (!(error instanceof HTTPError)) outage = noResponseMessage;
  else if (error.status === 401) await signIn();
  else outage = error.status >= 500 ? `The RTI does not answer: ${error.message}. Trying again.` : error.message;
}

async function signIn() {
  showFederation(undefined, []);
  [listing, outage] = [undefined, ""];
  render();
  getById("sign-in").hidden = false;
  getById("refused").hidden = !hasToken();
  getFormInput("sign-in").focus();
  setToken(await new Promise((resolve) => onSubmit("sign-in", resolve)));
  getFormInput("sign-in").value = "";
  getById("sign-in").hidden = true;
}

/** @param {string} form */
const getFormInput = (form) => /** @type {HTMLInputElement} */ (getById(form).querySelector("input"));

/** @param {string} form @param {(value: string) => void} handle */
function onSubmit(form, handle) {
  getById(form).onsubmit = (event) => {
    event.preventDefault();
    handle(getFormInput(form).value);
  };
}

getById("pause").onclick = () => applyControl(session?.app.federation.paused ? { resume: true } : { pause: true });
getById("step").onclick = () => applyControl({ step: true });
onSubmit("run-to", (time) => applyControl({ runTo: time.trim() }));
onSubmit("pace", (pace) => applyControl({ pace: Number(pace) }));
getById("federation").onchange = (event) => {
  history.pushState(null, "", buildURL(/** @type {HTMLSelectElement} */ (event.target).value));
  applyURL();
};
window.onresize = render;
// A click on a tab's link fires popstate too.
window.onpopstate = document.onvisibilitychange = applyURL;

for (let pollCount = 0; ; await sleep(outage ? 4 * pollMilliseconds : pollMilliseconds)) {
  if (document.hidden && pollCount > 0) continue;
  await pollOverview(pollCount++ % pollsPerListing === 0 || !session).catch(handlePollError);
  render();
}
