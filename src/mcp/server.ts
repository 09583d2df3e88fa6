// The MCP server, on standard input and output. It executes no config and runs nothing itself: see jobs.ts.
import { once } from "node:events"
import { McpServer, type ServerContext } from "@modelcontextprotocol/server"
import { serveStdio } from "@modelcontextprotocol/server/stdio"
import { LoopError, VERSION } from "../api/basics.js"
import { readSummary } from "../api/status.js"
import { hint, stop } from "../api/steer.js"
import { isInsideRun } from "../api/turn.js"
import { askJob, endJobs } from "./jobs.js"
import { listLoops, pickLoop } from "./project.js"
import { failureOf, resultOf, standing, type ToolResult } from "./results.js"
import { review } from "./review.js"
import { INSTRUCTIONS, TOOLS, type ToolInput, type ToolName } from "./tools.js"
import { watch } from "./watch.js"

type ToolHandler<Name extends ToolName> = (input: ToolInput<Name>, cancelled: AbortSignal) => Promise<ToolResult>

const HANDLERS: { [Name in ToolName]: ToolHandler<Name> } = {
  list: async () => resultOf(listLoops()),
  draft: (input, cancelled) => askJob({ tool: "draft", input }, cancelled),
  lint: (input, cancelled) => askJob({ tool: "lint", input }, cancelled),
  explain: (input, cancelled) => askJob({ tool: "explain", input }, cancelled),
  start: (input, cancelled) => askJob({ tool: "start", input }, cancelled),
  check: (input, cancelled) => askJob({ tool: "check", input }, cancelled),
  watch: async (input, cancelled) => resultOf(await watch(pickLoop(input.loop), input, cancelled)),
  review: async ({ loop, diff }) => resultOf(await review(pickLoop(loop), diff)),
  async say(input) {
    const loop = pickLoop(input.loop)
    hint(loop, input.note, process.env)
    const summary = readSummary(loop.dir, loop)
    const answers = summary.question?.answered === false ? " It does not answer the question." : ""
    const goesOn = summary.state === "stalled" ? ["Call `start` to go on."] : standing(summary, loop)
    return resultOf([`The worker gets this in its next round.${answers}`, ...goesOn])
  },
  async stop(input) {
    const { stopped } = await stop(pickLoop(input.loop))
    return resultOf([stopped ? "Stopped. Its work is kept, and `start` goes on from there." : "It was not running."])
  },
}

/** Resolves when the client has gone. */
export async function serve(): Promise<void> {
  // Asked once, and first: a process whose parent has ended no longer has its ancestors.
  const isInside = await isInsideRun(process.env)
  const gone = once(process.stdin, "end")
  const connection = serveStdio(() => createServer(isInside))
  await gone
  endJobs()
  await connection.close()
}

function createServer(isInside: boolean): McpServer {
  const server = new McpServer({ name: "untilmet", version: VERSION }, { instructions: INSTRUCTIONS })
  for (const [name, { description, input, readOnly }] of Object.entries(TOOLS)) {
    const handler = isInside
      ? refuse
      : (HANDLERS[name as ToolName] as (input: unknown, cancelled: AbortSignal) => Promise<ToolResult>)
    server.registerTool(
      name,
      { description, inputSchema: input, annotations: { readOnlyHint: readOnly } },
      async (args: unknown, { mcpReq }: ServerContext) => {
        const { text, isError } = await handler(args, mcpReq.signal).catch(failureOf)
        return { content: [{ type: "text" as const, text }], isError }
      },
    )
  }
  return server
}

/** Reading is refused too, since a loop's file and its history may hold what is hidden from its worker. */
async function refuse(): Promise<never> {
  throw new LoopError(
    "not-a-person",
    "These tools are for a person's own conversation, and this is a turn inside a loop's run.",
    "Go on with your task, and say what you need in your report.",
  )
}
