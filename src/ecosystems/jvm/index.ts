// Java and its neighbours, under Maven, Gradle or plain javac.
import { shellQuote } from "../../process/run.js"
import { baseName, childOf, isWithin, parentOf } from "../../workspace/names.js"
import { optionValue, programOf } from "../command.js"
import type { Command, Ecosystem, Project, ShellLine, SourceFacts, Tool, TreeFiles } from "../ecosystem.js"
import { memoized, pathFrom } from "../paths.js"
import { gradleRestorer } from "./gradle.js"
import { BUILD_FILES, modulesOf } from "./modules.js"
import { pomRestorer } from "./pom.js"
import { type RootSides, sidesOfRoots } from "./roots.js"
import { readJvmSource } from "./source.js"

const EXTENSIONS = ["java", "kt", "groovy", "scala"]
const SOURCE = /\.(java|kt|groovy|scala)$/
const GRADLE_SCRIPT = /\.gradle(\.kts)?$/
const MAVEN_SETTINGS = /(^|\/)(pom\.xml|mvnw(\.cmd)?|\.mvn\/.+)$/
const GRADLE_SETTINGS = /\.gradle(\.kts)?$|(^|\/)(gradlew(\.bat)?|gradle\/wrapper\/.+)$/
const LINT_SETTINGS =
  /(^|\/)(config\/(checkstyle|pmd|spotbugs|detekt)\/.+|(checkstyle|pmd|spotbugs|findbugs|detekt)[\w-]*\.(xml|ya?ml))$/
/** Runners find these on the class path, among the product's files too. A class there takes the place of a library's. */
const RUNNER_SETTINGS = /(^|\/)(junit-platform\.properties|testng\.xml|META-INF\/services\/org\.(junit|testng)\..+)$/
const RUNNER_CLASS = /(^|\/)(org\/(junit|testng|hamcrest|assertj|mockito|opentest4j)|junit\/framework)\//
/** A class of a test's own package is found before one that the test imports with a `*`, or has from java.lang. */
const JUDGING_CLASS =
  /^(Assert|Assertions|Assume|Assumptions|(Core)?Matchers|MatcherAssert|Mockito|Test|Assertion(Failed)?Error)$/
const FRAMEWORK = /^(org\.(junit|testng|hamcrest|assertj)|junit|kotlin\.test|spock)\./
const TEST_NAME = /^Test(?=[A-Z])|(Tests?|TestCase|IT|Spec)$/
const RUNS_TESTS = /(^|:)(\w*[tT]est|verify|package|install|deploy|build|check)$/
const TAKES_VALUE = /^(-cp|-classpath|--class-path|-p|--module-path|--add-\w+|--source)$/

export const jvm: Ecosystem = {
  name: "the JVM",
  isSource: (path) => SOURCE.test(path),
  readSource: readJvmSource,
  open: (files, source) =>
    files.paths.some((path) => SOURCE.test(path) || BUILD_FILES.includes(baseName(path)))
      ? projectOf(files, source)
      : undefined,
  barPartOf(path, trees) {
    if (baseName(path) === "pom.xml") return pomRestorer(path, trees)
    return GRADLE_SCRIPT.test(path) ? gradleRestorer(path, trees) : undefined
  },
}

function projectOf(files: TreeFiles, source: (path: string) => SourceFacts): Project {
  const modules = modulesOf(files)
  const named = (name: string): string[] => EXTENSIONS.flatMap((extension) => files.named(`${name}.${extension}`))
  /** The files of a class, given with its package and perhaps a member. */
  const classFiles = memoized((name): string[] => {
    const [, place = "", type = ""] = /^((?:[a-z_]\w*\.)*)([A-Z]\w*)/.exec(name) ?? []
    const folder = `/${place.replaceAll(".", "/")}`
    return named(type).filter((path) => `/${parentOf(path)}/`.endsWith(folder))
  })
  /** With no build file to say so, a test is told by what it does, or by its name if it can be started. */
  const isLooseTest = memoized((path): boolean => {
    if (!SOURCE.test(path) || modules.sideOf(path) || /(^|\/)src\/main\//.test(path)) return false
    if (/(^|\/)tests?\//.test(path) && !/(^|\/)src\/(?!tests?\/)/.test(path)) return true
    if (!files.has(path)) return TEST_NAME.test(stemOf(path))
    const { imports, declares } = source(path)
    if (imports.some((name) => FRAMEWORK.test(name)) || declares.some((name) => /^assert[A-Z]/.test(name))) return true
    return (
      declares.includes("main") &&
      (TEST_NAME.test(stemOf(path)) || /AssertionError|^\s*assert\b|"FAIL/m.test(files.text(path) ?? ""))
    )
  })
  let sides: RootSides | undefined
  const roots = (): RootSides =>
    (sides ??= sidesOfRoots(files, {
      paths: files.paths.filter((path) => SOURCE.test(path) && !modules.sideOf(path)),
      isTest: isLooseTest,
      usedBy: (path) => source(path).imports.flatMap(classFiles),
    }))
  const isUnder = (side: keyof RootSides, path: string): boolean =>
    SOURCE.test(path) && !modules.sideOf(path) && roots()[side].some((root) => isWithin(root, path))
  const collects = (path: string): boolean =>
    modules.sideOf(path) === "tests" || isLooseTest(path) || isUnder("tests", path)
  /** The tests' classes and resources come first on the class path, so a new one takes the place of the product's. */
  const takesAPlace = (path: string): boolean =>
    !files.has(path) &&
    ((SOURCE.test(path) && (RUNNER_CLASS.test(path) || JUDGING_CLASS.test(stemOf(path)))) ||
      (collects(path) && hasTwin(path)))
  /** A resource bundle is looked for as a class first, and then as a file. */
  const rivalsOf = (path: string): readonly string[] =>
    SOURCE.test(path)
      ? [...named(stemOf(path)), ...files.named(`${stemOf(path)}.properties`)]
      : files.named(baseName(path))
  const hasTwin = (path: string): boolean =>
    rivalsOf(path).some((other) => packageFolder(other) === packageFolder(path) && !collects(other))
  return {
    expand: () => undefined,
    tool(command) {
      const runner = runnerOf(command)
      if (!runner) return undefined
      const { settings, ...rest } = runner
      const runsTests = runner.kind === "tests"
      const given = pathFrom(command.cwd, optionValue(command.words, "--settings", "--init-script") ?? "/")
      return {
        ...rest,
        collects: (path) => runsTests && collects(path) && !takesAPlace(path),
        isConfiguredBy: (path) =>
          path === given ||
          settings.some((each) => each.test(path)) ||
          (runsTests && (RUNNER_SETTINGS.test(path) || takesAPlace(path))),
        sharesProcess: true,
      }
    },
    program(command) {
      const { words, cwd } = command
      if (programOf(command) !== "java" || words.includes("-jar")) return undefined
      const main =
        words.find((word, n) => n > 0 && !word.startsWith("-") && !TAKES_VALUE.test(words[n - 1] ?? "")) ?? ""
      const file = pathFrom(cwd, main) ?? ""
      return files.has(file) ? file : classFiles(main)[0]
    },
    // A test's class of the same name is not on the product's class path.
    resolve: (from, imported) =>
      classFiles(imported).filter((path) => path !== from && (collects(from) || !collects(path))),
    ships(path) {
      if (modules.sideOf(path) === "product") return `${modules.buildFileOf(path)} builds it into the product`
      if (!modules.sideOf(path) && /(^|\/)src\/main\/resources\//.test(path))
        return "it is among the product's resources"
      return SOURCE.test(path) && !collects(path) && !/(^|\/)buildSrc\//.test(path)
        ? "it is compiled, and is no test"
        : undefined
    },
    // A jar's users can reach any class in it, and a helper of tests has a folder of its own to go in.
    isEntryPoint(path) {
      const isInMain = SOURCE.test(path) && !modules.sideOf(path) && /(^|\/)src\/main\//.test(path)
      if (modules.sideOf(path) === "product" || isInMain) return true
      return isHidden(files, path) ? false : isUnder("products", path) || undefined
    },
    namesakes: (test) =>
      SOURCE.test(test) && TEST_NAME.test(stemOf(test))
        ? named(stemOf(test).replace(TEST_NAME, "")).filter((path) => !collects(path))
        : [],
    build(cwd, commands) {
      const line = buildLine(files, cwd, " --offline")
      if (!line) return compileFor(files, cwd, commands)
      // Maven and Gradle compile what they test. Only a check that starts what they made needs them first.
      const startsOutput = commands.some(({ words }) => /\b(target|build)\//.test(words.join(" ")))
      return startsOutput || !commands.some((command) => runnerOf(command)) ? { line, cwd } : undefined
    },
    setUp: (cwd) => buildLine(files, cwd, ""),
  }
}

/** A Java class that nothing outside its package can use or start. */
function isHidden(files: TreeFiles, path: string): boolean {
  const text = path.endsWith(".java") ? (files.text(path) ?? "") : ""
  return (
    /^\s*package\s/m.test(text) &&
    !/\bpublic\s+([a-z-]+\s+)*(class|@?interface|enum|record)\b|\bvoid\s+main\b/.test(text)
  )
}

function runnerOf(command: Command): (Pick<Tool, "name" | "kind"> & { settings: RegExp[] }) | undefined {
  const program = programOf(command)
  const tasks = command.words.slice(1).filter((word) => !word.startsWith("-"))
  const runsTests = tasks.some((task) => RUNS_TESTS.test(task) && !/^(checkstyle|pmd|spot\w+):/.test(task))
  const kind = runsTests || tasks.length === 0 ? "tests" : "build"
  if (/^mvn[wd]?$/.test(program)) return { name: "Maven", kind, settings: [MAVEN_SETTINGS, LINT_SETTINGS] }
  if (/^gradlew?$/.test(program)) return { name: "Gradle", kind, settings: [GRADLE_SETTINGS, LINT_SETTINGS] }
  if (/^(javac|kotlinc)$/.test(program)) return { name: program, kind: "build", settings: [] }
  return program === "java" ? { name: "java", kind: "tests", settings: [] } : undefined
}

function buildLine(files: TreeFiles, cwd: string, flags: string): string | undefined {
  const has = (name: string): boolean => files.has(childOf(cwd, name))
  if (has("pom.xml")) return `${has("mvnw") ? "./mvnw" : "mvn"}${flags} -q -DskipTests package`
  const isGradle = files.under(cwd).some((path) => parentOf(path) === cwd && GRADLE_SCRIPT.test(path))
  return isGradle ? `${has("gradlew") ? "./gradlew" : "gradle"}${flags} -q assemble` : undefined
}

/** With no build file, the sources are compiled into the folder of the check's class path that git does not hold. */
function compileFor(files: TreeFiles, cwd: string, commands: readonly Command[]): ShellLine | undefined {
  const classPath = commands.map(({ words }) => optionValue(words, "-cp", "-classpath", "--class-path")).find(Boolean)
  const folder = classPath
    ?.split(":")
    .find((each) => !/\.jar$|[*$]/.test(each) && files.under(pathFrom(cwd, each) ?? "").length === 0)
  if (!classPath || !folder || commands.some((command) => programOf(command) === "javac")) return undefined
  return { line: `find . -name '*.java' -exec javac -cp ${shellQuote(classPath)} -d ${shellQuote(folder)} {} +`, cwd }
}

function stemOf(path: string): string {
  return baseName(path).replace(SOURCE, "")
}

function packageFolder(path: string): string {
  return `${parentOf(path)}/`.replace(/^(.*?\/)??(src\/\w+\/(java|kotlin|groovy|scala|resources)|src|tests?)\//, "")
}
