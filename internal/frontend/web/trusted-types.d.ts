// As much of Trusted Types as the page uses. TypeScript's own declarations of the DOM lack them.
interface Window {
	trustedTypes?: {
		createPolicy(name: string, rules: { createScriptURL(): string }): { createScriptURL(input: string): string };
	};
}
