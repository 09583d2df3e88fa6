import { readFileSync } from "node:fs"
import { LoopError, messageOf } from "../api/basics.js"

export interface ServerOptions {
  address?: string
  namespace?: string
  tls?: boolean
  tlsCa?: string
  tlsCert?: string
  tlsKey?: string
  tlsServerName?: string
}

export interface TemporalServer {
  namespace: string
  /** As both of the SDK's kinds of connection take it. */
  connection: {
    address: string
    apiKey?: string
    tls:
      | false
      | { serverRootCACertificate?: Buffer; serverNameOverride?: string; clientCertPair?: { crt: Buffer; key: Buffer } }
  }
}

/** Flags win over the variables, which are those of Temporal's own tools. The API key has no flag, since `ps` shows flags. */
export function serverOf(options: ServerOptions, env: NodeJS.ProcessEnv): TemporalServer {
  const address = (options.address ?? env.TEMPORAL_ADDRESS ?? "").trim()
  if (!/^([\w.-]+|\[[\da-f:]+\]):\d{1,5}$/i.test(address)) {
    throw new LoopError(
      "fleet-address",
      address ? `"${address}" is not the address of a Temporal server.` : "No Temporal server is named.",
      "Give --address HOST:PORT, or set TEMPORAL_ADDRESS.",
    )
  }
  const ca = read(options.tlsCa ?? env.TEMPORAL_TLS_SERVER_CA_CERT_PATH)
  const crt = read(options.tlsCert ?? env.TEMPORAL_TLS_CLIENT_CERT_PATH)
  const key = read(options.tlsKey ?? env.TEMPORAL_TLS_CLIENT_KEY_PATH)
  if (!crt !== !key)
    throw new LoopError("fleet-tls", "A client certificate and its key go together.", "Give --tls-cert and --tls-key.")
  const serverNameOverride = options.tlsServerName ?? (env.TEMPORAL_TLS_SERVER_NAME || undefined)
  const apiKey = env.TEMPORAL_API_KEY?.trim() || undefined
  const secure = options.tls || /^(1|true)$/i.test(env.TEMPORAL_TLS ?? "") || apiKey || ca || crt || serverNameOverride
  const tls = { serverRootCACertificate: ca, serverNameOverride, ...(crt && key && { clientCertPair: { crt, key } }) }
  return {
    namespace: options.namespace ?? (env.TEMPORAL_NAMESPACE || "default"),
    connection: { address, apiKey, tls: secure ? tls : false },
  }
}

export function isCloud({ connection }: TemporalServer): boolean {
  return /\.(?:tmprl\.cloud|api\.temporal\.io):\d+$/i.test(connection.address)
}

export function unreachable({ connection }: TemporalServer, error: unknown): LoopError {
  return new LoopError(
    "fleet-unreachable",
    `Cannot reach Temporal at ${connection.address}: ${messageOf(error)}.`,
    `Check the address, and that the server ${connection.tls ? "takes TLS and these credentials" : "is up and needs no --tls"}.`,
  )
}

function read(path: string | undefined): Buffer | undefined {
  try {
    return path ? readFileSync(path) : undefined
  } catch (error) {
    throw new LoopError("fleet-tls", `Cannot read ${path}: ${messageOf(error)}.`, "Name a PEM file.")
  }
}
