// What names suggest. They decide only where there is no other evidence, and otherwise break ties.
import { baseName, parentOf } from "../workspace/names.js"

const TEST_FOLDER = /^((\w+[-_])?tests?|specs?|e2e|cypress|__tests?__)$/i
const TEST_FILE =
  /^(tests?\.\w+|test[-_].+|.+[-_.](test|spec|cy|e2e|test-d|tst)s?\.\w+|.+(Tests?|Spec)\.(java|kt|cs|php|swift|scala)|.+\.(feature|bats))$/
const ANSWER_FOLDER =
  /(^|\/)((\w+[-_])?tests?|specs?|e2e|fixtures?|test[-_]?(data|cases|files|utils?|helpers?|support|lib|kit)|snapshots?|goldens?|expected|__(tests?|mocks|fixtures|\w*snapshots)__)\//i
const ANSWER_FILE = /^((.*[-_.])?(expected|golden|approved)([-_.].*)?|.+\.(snap|snapshot|ambr|ans|want))$/i
const PROSE = /\.(md|mdx|rst|adoc)$/i
const COMPARED_PROSE = /fixture|snapshot|golden|expected|approved|test[-_]?data/i
const TOOL_FOLDER = /(^|\/)\.?(scripts?|ci|bench|benches|benchmarks?|perf|tools|hack|checks?|qa|github|evals?)\//i
const SOURCE_FOLDER = /(^|\/)(src|lib|app|bin|cmd|pkg|internal)\//
const CHECKING_FILE =
  /^(run[-_]?|self[-_]?)?(check|sanity|verify|test|bench|benchmark|measure|lint|ci|smoke|gate|grade|accept|eval)s?([-_.]|$)/i
const LOCK_FILE =
  /^(.+[.-]lock(b|file|\.json|\.yaml)?|npm-shrinkwrap\.json|go(\.work)?\.sum|requirements.*\.txt|Gemfile)$/
/** Of task runners, and of the languages that no ecosystem knows. */
const SETTINGS_FILE =
  /^((GNUm|M|m)akefile|.+\.mk|\.?[jJ]ustfile|Taskfile\.ya?ml|Rakefile|\.rspec|\.rubocop(_todo)?\.yml|php(unit|stan)[\w.-]*\.(xml|neon)(\.dist)?|.+\.runsettings|\.pre-commit-config\.yaml)$/

export function isTestFolder(folder: string): boolean {
  return TEST_FOLDER.test(baseName(folder))
}

export function isNamedLikeTest(path: string): boolean {
  return TEST_FILE.test(baseName(path))
}

/** Like what a test loads or compares with. */
export function isNamedLikeAnswer(path: string): boolean {
  if (PROSE.test(path) && !COMPARED_PROSE.test(path)) return false
  return ANSWER_FOLDER.test(path) || ANSWER_FILE.test(baseName(path))
}

export function isNamedLikeSettings(path: string): boolean {
  return SETTINGS_FILE.test(baseName(path))
}

/** For where no roles are at hand. */
export function isNamedLikeBar(path: string): boolean {
  return isNamedLikeTest(path) || isNamedLikeAnswer(path) || isNamedLikeSettings(path)
}

export function isNamedLikeCheck(path: string): boolean {
  return CHECKING_FILE.test(baseName(path.replace(/\/(main|__main__|index)\.\w+$/, "")))
}

export function isNamedLikeEntryPoint(path: string): boolean {
  return (
    /^(index|__init__|__main__|main|lib|cli)\.\w+$/.test(baseName(path)) &&
    !/test|mock|fixture|support|helper/i.test(baseName(parentOf(path)))
  )
}

export function isInToolFolder(path: string): boolean {
  return TOOL_FOLDER.test(path) && !isInSourceFolder(path)
}

export function isInSourceFolder(path: string): boolean {
  return SOURCE_FOLDER.test(path)
}

export function isLockFile(path: string): boolean {
  return LOCK_FILE.test(baseName(path))
}

/** The program whose settings a file would be by convention: "x" for `.xrc.json`, `.xignore`, `x.config.js` or `.x.yml`. */
export function programConfiguredBy(path: string): string | undefined {
  const form =
    /^\.([\w-]+?)(?:rc|ignore)(?:\.\w+)?$|^([\w-]+)\.conf(?:ig)?\.\w+$|^\.?([\w-]+)\.(?:ya?ml|toml|jsonc?|ini)$/
  return form.exec(baseName(path))?.slice(1).find(Boolean)
}
