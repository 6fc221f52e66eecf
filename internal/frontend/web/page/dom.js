// Builds elements. A string always becomes a text node, so nobody's text can pass for markup.

/** @typedef {Node | string | false | null | undefined} Part */
/** @typedef {{[name: string]: string | boolean | undefined | (() => void)}} Attributes A function listens to the event of that name. */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {Part[]} parts
 */
export function h(tag, attributes = {}, ...parts) {
	const element = document.createElement(tag);
	for (const [name, value] of Object.entries(attributes)) {
		if (typeof value === "function") element.addEventListener(name, value);
		else if (value) element.setAttribute(name, value === true ? "" : value);
	}
	return fill(element, parts);
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Part[]} parts
 */
export function fill(element, parts) {
	element.replaceChildren();
	for (const part of parts) if (part) element.append(part);
	return element;
}

/**
 * Leaves the same text alone, since a screen reader would say it again and a selection would be lost.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
	if (element.textContent !== text) element.textContent = text;
}

/**
 * @template {HTMLElement} E
 * @param {string} id
 * @param {new () => E} type
 */
export function byId(id, type) {
	const element = document.getElementById(id);
	if (!(element instanceof type)) throw new Error(`index.html has no ${type.name} with the id ${id}`);
	return element;
}

/** @param {string} name of a symbol in index.html */
export function icon(name) {
	const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
	svg.setAttribute("class", "icon");
	svg.setAttribute("aria-hidden", "true");
	svg.appendChild(document.createElementNS(svg.namespaceURI, "use")).setAttribute("href", `#icon-${name}`);
	return svg;
}

/**
 * @param {string} label
 * @param {() => void} click
 * @param {string} [look] its class
 */
export function button(label, click, look) {
	return h("button", { type: "button", class: look, click }, label);
}

/**
 * @param {string} name
 * @param {string} label
 * @param {() => void} click
 */
export function iconButton(name, label, click) {
	return h("button", { type: "button", class: "bare", "aria-label": label, title: label, click }, icon(name));
}

/**
 * Returns a function that calls draw only when one of its arguments has changed.
 * @template {unknown[]} Args
 * @param {(...args: Args) => void} draw
 * @returns {(...args: Args) => void}
 */
export function whenChanged(draw) {
	/** @type {Args | undefined} */
	let last;
	return (...args) => {
		if (last?.every((arg, i) => arg === args[i])) return;
		last = args;
		draw(...args);
	};
}

/**
 * @template Item
 * @typedef {{element: HTMLElement, update?: (item: Item) => void}} Row
 */

/**
 * Keeps an element's children in step with a list. A row lasts as long as its key, with its focus, selection and scrolling.
 * @template {{key: string}} Item
 */
export class Rows {
	/** @type {Map<string, Row<Item>>} */
	#rows = new Map();
	#make;

	/**
	 * @param {HTMLElement} element
	 * @param {(item: Item) => Row<Item>} make
	 */
	constructor(element, make) {
		this.element = element;
		this.#make = make;
	}

	/** @param {Item[]} items */
	show(items) {
		const keys = new Set(items.map((item) => item.key));
		for (const [key, row] of this.#rows) {
			if (keys.has(key)) continue;
			row.element.remove();
			this.#rows.delete(key);
		}
		const focused = document.activeElement;
		let next = this.element.firstElementChild;
		for (const item of items) {
			const row = this.#rows.get(item.key) ?? this.#make(item);
			this.#rows.set(item.key, row);
			row.update?.(item);
			if (row.element === next) next = next.nextElementSibling;
			else this.element.insertBefore(row.element, next);
		}
		if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus(); // a move takes the focus away
	}
}
