// The Temporal SDK is an optional peer dependency: only types are imported from it, and its code is loaded here.
import { readFileSync } from "node:fs"
import { createRequire } from "node:module"
import type * as ActivitySdk from "@temporalio/activity"
import type * as ClientSdk from "@temporalio/client"
import { LoopError, messageOf } from "../api/basics.js"

export interface SdkWorker {
  run(): Promise<void>
  shutdown(): void
}

/** The part of @temporalio/worker in use. That package is too large to install for its types. */
export interface WorkerSdk {
  Runtime: { install(options: object): unknown }
  NativeConnection: { connect(options: object): Promise<{ close(): Promise<void> }> }
  Worker: { create(options: object): Promise<SdkWorker> }
  DefaultLogger: new (
    level: string,
    write: (entry: { level: string; message: string; meta?: object }) => void,
  ) => object
}

/** A worker only takes a workflow bundle that was built with its own version. */
const SDK_VERSION = "1.28.0"

export function loadClientSdk(): typeof ClientSdk {
  return requireFrom("client")("@temporalio/client")
}

export function loadWorkerSdk(): WorkerSdk & Pick<typeof ActivitySdk, "Context"> {
  const load = requireFrom("worker")
  try {
    // The activity context lives in the worker's own copy of that package.
    return { ...load("@temporalio/worker"), Context: load("@temporalio/activity").Context }
  } catch (error) {
    throw new LoopError(
      "fleet-sdk",
      `The Temporal SDK could not be loaded: ${messageOf(error)}`,
      "Its native part runs on Linux with glibc, macOS and Windows, under Node 20.3 or later.",
    )
  }
}

function requireFrom(name: "client" | "worker"): NodeJS.Require {
  const install = `Install it where untilmet is (add -g if that is global): npm install --save-exact @temporalio/${name}@${SDK_VERSION}`
  let manifest: string
  try {
    manifest = createRequire(import.meta.url).resolve(`@temporalio/${name}/package.json`)
  } catch {
    throw new LoopError("fleet-sdk", `This command needs @temporalio/${name}, which is not installed.`, install)
  }
  const { version } = JSON.parse(readFileSync(manifest, "utf8"))
  if (version === SDK_VERSION) return createRequire(manifest)
  throw new LoopError("fleet-sdk", `This command needs @temporalio/${name} ${SDK_VERSION}, not ${version}.`, install)
}
