// A phone that slept, or a network that came back, leaves timers late and connections dead.

/**
 * Calls listener when there is reason to try again at once, until the signal ends.
 * @param {() => void} listener
 * @param {AbortSignal} signal
 */
export function onWake(listener, signal) {
	addEventListener("online", listener, { signal });
	addEventListener("offline", listener, { signal });
	document.addEventListener("visibilitychange", () => document.hidden || listener(), { signal });
}

/**
 * Waits, but not past a wake or the signal.
 * @param {number} milliseconds
 * @param {AbortSignal} [signal]
 * @returns {Promise<void>}
 */
export function nap(milliseconds, signal) {
	const over = new AbortController();
	const end = () => over.abort();
	const timer = setTimeout(end, milliseconds);
	onWake(end, over.signal);
	signal?.addEventListener("abort", end, { signal: over.signal });
	return new Promise((resolve) => over.signal.addEventListener("abort", () => resolve(clearTimeout(timer))));
}

// A browser opens six connections to a server, and each tab's stream holds one. So a hidden tab gives way to one that is looked at.
const tabs = new BroadcastChannel("midturn");
const claim = () => document.hidden || tabs.postMessage("in view");
document.addEventListener("visibilitychange", claim);
claim();

/**
 * Calls listener when this tab is hidden and another comes into view.
 * @param {() => void} listener
 * @param {AbortSignal} signal
 */
export function onDisplaced(listener, signal) {
	tabs.addEventListener("message", () => document.hidden && listener(), { signal });
}
