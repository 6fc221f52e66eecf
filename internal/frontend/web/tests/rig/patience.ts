/** How long anything is waited for, in milliseconds. Only a test that fails waits that long. */
export const patience = 30_000;

/** Waits for a promise, and at the deadline throws an error that says what did not come. */
export async function within<T>(promise: Promise<T>, what: () => string): Promise<T> {
	const late = Promise.withResolvers<undefined>();
	const timer = setTimeout(late.resolve, patience);
	const result = await Promise.race([promise.then((value) => ({ value })), late.promise]).finally(() => clearTimeout(timer));
	if (!result) {
		throw new Error(`waited ${patience / 1000} s for ${what()}`);
	}
	return result.value;
}
