// Leaves an approval open in a session, after Pi's client has been shown its dialog.
import assert from "node:assert/strict";
import { client, next } from "./client.mjs";

const dialog = next("extension_ui_request");
await client.prompt("run touch ran");
assert.equal((await dialog).method, "confirm");
await client.stop();
