import { randomInt } from "node:crypto"
import { createSocket } from "node:dgram"
import { once } from "node:events"
import { connect, createServer } from "node:net"
import { LoopError } from "../errors.js"

export interface PortClaim {
  port: number
  release(): void
}

/** Below the ports that systems hand out to clients, and above all that browsers refuse. */
const FIRST_PORT = 20_000
const PORTS = 6000
const PROBE_MS = 1000

/** It moves on with each claim, since a port that was just in use cannot always be bound again at once. */
let next = randomInt(PORTS)

/**
 * A free port that no other loop is given, even before the service listens on it. The claim is a UDP socket in the range
 * above: unlike a lock file, that holds against other users and other state folders. It ends with this process.
 */
export async function claimPort(from?: number): Promise<PortClaim> {
  if (from) next = from - FIRST_PORT
  for (let tries = 0; tries < PORTS; tries++) {
    const port = FIRST_PORT + (next++ % PORTS)
    const claim = createSocket("udp4").unref()
    const isOurs = await once(
      claim.bind({ address: "127.0.0.1", port: port + PORTS, exclusive: true }),
      "listening",
    ).then(
      () => true,
      () => false,
    )
    if (isOurs && (await isFree(port))) return { port, release: () => void claim.close() }
    claim.close()
  }
  const range = `${FIRST_PORT} to ${FIRST_PORT + PORTS - 1}`
  throw new LoopError("no-port", `No port from ${range} is free for a service.`, "Check that loopback is up.")
}

/** Tried by listening, since a connection would disturb whoever has the port. */
async function isFree(port: number): Promise<boolean> {
  // Only Linux refuses a loopback address while another program has the port on all addresses.
  for (const host of ["127.0.0.1", "::1", ...(process.platform === "linux" ? [] : ["0.0.0.0", "::"])]) {
    const server = createServer((client) => client.destroy()).listen({ host, port, exclusive: true })
    const error = await once(server, "listening").catch((error) => error)
    await new Promise((closed) => server.close(closed))
    if (["EADDRINUSE", "EACCES"].includes(error.code)) return false
  }
  return true
}

/** A server that is told to listen on `localhost` may take either address. */
export async function portAnswers(port: number): Promise<boolean> {
  return (await answersAt("127.0.0.1", port)) || answersAt("::1", port)
}

function answersAt(host: string, port: number): Promise<boolean> {
  return new Promise((done) => {
    const socket = connect({ host, port, timeout: PROBE_MS })
    socket.on("error", () => {}).on("close", () => done(false))
    socket.on("timeout", () => socket.destroy())
    // Closed with its greeting unread, the connection would be reset, and a simple server dies of that.
    socket.on("connect", () => {
      socket.resume().end().unref()
      done(true)
    })
  })
}
