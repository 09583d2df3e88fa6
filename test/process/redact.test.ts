import { generateKeyPairSync } from "node:crypto"
import fc from "fast-check"
import { expect, test } from "vitest"
import { withFingerprints } from "../../src/process/fingerprints.js"
import { createRedactor } from "../../src/process/redact.js"
import { secretValues } from "../../src/process/secrets.js"
import { fuzzing } from "../support/fuzz.js"

const VALUE = 'v4lue/of"the+secret'
const redactor = createRedactor({
  MY_TOKEN: VALUE,
  PGPASSWORD: "hunter22",
  DATABASE_URL: "postgres://app:s3cr3tpw@db.test/app",
  SLACK_WEBHOOK_URL: "http://127.0.0.1:9/hook/T000",
  USE_TOKEN: "true",
  MAX_TOKEN: "32000000",
  DB_PASSWORD: "postgres",
  SSH_AUTH_SOCK: "/tmp/agent.sock",
  GOOGLE_APPLICATION_CREDENTIALS: "/home/me/Key.json",
  GIT_AUTHOR_NAME: "Somebody",
  AUTH_URL: "https://login.test/start",
  PWD: "/srv/Project",
})
// Put together here so that no scanner takes this file for a leak.
const body = "a1B2c3D4".repeat(5)
const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" })
const pem = privateKey.export({ type: "pkcs8", format: "pem" }) as string

const SECRETS = [
  [`it is ${VALUE}.`, "it is [redacted]."],
  [JSON.stringify({ a: VALUE }), '{"a":"[redacted]"}'],
  [`/x?y=${encodeURIComponent(VALUE)}`, "/x?y=[redacted]"],
  [btoa("hunter22"), "[redacted]="],
  ["denied for s3cr3tpw", "denied for [redacted]"],
  ["POST http://127.0.0.1:9/hook/T000", "POST [redacted]"],
  ...["sk-ant-api03-", "sk-proj-", "sk-", "ghp_", "github_pat_", "glpat-", "npm_", "sk_live_", "xoxb-1"].map(
    (prefix) => [`key ${prefix}${body}.`, "key [redacted]."],
  ),
  [`AKIA${"A1B2".repeat(4)}`, "[redacted]"],
  [`eyJ${body}.eyJ${body}.${body}`, "[redacted]"],
  [`"a\\nghp_${body}"`, '"a\\n[redacted]"'],
  [`\x1b[31mghp_${body}`, "\x1b[31m[redacted]"],
  ["Authorization: Basic dXNlcjpwYXNz", "Authorization: Basic [redacted]"],
  [`curl -H 'x: Bearer ${body}'`, "curl -H 'x: Bearer [redacted]'"],
  [`x-api-key: ${body}`, "x-api-key: [redacted]"],
  [`GET /a?token=${body}&b=1`, "GET /a?token=[redacted]&b=1"],
  ["redis://:p@ss@cache.test:6379/0", "redis://:[redacted]@cache.test:6379/0"],
  ["export OTHER_TOKEN=abcdef123 A=b", "export OTHER_TOKEN=[redacted] A=b"],
  ['DB_PASSWORD="two words"', 'DB_PASSWORD="[redacted]"'],
  [`aws_secret_access_key = ${body}`, "aws_secret_access_key = [redacted]"],
  [`{"client_secret": "${body}"}`, '{"client_secret": "[redacted]"}'],
  [`  password: ${body}`, "  password: [redacted]"],
]

const ORDINARY = [
  "token = next_token()",
  "const password = form.password; TOKEN=next_token()",
  "API_KEY=$API_KEY MAX_TOKENS=4096 USE_TOKEN=true TOKEN_FILE=secrets.txt",
  'SECRET_KEY=os.environ["SECRET_KEY"]',
  "if (TOKEN==expected) return",
  "true 32000000 postgres /tmp/agent.sock /home/me/Key.json Somebody https://login.test/start /srv/Project",
  "ok 3 - rejects a missing Bearer authentication header",
  "task-runner-with-a-rather-long-name risk-assessment1234567890abcdefgh",
  "http://localhost:3000/@vite/client git@host.test:a/b.git postgres://$USER:$PASSWORD@db",
  "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
  'token: "identifier", password: string, apiKey: process.env.OPENAI_API_KEY',
  "const token = base64UrlEncodedToken2",
  'const HEADER = "-----BEGIN PRIVATE KEY-----"\nreturn parse(x)\nconst aVeryLongIdentifierIndeed = 1',
]

test.each(SECRETS)("hides %j", (text, expected) => {
  expect(redactor.text(text)).toBe(expected)
  expect(redactor.text(expected)).toBe(expected)
})

test.each(ORDINARY)("leaves %j", (text) => {
  expect(redactor.text(text)).toBe(text)
})

test.each([
  ["as it is", pem],
  ["in JSON", JSON.stringify(pem)],
  ["in a diff", pem.replace(/^/gm, "+")],
  ["with CRLF", pem.replaceAll("\n", "\r\n")],
])("hides a private key %s", (_name, text) => {
  const result = redactor.text(`${text}\nafterTheKeyComesOrdinaryText`)
  for (const line of pem.split("\n").slice(1, -2)) expect(result).not.toContain(line.slice(1, 13))
  expect(result).toMatch(/END PRIVATE KEY.*afterTheKeyComesOrdinaryText/s)
})

test("data is copied with its strings redacted", () => {
  const data = { list: [1, null, { deep: VALUE }], ok: true }
  expect(redactor.json(data)).toEqual({ list: [1, null, { deep: "[redacted]" }], ok: true })
  expect(data.list[2]).toEqual({ deep: VALUE })
})

function streamed(text: string, size: number) {
  const stream = redactor.stream()
  let result = ""
  for (let at = 0; at < text.length; at += size) result += stream.add(text.slice(at, at + size))
  return result + stream.end()
}

test("a stream gives what the whole text gives, wherever it is split", () => {
  const lines = fc.array(fc.constantFrom(pem, ...ORDINARY, ...SECRETS.map(([text]) => text)))
  const property = fc.property(lines, fc.integer({ min: 1, max: 90 }), (parts, size) => {
    expect(streamed(parts.join("\n"), size)).toBe(redactor.text(parts.join("\n")))
  })
  fc.assert(property, { seed: 1, numRuns: 200 })
})

test("a value of many megabytes does not overflow a pattern's stack", () => {
  expect(redactor.text(`A_TOKEN=${"A_".repeat(8e6)}. end`).endsWith(" end")).toBe(true)
})

test("one endless line is let out in parts, and no secret is split", () => {
  const line = `ghp_${body} and ${VALUE} 😀 `.repeat(6000)
  expect(streamed(line, 5003) === "[redacted] and [redacted] 😀 ".repeat(6000)).toBe(true)
  expect(redactor.stream().add(line)).not.toBe("")
})

test.each([
  "a",
  "A_TOKEN=",
  "A_TOKEN=A(",
  "eyJ-",
  "://a:",
  "Bearer ",
  "sk-",
  "/a",
  'token:"',
  "-----BEGIN PRIVATE KEY-----",
  "\n",
])("a megabyte of %j is got through", (piece) => {
  const text = `-----BEGIN PRIVATE KEY-----\n${piece.repeat(1e6 / piece.length)}!\n.\nend of it`
  expect(redactor.text(text).endsWith("end of it")).toBe(true)
})

test("no random AWS secret key is left in clear, however it is written down", () => {
  const keys = fc.uint8Array({ minLength: 30, maxLength: 30 }).map((bytes) => Buffer.from(bytes).toString("base64"))
  const settings = fuzzing(11, 3000)
  fc.assert(
    fc.property(fc.noBias(keys), fc.constantFrom("", "/", "+"), (random, first) => {
      const key = first + random.slice(first.length)
      const places = [
        `aws_secret_access_key = ${key}`,
        `aws_secret_access_key    =\t${key}\r\n`,
        `export AWS_SECRET_ACCESS_KEY=${key}`,
        `{"SecretAccessKey": "${key}"}`,
        `secretAccessKey: '${key}',`,
        `aws configure set aws_secret_access_key ${key}`,
      ]
      for (const text of places) expect(redactor.text(text)).toBe(text.replace(key, "[redacted]"))
      expect(createRedactor({ AWS_SECRET_ACCESS_KEY: key }).text(`got ${key}`)).toBe("got [redacted]")
    }),
    settings,
  )
})

test("a value is redacted by its fingerprint as it is by itself", () => {
  fc.assert(
    fc.property(fc.string({ unit: "binary" }), fc.string(), (before, after) => {
      const text = `${before}${VALUE}${after}${encodeURIComponent(VALUE)}`
      const earlier = withFingerprints(undefined, secretValues({ MY_TOKEN: VALUE }))
      expect(createRedactor({}, [earlier]).text(text)).toBe(createRedactor({ MY_TOKEN: VALUE }).text(text))
    }),
    fuzzing(12, 200),
  )
})
