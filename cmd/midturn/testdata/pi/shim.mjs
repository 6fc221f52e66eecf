// RpcClient runs `node <cliPath>`. This stands in that place for any command.
import { spawn } from "node:child_process";

const child = spawn(process.env.DRIVEN, process.argv.slice(2), { stdio: "inherit" });
process.on("SIGTERM", () => child.kill("SIGTERM"));
child.on("exit", (code) => process.exit(code ?? 1));
