import type { Command } from "commander"
import { onDemand } from "../options.js"

const MCP_HELP = `
Add it to an agent program:
  claude mcp add loop -- loop mcp
  codex mcp add loop -- loop mcp`

export function declareMcp(program: Command): void {
  program
    .command("mcp")
    .description("Let your own coding conversation draft, start and watch loops")
    .addHelpText("after", MCP_HELP)
    .action(onDemand(() => import("../commands/mcp.js")))
  program.command("mcp-job", { hidden: true }).action(onDemand(() => import("../commands/mcp-job.js")))
}
