import { execFileSync } from "node:child_process"
import { once } from "node:events"
import { readFileSync } from "node:fs"
import { connect, createSecureServer } from "node:http2"
import type { AddressInfo } from "node:net"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { startCli, until } from "../support/project.js"
import { skipWithout } from "../support/toolchains.js"
import { address, SDK, scratch } from "./fleet.js"

skipWithout("openssl")

/** The development server has no TLS, so a proxy in front of it asks for a client certificate and notes the API keys. */
async function secureFront(cert: Buffer, key: Buffer) {
  const upstream = connect(`http://${address}`)
  const keys = new Set<string | undefined>()
  const front = createSecureServer({ cert, key, ca: cert, requestCert: true })
  front.on("stream", (stream, headers) => {
    keys.add(headers.authorization)
    const call = upstream.request({ ...headers, ":scheme": "http" })
    let trailers = {}
    call.on("trailers", (sent) => (trailers = sent))
    call.on("response", (sent) => {
      if (stream.destroyed) return
      if ("grpc-status" in sent) return stream.respond(sent, { endStream: true })
      stream.respond(sent, { waitForTrailers: true })
      call.pipe(stream).on("wantTrailers", () => stream.sendTrailers(trailers))
    })
    for (const side of [stream, call]) side.on("error", () => {})
    stream.on("close", () => call.close()).pipe(call)
  })
  await once(front.listen(0, "127.0.0.1"), "listening")
  onTestFinished(() => {
    front.close()
    upstream.destroy()
  })
  return { keys, at: `127.0.0.1:${(front.address() as AddressInfo).port}` }
}

test("the client and the worker connect with a client certificate and an API key", async () => {
  const cwd = scratch()
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -keyout key.pem -out cert.pem"
  const names = "-subj /CN=temporal.test -addext subjectAltName=DNS:temporal.test -addext basicConstraints=CA:FALSE"
  execFileSync("openssl", `${request} ${names}`.split(" "), { cwd, stdio: "pipe" })
  const { keys, at } = await secureFront(readFileSync(join(cwd, "cert.pem")), readFileSync(join(cwd, "key.pem")))
  const flags = `--address ${at} --tls-ca cert.pem --tls-cert cert.pem --tls-key key.pem --tls-server-name temporal.test`
  const start = (command: string, key: string) =>
    startCli(["fleet", ...`${command} ${flags}`.split(" ")], { cwd, env: { ...SDK, TEMPORAL_API_KEY: key } })

  expect(await start("status", "key-of-the-client").ended).toMatchObject({ code: 0, stderr: "" })
  const worker = start("worker --queue secure", "key-of-the-worker")
  await until(() => worker.seen.output)
  worker.child.kill()
  expect(await worker.ended).toMatchObject({ code: 0, stdout: expect.stringContaining("serving") })
  expect([...keys]).toEqual(["Bearer key-of-the-client", "Bearer key-of-the-worker"])
})
