import type { Command } from "commander"
import { onDemand } from "../options.js"

export function declareWeb(program: Command): void {
  program
    .command("ui")
    .description("Watch and answer every loop on this machine, in a browser")
    .option("--port <n>", "on 127.0.0.1 (default: any free one)")
    .option("--no-open", "only print the address")
    .action(onDemand(() => import("../commands/ui.js")))
}
