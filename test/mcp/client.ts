import { Client } from "@modelcontextprotocol/client"
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio"
import { Loop } from "untilmet"
import { expect, onTestFinished } from "vitest"
import { CLI } from "../support/project.js"

/** The SDK's client, on a server in `cwd`. The test fails if anything but the protocol reaches it. */
export async function connect(cwd: string, env = {}) {
  const client = new Client({ name: "test", version: "0" })
  const noise: Error[] = []
  client.onerror = (error) => noise.push(error)
  const server = { command: process.execPath, args: [CLI, "mcp"], cwd, env: { ...process.env, ...env } }
  await client.connect(new StdioClientTransport(server))
  onTestFinished(async () => {
    await client.close()
    await stopRuns()
    expect(noise).toEqual([])
  })
  /** The result's text, after "ERROR " for a refusal. */
  async function call(name: string, input = {}): Promise<string> {
    const { content, isError } = await client.callTool({ name, arguments: input })
    const text = `${isError ? "ERROR " : ""}${content[0].text}`
    return text.startsWith("Not finished yet") ? call(name, input) : text
  }
  /** Watches until the run has ended, and returns all that was said. */
  async function watchToEnd(input = {}, said = ""): Promise<string> {
    const text = await call("watch", { ...input, cursor: cursorIn(said) })
    return text.includes("to wait for more") ? watchToEnd(input, `${said}\n${text}`) : `${said}\n${text}`
  }
  return { client, call, watchToEnd }
}

export const cursorIn = (text: string) => /cursor: (\d+)$/.exec(text)?.[1]

/** A run outlives its server, and so would outlive a test that failed. */
export async function stopRuns() {
  for (const row of await Loop.list()) if (row.running) await Loop.open(row).stop()
}
