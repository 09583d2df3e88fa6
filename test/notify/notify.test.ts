import { createServer } from "node:http"
import { expect, onTestFinished, test } from "vitest"
import { notify, verifyNotify } from "../../src/notify/notify.js"
import { createSpawn } from "../../src/process/spawn.js"
import { project } from "../support/project.js"

const message = {
  loop: "nightly",
  root: "/home/me/app",
  event: "exit",
  outcome: "stalled",
  reason: "<!channel> <@U123> <https://example.com|your bank> & $(touch sub) `touch tick`; touch semi",
  next: "Run `loop log`.",
  rounds: 3,
  usd: 1.234,
} as const

/** Answers with each of `answers` in turn, and with the last one from then on. */
async function server(...answers) {
  const requests = []
  const http = createServer(async (request, response) => {
    const body = JSON.parse(Buffer.concat(await request.toArray()).toString())
    const answer = answers[Math.min(requests.length, answers.length - 1)]
    requests.push({ body, headers: request.headers, at: Date.now() })
    if (answer === "drop") request.socket.destroy()
    else if (answer !== "hang") response.writeHead(...[answer].flat()).end(`no such hook: ${request.url}`)
  })
  await new Promise((listening) => http.listen(0, "127.0.0.1", listening))
  onTestFinished(() => void http.close().closeAllConnections())
  return { url: `http://127.0.0.1:${http.address().port}/hooks/s3cr3t-path`, requests }
}

const send = (targets, { env = {}, cwd = ".", ...changes } = {}) =>
  notify(targets, { ...message, ...changes }, { env: { ...process.env, ...env }, cwd, spawn: createSpawn() })

test("a webhook gets the message as JSON, and a login in its address as a header", async () => {
  const { url, requests } = await server(204)
  expect(await send([{ kind: "webhook", url: url.replace("//", "//me:p%40ss@") }])).toEqual([])
  expect(requests.map(({ body }) => body)).toEqual([message])
  expect(requests[0].headers).toMatchObject({
    "content-type": "application/json",
    authorization: `Basic ${btoa("me:p@ss")}`,
  })
})

test("in Slack, an agent's words are plain text with no markup left in them", async () => {
  const { url, requests } = await server(200)
  expect(await send([{ kind: "slack" }], { env: { SLACK_WEBHOOK_URL: url } })).toEqual([])
  const { body } = requests[0]
  expect(body.text).toBe("nightly: stalled after 3 rounds, $1.23")
  expect(JSON.stringify(body)).not.toMatch(/[<>]/)
  const texts = body.blocks.map((block) => block.text ?? block.elements[0])
  expect(texts.map(({ type }) => type)).toEqual(Array(4).fill("plain_text"))
  expect(texts[1].text).toContain("&lt;!channel&gt;")
  expect(texts[2].text).toBe("Next: Run `loop log`.")
})

test("Slack's limits hold: no text is empty or over 3,000 characters, and no entity is cut", async () => {
  const { url, requests } = await server(200)
  await send([{ kind: "slack" }], { env: { SLACK_WEBHOOK_URL: url }, reason: "<🙂".repeat(1e6), next: "" })
  const { blocks } = requests[0].body
  expect(blocks).toHaveLength(3)
  expect(blocks[1].text.text.length).toBeLessThanOrEqual(3000)
  expect(blocks[1].text.text).toMatch(/^(&lt;|🙂)+… \(cut/u)
})

test.for([
  [[503, "drop", 200], 3, undefined],
  [["hang", 200], 2, undefined],
  [[500], 3, "it answered HTTP 500 (tried 3 times)"],
  [["drop"], 3, "it could not be reached"],
  [[404], 1, "it answered HTTP 404"],
  [[[302, { location: "/elsewhere" }]], 1, "a redirect"],
  [[[429, { "retry-after": "3600" }]], 1, "it answered HTTP 429"],
])("answers %j take %i tries", async ([answers, tries, warning]) => {
  const { url, requests } = await server(...answers)
  const warnings = await send([{ kind: "webhook", url }])
  expect(requests).toHaveLength(tries)
  expect(warnings).toEqual(warning ? [expect.stringContaining(warning)] : [])
  expect(warnings.join()).not.toMatch(/s3cr3t|127\.0/)
})

test("a short Retry-After is waited out", async () => {
  const { url, requests } = await server([429, { "retry-after": "1" }], 200)
  expect(await send([{ kind: "webhook", url }])).toEqual([])
  expect(requests[1].at - requests[0].at).toBeGreaterThan(900)
})

test("a command gets an agent's words on standard input and nowhere else", async () => {
  const { dir, read, has } = project({}, { git: false })
  expect(await send([{ kind: "command", command: "cat > input; env > env" }], { cwd: dir })).toEqual([])
  expect(JSON.parse(read("input"))).toEqual(message)
  expect(read("env")).toMatch(/^LOOP_OUTCOME=stalled$/m)
  expect(read("env")).not.toContain("channel")
  expect(["sub", "tick", "semi"].filter(has)).toEqual([])
})

test("a target that fails keeps no other from being told, and its warning holds no secret", async () => {
  const { url, requests } = await server(200)
  const command = `echo "no route to ${url} with $PAGER_TOKEN" >&2; exit 3`
  const warnings = await send([{ kind: "command", command }, { kind: "slack" }, { kind: "webhook", url }], {
    env: { PAGER_TOKEN: "dummy-0123456789" },
  })
  expect(warnings).toEqual([
    expect.stringContaining("the command (notify target 1): it exited 3. no route to"),
    expect.stringContaining("SLACK_WEBHOOK_URL is not set"),
  ])
  expect(warnings.join()).not.toMatch(/s3cr3t|0123456789/)
  expect(requests).toHaveLength(1)
})

test("a missing or malformed address is refused up front, without repeating it", () => {
  expect(() => verifyNotify([{ kind: "slack" }], {})).toThrow("SLACK_WEBHOOK_URL is not set")
  for (const url of ["example.com/s3cr3t", "ftp://example.com/s3cr3t", ""]) {
    expect(() => verifyNotify([{ kind: "webhook", url }], {})).toThrow(/^(?!.*s3cr3t).*not an http or https address/)
  }
})

test("escape codes and direction marks reach no target, and cannot carry a secret past redaction", async () => {
  const { url, requests } = await server(204)
  const reason = "\x1b[31mred\x1b[0m \x1b]8;;http://a.test\x07link\u202e\u200f\u2067\x9b2J hunter\x1b[1m22x"
  const env = { SLACK_WEBHOOK_URL: url, MY_TOKEN: "hunter22x" }
  await send([{ kind: "webhook", url }], { env, reason })
  await send([{ kind: "slack" }], { env, reason })
  expect([requests[0].body.reason, requests[1].body.blocks[1].text.text]).toEqual(Array(2).fill("red link [redacted]"))
})
