// Starting points for `loop init --template`. A line to adapt is marked EDIT.

export interface Template {
  summary: string
  /** Paths are relative to the project folder. */
  files(options: {
    testCommand?: string
    server?: { name: string; command: string; variable?: string }
  }): Record<string, string>
}

/** What `loop init` writes with no template. It runs as it is. */
export const STARTER: Template = {
  summary: "Make the tests pass",
  files: (options) => ({
    "main.loop": options.testCommand
      ? `loop "main":
  # EDIT: say what is to be true when the work is done.
  goal: every test passes, because the code is right
  ${testsPass(options)}
  limits: 10 rounds, $5
`
      : `loop "main":
  # EDIT: say what is to be true when the work is done.
  goal: the project has tests for what it does, and its README gives the one command that runs them
  # EDIT: with no check, a judge decides alone. A command is cheaper and surer:
  # done when "make test" passes
  limits: 10 rounds, $5
`,
  }),
}

export const TEMPLATES: Record<string, Template> = {
  "bug-fix": {
    summary: "Reproduce a bug in a test, then fix it",
    files: (options) => ({
      "bug-fix.loop": `loop "bug fix":
  # EDIT: say what goes wrong, and what should happen instead.
  goal: the bug described here no longer happens, and a new test would catch its return
  ${testsPass(options, " with a new test")}
  done when the skill "bug-fix-review" approves
    the bar: the new test reproduces this very bug;
      the fix removes the cause, not only the symptom; nothing unrelated changed
  when it fails: reflect on what the failure says about the cause, then plan again
  limits: 8 rounds, $5
`,
    }),
  },

  "flaky-test": {
    summary: "Find why a test fails now and then, and prove it steady",
    files: (options) => ({
      "flaky-test.loop": `loop "flaky test":
  # EDIT: name the test, and narrow the command to it so that 20 runs are quick.
  goal: the test that fails now and then passes every time, because the cause is gone
  ${testsPass(options, " 20 times")}
  done when the skill "flake-review" approves
    the bar: the change removes a real cause, such as a race, shared state or the clock;
      it adds no retries, sleeps or longer time-outs, and skips nothing
  when it fails: reflect on what differs between a passing run and a failing one, then plan again
  limits: 6 rounds, $5, 20m a check
`,
    }),
  },

  feature: {
    summary: "Agree on a specification, then build to it",
    files: (options) => ({
      "feature.loop": `limits: $15

pipeline "feature":
  stage "specify":
    # EDIT: say who the feature is for and what it lets them do.
    goal: SPEC.md sets out the feature described here, as numbered cases that can each be tested
    done when "test -s SPEC.md" passes  # needs a POSIX shell
    done when a human confirms "SPEC.md describes the feature that I want"
    limits: 3 rounds

  stage "build":
    goal: every case in SPEC.md works and has a test
    plan from "SPEC.md"
    protect: SPEC.md
    ${testsPass(options, " with a new test")}
    done when the skill "feature-review" approves
      the bar: each case in SPEC.md is built and tested, bad input included;
        the new code follows the habits of the code around it
    when blocked: ask a human
    limits: 12 rounds
`,
    }),
  },

  migration: {
    summary: "Bring a compiler's or linter's errors to zero, and break nothing",
    files: (options) => ({
      "migration.loop": `loop "migration":
  # EDIT: say what the code is moving to, and give the command that lists what is left.
  goal: the stricter check finds nothing, because the code is mended and not because a rule is silenced
  done when "${strictCheck(options.testCommand)}" passes
  ${testsPass(options, "", "has no new failures")}
  keep the best
  limits: 20 rounds, $15, 3 flat rounds
`,
    }),
  },

  "performance-budget": {
    summary: "Bring a measured number under a budget, keeping the best round",
    files: (options) => ({
      "performance-budget.loop": `loop "performance budget":
  # EDIT: the budget, in both lines, and the command that bench/measure.mjs times.
  goal: the measured command takes at most 200 ms, and does all that it did before
  done when "node bench/measure.mjs" reports at most 200 over 5 runs
  ${testsPass(options)}
  protect: bench/measure.mjs
  keep the best
  when it fails: reflect on where a profile says the time goes, then plan again
  limits: 12 rounds, $10, 3 flat rounds
`,
      "bench/measure.mjs": `// Prints how long a command takes. The loop reads the one number on the last line.
import { execSync } from "node:child_process"

// EDIT: the command to make faster.
const command = ${JSON.stringify(options.testCommand ?? FALLBACK_TEST_COMMAND)}

const start = performance.now()
execSync(command, { stdio: ["ignore", "ignore", "inherit"] })
console.log(\`\${Math.round(performance.now() - start)} ms\`)
`,
    }),
  },

  "ui-scorecard": {
    summary: "Improve a page until a browser audit passes and judges score it well",
    files: (options) => ({
      "ui-scorecard.loop": `loop "ui scorecard":
  goal: the main page is clear and comfortable to use, on a phone and on a desktop
  # EDIT: the address, and the command that starts the app.
  done when "loop audit http://localhost:3000 --serve 'npm start' --out screenshots" passes
  ${testsPass(options)}
  done when every row of "ui-scorecard.md" scores 8 or more
  show the judges: screenshots/*.png
  keep the best
  when it fails: reflect on the lowest row, then plan again
  limits: 10 rounds, $15, 3 flat rounds
`,
      "ui-scorecard.md": `| Criterion | How to measure it |
|---|---|
| Purpose | The first screen shows what the page is for and what to do next, without scrolling. |
| Hierarchy | The most important thing stands out most, and related things sit together. |
| Consistency | Like things share one size, colour, spacing and name. |
| Small screens | At 360 px nothing is cramped or cut off, and nothing needed is missing. |
| States | Empty, loading and failed states each say what happened and what to do. |
`,
    }),
  },

  "web-app": {
    summary: "Change a web app, and test it against its own server",
    files: ({
      server: { name, command, variable = "BASE_URL" } = { name: "web", command: "npm start" },
      ...options
    }) => ({
      "web-app.loop": `loop "web app":
  # EDIT: say what a visitor is to be able to do.
  goal: the page described here works in a browser, and a new test uses it as a visitor would
  # EDIT: a database of its own, empty for each verification:
  # serve "redis-server --port $PORT --save ''" as cache
  # environment: REDIS_URL=redis://127.0.0.1:$CACHE_PORT
  # Or one that is shared, and not the worker's to mend:
  # needs "pg_isready" to pass
  # EDIT: the command that starts the app. It must listen on $PORT, and stay in the foreground.
  serve "${command.replaceAll('"', '\\"')}" as ${name}
  # EDIT: the variable in which the tests look for the app.
  environment: ${variable}=http://127.0.0.1:$${name.toUpperCase()}_PORT
  ${testsPass(options, " with a new test")}
  limits: 10 rounds, $10
`,
    }),
  },

  "dependency-upkeep": {
    summary: "Take minor and patch updates on a branch, every week",
    files: (options) => ({
      "dependency-upkeep.loop": `# Start the schedule with: loop cron add --until forever
schedule: weekly
git:
  work on a branch "upkeep/dependencies"
  commit when the goal is met
  # To have it proposed for review, add: open a pull request

loop "dependency upkeep":
  goal: each direct dependency is at its newest minor or patch version,
    or UPKEEP.md says why it is held back
  ${testsPass(options)}
  done when the skill "upkeep-review" approves
    the bar: the package manager lists no minor or patch update that UPKEEP.md does not explain;
      the lock file matches the manifest; code changed only where an update called for it
  allow minor and patch updates automatically, but ask me before a major update or a new dependency
  limits: 6 rounds, $5
`,
    }),
  },

  "daily-report": {
    summary: "Write a short report each day on what changed in the repository",
    files: () => ({
      "daily-report.loop": `# Start the schedule with: loop cron add --until forever
schedule: daily

loop "daily report":
  # EDIT: say who reads the report and what they need from it.
  goal: reports/YYYY-MM-DD.md, named for today, says in under 300 words what changed
    in this repository since the last report, and what needs attention
  # The date in this check reopens the loop each day. It needs a POSIX shell.
  done when "test -s reports/$(date +%F).md" passes
  done when the skill "report-review" approves
    the bar: each claim can be traced to a commit or a file; a quiet day is reported as quiet;
      nothing outside reports/ changed
  limits: 3 rounds, $1
`,
    }),
  },
}

/** By the project's test command: a strict check in its language. */
const CHECKERS: [runner: RegExp, command: string][] = [
  [/pytest/, "mypy --strict ."],
  [/^cargo /, "cargo clippy --all-targets -- -D warnings"],
  [/^go /, "go vet ./..."],
]

/** Python's is started as its tests are, such as through `uv run`, or it would not see the project's packages. */
function strictCheck(testCommand = ""): string {
  const checker = CHECKERS.find(([runner]) => runner.test(testCommand))?.[1] ?? "tsc --noEmit --strict"
  return `${/^([^"]*)pytest/.exec(testCommand)?.[1] ?? ""}${checker}`
}

const FALLBACK_TEST_COMMAND = "npm test"

function testsPass({ testCommand }: { testCommand?: string }, repeats = "", verb = "passes"): string {
  const command = (testCommand ?? FALLBACK_TEST_COMMAND).replaceAll('"', '\\"')
  return `done when "${command}" ${verb}${repeats}${testCommand ? "" : "  # EDIT: the command that runs your tests"}`
}
