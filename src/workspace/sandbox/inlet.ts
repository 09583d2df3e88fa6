// A service in a network of its own is offered on the same port of this machine, where checks and agents look for it.
import { createServer, type Socket } from "node:net"
import { pipeline } from "node:stream"

/** In a program's environment: the ports of its loop's services, which it may reach whatever the network's limits. */
export const SERVICE_PORTS = "UNTILMET_SERVICE_PORTS"

export function servicePorts(list: string | undefined): number[] {
  return list?.match(/\d+/g)?.map(Number) ?? []
}

export interface Inlet {
  /** The machine's port takes every connection, so only this tells whether the service does. */
  answers(): Promise<boolean>
  close(): void
}

/** The bridge inside may not have started yet, or may have been stopped. */
const PROBE_MS = 1000

/**
 * The bridge keeps a spare connection to `socket`. For each client this sends a byte down one, and gets a byte back once
 * the bridge has reached the service. The bridge connects to us and never we to it, since the service could put a link
 * to any other socket in the place of its own.
 */
export function openInlet(port: number, socket: string): Inlet {
  const open = new Set<Socket>()
  const track = (each: Socket): Socket => {
    open.add(each)
    return each.on("error", () => {}).on("close", () => open.delete(each))
  }
  const spares: Socket[] = []
  const waiting: ((spare: Socket) => void)[] = []
  const dial = async (): Promise<Socket | undefined> => {
    const spare = spares.shift() ?? (await new Promise<Socket>((take) => waiting.push(take)))
    return new Promise((done) => {
      spare.on("close", () => done(undefined))
      spare.once("readable", () => done(spare.read(1) ? spare : void spare.destroy()))
      spare.write(".")
    })
  }
  const inner = createServer({ allowHalfOpen: true }, (spare) => {
    const take = waiting.shift() ?? ((each) => spares.push(each))
    take(track(spare))
  })
  const outer = createServer({ allowHalfOpen: true, noDelay: true }, async (client) => {
    track(client)
    const service = await dial()
    if (!service) return void client.destroy()
    pipeline(client, service, () => {})
    pipeline(service, client, () => {})
  })
  inner.on("error", () => {}).listen({ path: socket, exclusive: true })
  outer.on("error", () => {}).listen({ host: "127.0.0.1", port, exclusive: true })
  return {
    answers: () =>
      new Promise((done) => {
        setTimeout(() => done(false), PROBE_MS).unref()
        void dial().then((service) => done(service?.resume().end() !== undefined && outer.listening))
      }),
    close() {
      for (const server of [inner, outer]) server.close()
      for (const each of open) each.destroy()
    },
  }
}
