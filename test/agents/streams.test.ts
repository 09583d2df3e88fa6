// What is read from an agent program may be anything.
import { PassThrough } from "node:stream"
import { finished } from "node:stream/promises"
import fc from "fast-check"
import { expect, test } from "vitest"
import { AcpStream } from "../../src/agents/acp/stream.js"
import { ClaudeSpend } from "../../src/agents/claude/spend.js"
import { ClaudeStream } from "../../src/agents/claude/stream.js"
import { CodexStream } from "../../src/agents/codex/stream.js"
import { fields, text } from "../../src/agents/fields.js"
import { readLines } from "../../src/agents/lines.js"
import { loadPricer } from "../../src/agents/prices.js"
import { fuzzing } from "../support/fuzz.js"
import { project } from "../support/project.js"
import { pass } from "./real.js"

const price = await loadPricer({ env: {}, emit() {} })
const crash = { kind: "crash", message: "Gone." } as const
const usage = { input_tokens: 10, output_tokens: 5, cache_read_input_tokens: 3 }
const tokens = { totalTokens: 15, inputTokens: 10, cachedInputTokens: 3, outputTokens: 5 }
const content = [
  { type: "text", text: "Hi" },
  { type: "thinking", thinking: "Hm" },
  { type: "tool_use", id: "t", name: "Bash", input: {} },
]
const item = (item) => ["item/started", "item/completed"].map((method) => ({ method, params: { threadId: "t", item } }))
const error = { message: "try again at 6:42 PM", codexErrorInfo: { httpConnectionFailed: { httpStatusCode: 401 } } }

const READERS = {
  claude: {
    samples: [
      { type: "system", subtype: "init", session_id: "s", mcp_servers: [{ name: "db", status: "failed" }] },
      { type: "system", subtype: "api_retry", attempt: 1, error: "server_error", error_status: 500 },
      { type: "stream_event", event: { type: "message_start", message: { model: "claude-sonnet-4-5", usage } } },
      { type: "stream_event", event: { type: "message_delta", delta: { type: "text_delta", text: "H" }, usage } },
      { type: "assistant", parent_tool_use_id: "p", message: { id: "m", model: "x", content, usage } },
      { type: "assistant", message: { content } },
      { type: "user", message: { content: [{ type: "tool_result", tool_use_id: "t", content }] } },
      { type: "rate_limit_event", rate_limit_info: { status: "rejected", resetsAt: 1 } },
      {
        type: "result",
        subtype: "success",
        result: "Hi",
        errors: ["x"],
        modelUsage: { m: { costUSD: 1, inputTokens: 9 } },
      },
    ],
    run(messages, request) {
      const spend = new ClaudeSpend(price, request.emit)
      const stream = new ClaudeStream(request, spend)
      for (const message of messages) stream.read(message)
      spend.settle(stream.result, false)
      return stream.attempt(crash)
    },
  },
  codex: {
    samples: [
      { method: "turn/started", params: { threadId: "t", turn: { id: "u" } } },
      ...item({ type: "agentMessage", id: "i", text: '{"ok":null}' }),
      ...item({ type: "reasoning", id: "i", summary: ["Hm"] }),
      ...item({ type: "mcpToolCall", id: "i", server: "db", tool: "ask", arguments: {} }),
      { method: "item/agentMessage/delta", params: { threadId: "t", delta: "H" } },
      { method: "rawResponse/completed", params: { threadId: "t", usage: tokens } },
      {
        method: "thread/tokenUsage/updated",
        params: { threadId: "t", turnId: "u", tokenUsage: { total: tokens, last: tokens } },
      },
      { method: "account/rateLimits/updated", params: { rateLimits: { primary: { usedPercent: 100, resetsAt: 1 } } } },
      { method: "error", params: { threadId: "t", willRetry: true, error } },
      { method: "turn/completed", params: { threadId: "t", turn: { status: "completed" } } },
      {
        method: "turn/completed",
        params: { threadId: "t", turn: { error: { ...error, codexErrorInfo: "usageLimitExceeded" } } },
      },
    ],
    run(messages, request) {
      const stream = Object.assign(new CodexStream(request, price), { threadId: "t", model: "gpt-5.5" })
      for (const { method, params } of messages) stream.read(text(method), fields(params))
      return stream.attempt(crash)
    },
  },
  acp: {
    samples: [
      { sessionUpdate: "agent_message_chunk", messageId: "m", content: content[0] },
      { sessionUpdate: "agent_thought_chunk", content: content[0] },
      { sessionUpdate: "tool_call", toolCallId: "t", kind: "execute", title: "ls", status: "pending" },
      { sessionUpdate: "tool_call_update", toolCallId: "t", status: "completed", content: [{ content: content[0] }] },
      { sessionUpdate: "usage_update", cost: { amount: 0.5, currency: "USD" } },
    ],
    run(messages, request) {
      const stream = Object.assign(new AcpStream(request.emit, 0.25), { live: true })
      for (const message of messages) stream.read(message)
      stream.finish(messages.length % 2 === 0)
      return { lastSaid: stream.lastSaid }
    },
  },
}

const junk = fc.oneof(
  fc.constantFrom(undefined, null, -1, 0.5, 1e15, "", "constructor", "__proto__", [], [null], { toString: 1 }),
  fc.jsonValue({ maxDepth: 2 }),
)

/** `value` with some of its parts, at any depth, replaced by junk. */
function damaged(value): fc.Arbitrary<unknown> {
  const parts =
    value && typeof value === "object" ? Object.entries(value).map(([key, part]) => [key, damaged(part)]) : undefined
  const kept = Array.isArray(value)
    ? fc.tuple(...parts.map(([, part]) => part as fc.Arbitrary<unknown>))
    : parts
      ? fc.record(Object.fromEntries(parts))
      : fc.constant(value)
  return fc.oneof({ arbitrary: kept, weight: 8 }, { arbitrary: junk, weight: 1 })
}

test.each(Object.entries(READERS))("fuzz: damaged %s messages give only well-formed output", (_, { samples, run }) => {
  const seen = new Set()
  const emit = (output) => {
    seen.add(output.type)
    for (const key of ["text", "toolCallId", "toolName", "message"])
      if (key in output) expect(output[key]).toBeTypeOf("string")
    if (output.type !== "cost") return
    for (const count of [output.inputTokens, output.outputTokens, output.cachedInputTokens])
      expect(count).toBeGreaterThanOrEqual(0)
    expect(output.usd).not.toBeNaN()
  }
  const messages = fc.array(fc.oneof(...samples.map(damaged)).map(fields), { maxLength: 25, size: "max" })
  fc.assert(
    fc.property(messages, (all) => {
      const { lastSaid, answer = "" } = run(all, { emit, servers: ["db"], schema: {} })
      expect([typeof lastSaid, typeof answer]).toEqual(["string", "string"])
    }),
    fuzzing(7, 400),
  )
  expect([...seen]).toEqual(
    expect.arrayContaining(["text", "text-delta", "reasoning", "tool-call", "tool-result", "cost"]),
  )
})

test("fuzz: lines are the same however the bytes are split, and bounded", async () => {
  const lines = fc.array(fc.string({ unit: fc.constantFrom("a", "é", "語", " "), maxLength: 12 }))
  await fc.assert(
    fc.asyncProperty(
      lines,
      fc.constantFrom("\n", "\r\n"),
      fc.integer({ min: 1, max: 9 }),
      async (sent, ending, size) => {
        const stream = new PassThrough()
        const got = []
        readLines(stream, (lines) => got.push(...lines.split(/\r?\n/).slice(0, -1)), 8)
        const bytes = Buffer.from(sent.map((line) => line + ending).join(""))
        for (let at = 0; at < bytes.length; at += size) stream.write(bytes.subarray(at, at + size))
        await finished(stream.end())
        expect(got).toEqual(sent.map((line) => line.slice(0, 8)))
      },
    ),
    fuzzing(7, 100),
  )
})

test("fuzz: live text adds up to the redacted message, with no part of a secret, however it is split", async () => {
  const env = { ...process.env, UNTILMET_SANDBOX: "off", SHOP_TOKEN: "Qz7 Qz8 Qz9-Qz0", DB_PASSWORD: "Qz1Qz2" }
  const secrets = [env.SHOP_TOKEN, `(${env.DB_PASSWORD})`, `sk-ant-api03-${"Qz3".repeat(12)}`]
  const word = fc.constantFrom("the", "naïve", "unremarkable", "終わりました。", "\n", ...secrets)
  const root = project({}, { git: false }).dir
  await fc.assert(
    fc.asyncProperty(fc.array(word, { minLength: 1 }), fc.integer({ min: 1, max: 12 }), async (words, size) => {
      const text = words.join(" ")
      const agent = ({ emit }) => {
        for (let at = 0; at < text.length; at += size) emit({ type: "text-delta", text: text.slice(at, at + size) })
        emit({ type: "text", text })
        return "Done."
      }
      const { of } = await pass({ agent, root }, { env })
      const live = of("text-delta").reduce((all, delta) => all + delta.text, "")
      expect(live).toBe(of("text")[0].text)
      expect(live).not.toContain("Q")
    }),
    fuzzing(7, 150),
  )
})

test("Claude Code's failure is no usage limit on extra usage, and no lost login while one cannot be renewed", () => {
  const kindOf = (...messages) => READERS.claude.run(messages, { emit() {}, servers: [] }).trouble.kind
  const failed = (api_error_status, result) => ({
    type: "result",
    subtype: "success",
    is_error: true,
    api_error_status,
    result,
  })
  const limit = (isUsingOverage) => ({
    type: "rate_limit_event",
    rate_limit_info: { status: "rejected", resetsAt: 9e9, isUsingOverage },
  })
  expect([true, false].map((extra) => kindOf(limit(extra), failed(529, "Overloaded")))).toEqual([
    "overload",
    "usage-limit",
  ])

  // As the real program goes on with an expired login, when its token service cannot be reached.
  const retries = [1, 2].map((attempt) => ({
    subtype: "api_retry",
    error: "authentication_failed",
    error_status: 401,
    attempt,
  }))
  const ending = (said) =>
    kindOf(
      { subtype: "init", apiKeySource: "none" },
      ...retries,
      failed(401, `Failed to authenticate. API Error: 401 ${said}`),
    )
  expect(["OAuth token has expired.", "OAuth token has been revoked."].map(ending)).toEqual(["overload", "fatal"])
})
