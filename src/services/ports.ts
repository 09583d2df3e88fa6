import { randomInt } from "node:crypto"
import { createSocket } from "node:dgram"
import { once } from "node:events"
import { connect } from "node:net"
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
export async function claimPort(): Promise<PortClaim> {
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
    if (isOurs && !(await portAnswers(port))) return { port, release: () => void claim.close() }
    claim.close()
  }
  const range = `${FIRST_PORT} to ${FIRST_PORT + PORTS - 1}`
  throw new LoopError("no-port", `No port from ${range} is free for a service.`, "Check that loopback is up.")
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
