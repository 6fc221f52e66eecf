import { Chat, expect, notes, test } from "./rig/chat.ts";

test("a link signs one browser in, until that is signed out", async ({ page, otherPage, server }) => {
	const [first, second] = [new Chat(page), new Chat(otherPage)];
	await page.goto("/");
	await expect(page.getByRole("heading", { name: "Sign in with a link" })).toBeVisible();

	const { url } = await server.api("POST /v1/logins");
	await page.goto(url);
	await expect(first.sessions.getByText("No sessions yet.")).toBeVisible();
	expect(page.url()).not.toContain("code");
	expect(await page.context().cookies()).toEqual([]);

	await otherPage.goto(url);
	await expect(otherPage.getByRole("heading", { name: "This link is used up, or too old" })).toBeVisible();

	await server.restart();
	await page.goto("/health");
	await page.goto(url);
	await expect(first.sessions, "its own used link leaves it signed in").toBeVisible();

	await server.signIn(otherPage);
	await second.button("Browsers").click();
	await second.button("Sign out", second.dialog.getByRole("listitem").filter({ hasNotText: "This one" })).click();
	await expect(page.getByRole("heading", { name: "Sign in with a link" })).toBeVisible();
	await second.button("Sign out", second.dialog.getByRole("listitem").filter({ hasText: "This one" })).click();
	await expect(otherPage.getByRole("heading", { name: "Sign in with a link" })).toBeVisible();
	await expect(second.dialog).toBeHidden();
});

test("a session is made, named and deleted, and what waited in it is kept", async ({ chat, model, page, server }) => {
	await chat.showSessions();
	await chat.button("New session", chat.sessions).click();
	await expect(page.locator("nav [aria-current]"), "the page has followed the address").toHaveAttribute("href", /session=(?!work)/);
	await chat.send("Port the lexer.");
	const request = await model.next();
	await expect(page.getByRole("heading", { name: "Port the lexer." })).toBeVisible();

	await chat.button("Rename the session").click();
	await chat.dialog.getByRole("textbox", { name: "Name" }).fill("Lexer");
	await chat.button("Rename").click();
	await expect(page.getByRole("heading", { name: "Lexer", exact: true })).toBeVisible();
	await expect(page).toHaveTitle("Lexer · midturn");

	await chat.enqueue("Then the parser.", "Follow up");
	await chat.editor.fill("Half a thought");
	await chat.button("Delete the session").click();
	await chat.button("Delete").click();
	await request.closed();
	await expect(page).not.toHaveURL(/session=/);
	await expect(chat.sessions.getByRole("link")).toHaveCount(1);
	expect((await server.api("GET /v1/sessions")).sessions).toMatchObject([{ id: "work" }]);

	await chat.sessions.getByRole("link").click();
	await expect(chat.editor).toHaveValue("Half a thought\n\nThen the parser.");
});

test("what waited in a deleted session is kept, however long its files take to store", async ({ chat, model, page, server }) => {
	await chat.send("Port the lexer.");
	await model.next();
	await chat.attach(notes);
	await chat.enqueue("Like this.", "Follow up");
	await expect.poll(() => page.evaluate(() => Object.keys(localStorage).join())).not.toContain("outbox");
	await page.evaluate(() => {
		const { set } = Object.getOwnPropertyDescriptor(IDBTransaction.prototype, "oncomplete") ?? {};
		const stored = new Promise((resolve) => addEventListener("stored", resolve));
		Object.defineProperty(IDBTransaction.prototype, "oncomplete", {
			set(done: () => void) {
				document.body.dataset.storing = "yes";
				set?.call(this, () => stored.then(done));
			},
		});
	});
	await chat.button("Delete the session").click();
	await chat.button("Delete").click();
	await expect(page.locator("body")).toHaveAttribute("data-storing", "yes");
	await expect.poll(() => page.evaluate(() => Object.keys(localStorage).join()), "any flush is over").not.toContain("outbox");
	await page.evaluate(() => dispatchEvent(new Event("stored")));
	await expect(page).not.toHaveURL(/session=/);

	await server.api("POST /v1/sessions", { body: { id: "next" } });
	await chat.open("next");
	await expect(chat.editor).toHaveValue("Like this.");
	await expect(chat.attachments).toHaveText(["notes.ts"]);
});

test.describe(() => {
	test.use({ serve: { flags: ["--ask", "bash"] } });

	test("a session that needs the user comes first, and says so in the title and a notification", async ({ context, model, page, server }) => {
		await context.grantPermissions(["notifications"]);
		// The list is read only once the notification is up, so that reading it cannot race with showing it.
		await context.addInitScript(() => {
			const show = ServiceWorkerRegistration.prototype.showNotification;
			ServiceWorkerRegistration.prototype.showNotification = async function (title, options) {
				await show.call(this, title, options);
				document.documentElement.dataset.notified = "yes";
			};
		});
		const chat = await Chat.join(page, server);
		const notifications = () =>
			page.evaluate(async () => {
				const shown = await (await navigator.serviceWorker.getRegistration())?.getNotifications();
				return (shown ?? []).map(({ title, body }) => `${title}: ${body}`);
			});
		await server.api("POST /v1/sessions", { body: { id: "deploy" } });
		await server.api("POST /v1/sessions/{id}/inputs", { id: "deploy", body: { message: "Deploy it." } });
		(await model.next()).call("bash", { command: "echo deployed" });
		await expect.poll(() => server.api("GET /v1/sessions/{id}", { id: "deploy" })).toMatchObject({ waiting: true });
		await chat.send("Tidy up.");
		await model.next();

		await expect(page).toHaveTitle("(1) Needs you · Tidy up. · midturn");
		await expect(page.locator("html")).toHaveAttribute("data-notified", "yes");
		await expect.poll(notifications).toEqual(["The agent needs you: Deploy it."]);
		await chat.showSessions();
		await expect(chat.sessions.getByRole("link")).toHaveText([/^Deploy it\.Needs you/, /^Tidy up\.Working/]);

		await chat.sessions.getByRole("link").first().click();
		await chat.answer(chat.button("Allow"));
		await expect(page).toHaveTitle("Deploy it. · midturn");
		await expect.poll(notifications, "it is withdrawn with its ask").toEqual([]);
	});

	test("a notification that is slow to show is still withdrawn with its ask", async ({ context, model, page, server }) => {
		await context.grantPermissions(["notifications"]);
		await context.addInitScript(() => {
			let shown: Pick<Notification, "close">[] = [];
			const report = (state: string) => document.documentElement.setAttribute("data-notification", state);
			ServiceWorkerRegistration.prototype.getNotifications = async (filter) => (filter?.tag === "deploy" ? (shown as Notification[]) : []);
			ServiceWorkerRegistration.prototype.showNotification = async () => {
				report("showing");
				await new Promise((resolve) => addEventListener("show", resolve));
				shown = [{ close: () => report("withdrawn") }];
			};
		});
		await Chat.join(page, server);
		await server.api("POST /v1/sessions", { body: { id: "deploy" } });
		await server.api("POST /v1/sessions/{id}/inputs", { id: "deploy", body: { message: "Deploy it." } });
		(await model.next()).call("bash", { command: "echo deployed" });
		await expect(page.locator("html")).toHaveAttribute("data-notification", "showing");

		await server.api("POST /v1/sessions/{id}/stop", { id: "deploy" });
		await expect(page).not.toHaveTitle(/Needs you/);
		await page.evaluate(() => dispatchEvent(new Event("show")));
		await expect(page.locator("html")).toHaveAttribute("data-notification", "withdrawn");
	});
});
