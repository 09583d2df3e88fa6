export interface LintFinding {
  /** Stable and in kebab case, for programs. */
  rule: string
  /** With an error the loop cannot start or cannot be met. */
  level: "error" | "warning"
  /** The stage or step, in a composition. */
  where?: string
  problem: string
  suggestion?: string
}
