import type { paths } from "../../api.js";
import { patience } from "./patience.ts";

type Method = "get" | "post" | "patch" | "delete";

/** The operations of openapi.yaml, by names such as "GET /v1/sessions/{id}". */
type Operations = {
	[Row in { [P in keyof paths]: { [M in Method]: [`${Uppercase<M>} ${P}`, paths[P][M]] }[Method] }[keyof paths] as Row[1] extends undefined
		? never
		: Row[0]]: Row[1];
};

type Json<T> = T extends { content: { "application/json": infer Value } } ? Value : never;

/** The parameters of the path, by their names, and the query and the body. */
type Args<Op> = Op extends { parameters: { path?: infer Path; query?: infer Query }; requestBody?: infer Body }
	? (Path extends object ? Path : unknown) & { query?: Query; body?: Json<Body> }
	: never;

type Result<Op> = Op extends { responses: infer Responses } ? Json<Responses[keyof Responses & (200 | 201 | 202)]> : never;

/** Calls a route, and returns its response. A refusal is thrown, with its status and body. */
export type Api = <Route extends keyof Operations>(route: Route, args?: Args<Operations[Route]>) => Promise<Result<Operations[Route]>>;

export function client(origin: () => string, token: string): Api {
	return async (route, args) => {
		const { query, body, ...names } = (args ?? {}) as { query?: Record<string, string>; body?: object };
		const [method, template = ""] = route.split(" ");
		const path = template.replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(Reflect.get(names, name)));
		const response = await fetch(`${origin()}${path}?${new URLSearchParams(query)}`, {
			method,
			// A connection that was kept would be dead after a restart.
			headers: { Authorization: `Bearer ${token}`, Connection: "close" },
			body: JSON.stringify(body),
			signal: AbortSignal.timeout(patience),
		});
		if (!response.ok) {
			throw new Error(`${method} ${path}: ${response.status} ${await response.text()}`);
		}
		return response.json();
	};
}
