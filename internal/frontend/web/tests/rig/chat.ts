import type { Locator, Page } from "@playwright/test";
import { test as base, expect } from "./fixtures.ts";
import { patience } from "./patience.ts";
import type { Server } from "./server.ts";

export { expect };

export const pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
export const picture = { name: "screen.png", mimeType: "image/png", buffer: Buffer.from(pixel, "base64") };
export const notes = { name: "notes.ts", mimeType: "video/mp2t", buffer: Buffer.from("Use tabs.") };

export type Way = "Send" | "Steer" | "Follow up" | "Now" | "Interrupt";

/** The parts of the page, by the roles and names that a user finds them by. */
export class Chat {
	readonly page: Page;
	readonly editor: Locator;
	readonly conversation: Locator;
	readonly queue: Locator;
	readonly attachments: Locator;
	readonly sessions: Locator;
	readonly notices: Locator;
	readonly dialog: Locator;
	readonly approval: Locator;
	readonly question: Locator;
	readonly offline: Locator;

	constructor(page: Page) {
		this.page = page;
		this.editor = page.getByRole("main").getByRole("textbox", { name: "Message" });
		this.conversation = page.getByRole("region", { name: "Conversation" });
		this.queue = page.getByRole("region", { name: "Queue" });
		this.attachments = page.getByRole("list", { name: "Attachments" }).getByRole("listitem");
		this.sessions = page.getByRole("navigation", { name: "Sessions" });
		this.notices = page.getByRole("log", { name: "Notices" });
		this.dialog = page.getByRole("dialog");
		this.approval = page.getByRole("group", { name: /^Allow this/ });
		this.question = page.getByRole("group", { name: "The agent asks" });
		this.offline = page.getByRole("status").filter({ hasText: "Offline, retrying" });
	}

	/** Signs a browser in, and opens a session, which it makes if need be. */
	static async join(page: Page, server: Server, id = "work"): Promise<Chat> {
		const chat = new Chat(page);
		await server.api("POST /v1/sessions", { body: { id } });
		await server.signIn(page);
		await expect(chat.sessions).toBeVisible();
		await chat.open(id);
		return chat;
	}

	async open(id: string): Promise<void> {
		await this.page.goto(`/#session=${id}`);
		await expect(this.page.getByRole("main").getByText(/scripted$/)).toBeVisible();
	}

	button(name: string | RegExp, within: Locator | Page = this.page): Locator {
		return within.getByRole("button", { name, exact: true });
	}

	/** Presses a way to send, and waits until the editor has let go of its text. */
	async press(way: Way): Promise<void> {
		await this.button(new RegExp(`^${way}`)).click();
		await expect(this.editor).toHaveValue("");
	}

	async send(text: string, way: Way = "Send"): Promise<void> {
		await this.editor.fill(text);
		await this.press(way);
	}

	/** Sends, and waits until the server has it in the queue. */
	async enqueue(text: string, way: Way): Promise<void> {
		await this.send(text, way);
		await expect(this.button("Edit", this.waiting(text))).toBeVisible();
	}

	/** Presses a button of an ask's card until it is taken. A card takes no press for a moment after it has moved, which may be at any time. */
	async answer(button: Locator, press = () => button.click()): Promise<void> {
		const pressed = await button.elementHandle();
		await expect(async () => {
			await press();
			expect(await pressed?.evaluate((element) => !element.isConnected || element.matches(":disabled"))).toBe(true);
		}).toPass({ timeout: patience });
	}

	/** Waits until Markdown has replaced all plain text, which moves whatever is below it. */
	async parsed(): Promise<void> {
		await expect(this.page.locator(".unparsed:not(:empty)")).toHaveCount(0);
	}

	waiting(text: string): Locator {
		return this.queue.getByRole("listitem").filter({ hasText: text });
	}

	/** What the page says outside its announcements to a screen reader. */
	text(text: string | RegExp): Locator {
		return this.page.getByRole("main").getByText(text, { exact: true });
	}

	async attach(...files: (typeof picture)[]): Promise<void> {
		const choosing = this.page.waitForEvent("filechooser");
		await this.button("Attach images or files").click();
		await (await choosing).setFiles(files);
	}

	/** A phone shows the list in place of the session. */
	async showSessions(): Promise<void> {
		if (!(await this.sessions.isVisible())) {
			await this.page.getByRole("link", { name: "All sessions" }).first().click();
		}
		await expect(this.sessions).toBeVisible();
	}
}

/** Its `chat` is signed in, and has the session "work" open. */
export const test = base.extend<{ chat: Chat }>({
	chat: async ({ page, server }, use) => use(await Chat.join(page, server)),
});
