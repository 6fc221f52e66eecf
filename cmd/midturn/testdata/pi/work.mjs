// Adds a compaction, a tool call and a steer to a session, each marked with $WHO.
import { client, inTool } from "./client.mjs";

const who = process.env.WHO;
await client.promptAndWait(`${who} early`);
await client.promptAndWait(`${who} late`);
await client.compact();
const release = await inTool(who);
await client.steer(`${who} steer`);
await release();
await client.followUp(`${who} waiting`);
await client.stop();
