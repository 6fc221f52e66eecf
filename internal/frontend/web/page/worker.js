// Leads from a notification to its session. It sees no request, and keeps nothing.

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));

worker.addEventListener("notificationclick", (event) => {
	event.notification.close();
	event.waitUntil(show(event.notification.data));
});

/** @param {string} fragment */
async function show(fragment) {
	const [tab] = await worker.clients.matchAll({ type: "window", includeUncontrolled: true });
	if (!tab) return worker.clients.openWindow(worker.registration.scope + fragment);
	tab.postMessage(fragment);
	return tab.focus();
}
