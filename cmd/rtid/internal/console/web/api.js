// The token lasts as long as the tab, and no other origin or port can read it.
const tokenKey = "token";

/** A response that sends no byte for this long is reported as silent. The RTI waits 2 s for another node. */
const silenceMilliseconds = 3000;
/** A response that sends no byte for this long is aborted. The console's own timeout for the RTI is 10 s. */
const timeoutMilliseconds = 12000;

export const hasToken = () => sessionStorage.getItem(tokenKey) !== null;

/** @param {string} token */
export const setToken = (token) => sessionStorage.setItem(tokenKey, token.trim());

export class HTTPError extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @typedef {{body?: string, signal?: AbortSignal, onSilence?: () => void}} RequestOptions */

/**
 * Yields each line of the response as JSON. Any byte restarts both timeouts, so a slow link is no outage.
 * @param {string} path
 * @param {Record<string, string>} query
 * @param {RequestOptions} options a body makes the request a POST
 */
async function* requestLines(path, query, { body, signal, onSilence = () => {} }) {
  const headers = new Headers(hasToken() ? { Authorization: `Bearer ${sessionStorage.getItem(tokenKey)}` } : {});
  const controller = new AbortController(), abort = () => controller.abort();
  const startTimers = () => [setTimeout(onSilence, silenceMilliseconds), setTimeout(abort, timeoutMilliseconds)];
  let timers = startTimers();
  signal?.addEventListener("abort", abort);
  try {
    // Without no-store, a browser queues a request behind an unanswered one for the same URL.
    const response = await fetch(`api/${path}?${new URLSearchParams(query)}`, { method: body ? "POST" : "GET", body, headers, cache: "no-store", signal: controller.signal });
    if (!response.ok) throw new HTTPError(response.status, (await response.text()).trim());
    const reader = /** @type {ReadableStream} */ (response.body).pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = "", chunk; !(chunk = await reader.read()).done; ) {
      timers.forEach(clearTimeout);
      timers = startTimers();
      const lines = (rest + chunk.value).split("\n");
      rest = lines.pop() ?? "";
      yield* lines.map((line) => JSON.parse(line));
    }
  } finally {
    timers.forEach(clearTimeout);
    signal?.removeEventListener("abort", abort);
  }
}

/** @param {string} path @param {Record<string, string>} query @param {RequestOptions} options */
async function request(path, query, options) {
  let lastValue;
  for await (lastValue of requestLines(path, query, options));
  if (!lastValue) throw new Error(`the response to ${path} is empty`);
  return lastValue;
}

/** @param {string} federation empty for all @param {() => void} onSilence @returns {Promise<Admin.Overview>} */
export const getOverview = (federation, onSilence) => request("overview", { federation }, { onSilence });

/** @param {Admin.Federation} federation @param {object} action @returns {Promise<Admin.Federation>} */
export const sendControl = ({ name, incarnation }, action) => request("control", {}, { body: JSON.stringify({ federation: name, incarnation, ...action }) });

/** @param {number} milliseconds */
export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/**
 * Repeats a request until it is stopped.
 * @param {(signal: AbortSignal) => Promise<void>} run
 * @param {number} delayMilliseconds between the end of one request and the next
 * @param {(message: string) => void} onError is not called for an outage or an ended federation, which the overview reports
 * @returns {() => void} stops the requests
 */
function repeatRequest(run, delayMilliseconds, onError) {
  const controller = new AbortController();
  (async () => {
    for (; !controller.signal.aborted; await sleep(delayMilliseconds)) {
      await run(controller.signal).catch((error) => error instanceof HTTPError && error.status !== 404 && error.status < 500 && onError(error.message));
    }
  })();
  return () => controller.abort();
}

/**
 * Reloads the object model, which grows as federates join.
 * @param {Admin.Federation} federation
 * @param {(model: Admin.Model) => void} onModel
 * @returns {() => void} stops reloading
 */
export const pollModel = ({ name }, onModel) =>
  repeatRequest(async (signal) => onModel(await request("model", { federation: name }, { signal })), 3000, () => {});

/**
 * Streams traffic reports until stopped, and reconnects after an error.
 * @param {Admin.Federation} federation
 * @param {Record<string, string>} filter
 * @param {(report: Admin.Traffic) => void} onReport
 * @param {(message: string) => void} setError is called with an empty message when reports arrive
 * @returns {() => void} stops the stream
 */
export const watchTraffic = ({ name, incarnation }, filter, onReport, setError) => repeatRequest(async (signal) => {
  for await (const report of requestLines("watch", { federation: name, incarnation, ...filter }, { signal })) {
    setError("");
    onReport(report);
  }
}, 1000, setError);
