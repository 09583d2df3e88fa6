import { serve } from "../../mcp/server.js"

export async function run(): Promise<number> {
  if (process.stdin.isTTY)
    console.error("This is a server for an agent program to start. See docs/mcp.md. Ctrl-D ends it.")
  await serve()
  return 0
}
