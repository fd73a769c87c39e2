// The selected federation is part of the URL, so a reload, a second tab and the history keep it.
import { h } from "./dom.js";
import { renderElided } from "./components.js";

/** @returns {string} empty if no federation is selected */
export const getSelectedName = () => new URLSearchParams(location.search).get("federation") ?? "";

/** @param {string} name */
export const buildURL = (name) => `?${new URLSearchParams({ federation: name })}${location.hash}`;

/** @param {Admin.Overview} overview */
const listSilentNodes = ({ nodes }) => nodes.filter((node) => node.fault).map((node) => node.name);

/**
 * Selects a federation only if no other can be meant.
 * @param {Admin.Overview} overview of all federations
 */
export function selectOnlyFederation(overview) {
  const isUnambiguous = overview.federations.length === 1 && !listSilentNodes(overview).length;
  if (!getSelectedName() && isUnambiguous) history.replaceState(null, "", buildURL(overview.federations[0].name));
}

/**
 * Explains why no federation is shown, and links to those that exist.
 * @param {Admin.Overview} overview of all federations
 * @param {boolean} hasEnded whether the page has seen the selected federation end
 */
export function renderAbsence(overview, hasEnded) {
  const [heading, text] = describeAbsence(overview, hasEnded);
  const links = overview.federations.map(({ name }) => h("a", { href: buildURL(name) }, renderElided(name)));
  return [h("h1", {}, heading), h("p", {}, text), links.length > 0 && h("h3", {}, "Current federations"), ...links];
}

/** @param {Admin.Overview} overview @param {boolean} hasEnded @returns {[string, import("./dom.js").Child[] | string]} */
function describeAbsence(overview, hasEnded) {
  const name = getSelectedName(), silentNodes = listSilentNodes(overview), reappears = "A new federation of this name appears here as soon as it is created.";
  if (hasEnded) return [`The federation "${name}" has ended`, reappears];
  if (silentNodes.length) {
    const subject = name ? `The federation "${name}"` : "Federations";
    return [`No answer from node ${silentNodes.map((node) => `"${node}"`).join(", ")}`, `${subject} may be running there.`];
  }
  if (name) return [`The federation "${name}" has ended, or has not started`, reappears];
  if (overview.federations.length) return ["Choose a federation", "The controls act only on the federation that you choose."];
  return ["No federation is running", ["One appears here as soon as it is created. To see an example, run ",
    h("code", {}, "rtid demo --pace 1"), " with this daemon's address as ", h("code", {}, "--rti"), "."]];
}
