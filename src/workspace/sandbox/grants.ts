// From a loop's settings to what its agents, and the commands that run the worker's code, are given.
import type { LoopPlan, NotifyPlan } from "../../plan/plan.js"
import { stateHome } from "../../state/home.js"
import type { Confinement } from "./confinement.js"
import { writtenPath } from "./credentials.js"
import type { RegistryNeeds } from "./registries.js"

export type Grants = Pick<Confinement, "writable" | "mayUse" | "alsoWithheld" | "indexHosts" | "limits">

export interface GrantSources {
  workspace: string
  env: NodeJS.ProcessEnv
  registries: RegistryNeeds
  /** Those of the whole run, of which the loop may be a part. */
  notify: NotifyPlan[]
}

export function grantsOf(plan: LoopPlan, { workspace, env, registries, notify }: GrantSources): Grants {
  return {
    writable: plan.mayWrite.map((path) => writtenPath(path, workspace, env)),
    mayUse: plan.worker.permissions === "bypass" ? "all" : [...(plan.mayUse ?? []), ...registries.variables],
    alsoWithheld: notify.flatMap((target) => variablesOf(target, env)),
    indexHosts: registries.hosts,
    limits: plan.sandbox,
  }
}

export function confinesChecks({ worker, unconfinedChecks }: LoopPlan): boolean {
  return worker.permissions !== "bypass" && !unconfinedChecks
}

/** For a check, a hook or set-up. Unlike an agent it may read `hide` paths, which hold the tests that it runs. */
export function commandConfinement(grants: Grants, workTree: string, env: NodeJS.ProcessEnv): Confinement {
  return { ...grants, workTree, write: true, readOnly: [], hidden: [stateHome(env)], visible: [] }
}

/** The variables that hold the address which `target` posts to, or its login. */
function variablesOf(target: NotifyPlan, env: NodeJS.ProcessEnv): string[] {
  if (target.kind === "slack") return ["SLACK_WEBHOOK_URL"]
  if (target.kind === "webhook") return Object.keys(env).filter((name) => env[name] === target.url)
  const named = Array.from(target.command.matchAll(/\$\{?(\w+)/g), ([, name = ""]) => name)
  return named.filter((name) => /^https?:/.test(env[name] ?? "") || /TOKEN|KEY|SECRET|PASSWORD|TOPIC/.test(name))
}
