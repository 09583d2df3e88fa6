// The user's credentials: where they are kept, and which of them a program is given.
import { existsSync } from "node:fs"
import { homedir, tmpdir } from "node:os"
import { delimiter, isAbsolute, join, resolve } from "node:path"
import { liesIn } from "../names.js"
import { realPath } from "../repository.js"
import { entriesOf } from "../scan.js"
import type { Confinement } from "./confinement.js"
import { othersAccounts } from "./model-accounts.js"
import { cargoLogins, userRegistryVariables } from "./registries.js"

/** What one program goes without. Paths are real, and exist. */
export interface Withheld {
  variables: string[]
  paths: string[]
  /** Paths that `may use` names, which show even inside one of `paths`. */
  given: string[]
}

/** Under the home folder. */
const STORES = [
  ...[".ssh", ".gnupg", ".password-store", ".1password", ".vault-token", ".netrc", ".authinfo"],
  ...[".git-credentials", ".git-credential-cache", ".cache/git/credential", ".local/share/keyrings"],
  ...[".local/share/kwalletd", ".aws", ".azure", ".oci", ".aliyun", ".boto", ".s3cfg", ".fly", ".modal.toml"],
  ...[".wrangler/config", ".railway", ".pulumi/credentials.json", ".terraform.d/credentials.tfrc.json"],
  ...[".local/share/com.vercel.cli", ".kube", ".docker", ".pypirc", ".gem/credentials", ".local/share/gem/credentials"],
  ...[".mozilla", ".thunderbird", "snap/firefox/common/.mozilla", "snap/chromium/common/chromium"],
  ...["org.mozilla.firefox", "com.google.Chrome", "org.chromium.Chromium"].map((app) => `.var/app/${app}`),
  ...["Cookies", "Safari", "Group Containers/2BUA8C4S2C.com.1password"].map((name) => `Library/${name}`),
  ...["Google/Chrome", "Chromium", "Firefox", "BraveSoftware", "Microsoft Edge", "Arc", "com.vercel.cli"].map(
    (name) => `Library/Application Support/${name}`,
  ),
]
/** Under `~/.config`. */
const CONFIG_STORES = [
  ...["gh", "hub", "glab-cli", "tea", "github-copilot", "git/credentials", "gcloud", "doctl", "hcloud", "scw", "op"],
  ...["netlify", ".wrangler/config", "rclone", "sops/age", "containers/auth.json", "helm/registry", "mozilla"],
  ...["google-chrome", "google-chrome-beta", "chromium", "BraveSoftware", "microsoft-edge", "vivaldi", "opera"],
]
/** Under the session's runtime folder: the sockets of agents that sign or unlock, and a login. */
const RUNTIME_STORES = ["gnupg", "keyring", "gcr", "openssh_agent", "ssh-agent.socket", "containers/auth.json"]

/** Variables that say where a store is. They go with it, since a tool fails on a place that it cannot read. */
const POINTERS = [
  ...["SSH_AUTH_SOCK", "GNUPGHOME", "NETRC", "GH_CONFIG_DIR", "GLAB_CONFIG_DIR", "KUBECONFIG", "DOCKER_CONFIG"],
  ...["DOCKER_CERT_PATH", "REGISTRY_AUTH_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "AZURE_CONFIG_DIR"],
  ...["AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", "AZURE_FEDERATED_TOKEN_FILE"],
  ...["GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_CONFIG", "CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE"],
]

/** By name and not by vendor: GITHUB_CLIENT_SECRET and GOOGLE_MAPS_API_KEY are a project's own. */
const VARIABLES = anyOf([
  // Forges, and the helpers by which an editor logs git in to them.
  /(GH|GITHUB|GL|GITLAB|GITEA|FORGEJO|CODEBERG|BITBUCKET)_((ENTERPRISE|PRIVATE|PERSONAL|ACCESS|API)_)*(TOKEN|PAT)/,
  /BITBUCKET_APP_PASSWORD|HOMEBREW_GITHUB_API_TOKEN|AZURE_DEVOPS_EXT_PAT|SYSTEM_ACCESSTOKEN/,
  /CI_(JOB_TOKEN|JOB_JWT\w*|REPOSITORY_URL|\w+_PASSWORD)|ACTIONS_(RUNTIME_TOKEN|ID_TOKEN_REQUEST_\w+)/,
  /(GIT|SSH)_ASKPASS|VSCODE_GIT_(ASKPASS_\w+|IPC_\w+)|SSH_PRIVATE_KEY|GPG_(PRIVATE_KEY|PASSPHRASE)/,
  // Clouds.
  /AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN|SECURITY_TOKEN|(DEFAULT_)?PROFILE|CONTAINER_\w+)/,
  /(AZURE|ARM)_(CLIENT_SECRET|CLIENT_CERTIFICATE\w*|PASSWORD|ACCESS_KEY|SAS_TOKEN|OIDC_TOKEN|CREDENTIALS)/,
  /AZURE_STORAGE_(KEY|SAS_TOKEN)|GOOGLE_(CREDENTIALS|CLOUD_KEYFILE_JSON|OAUTH_ACCESS_TOKEN)|CLOUDSDK_AUTH_\w+/,
  /(CLOUDFLARE|CF|DIGITALOCEAN|HCLOUD|LINODE|VULTR|FLY|HEROKU|VERCEL|NETLIFY|RAILWAY|RENDER)_((API|ACCESS|AUTH)_)?(TOKEN|KEY)/,
  /(PULUMI_ACCESS|VAULT|DOPPLER|TFE|FIREBASE|SUPABASE_ACCESS|OP_SERVICE_ACCOUNT|OP_CONNECT)_TOKEN|TF_TOKEN_\w+/,
  /SCW_SECRET_KEY|MODAL_TOKEN_(ID|SECRET)|TEMPORAL_API_KEY|OP_SESSION_\w+|BW_SESSION|SOPS_AGE_KEY/,
  // Package registries. One that a package manager's settings name is given back, for installs.
  /NPM_(AUTH_)?TOKEN|NODE_AUTH_TOKEN|CARGO_REGISTRY_TOKEN|PYPI_(API_)?TOKEN|POETRY_PYPI_TOKEN_\w+|MATURIN_PYPI_TOKEN/,
  /(TWINE|FLIT|UV_PUBLISH|MAVEN|OSSRH|SONATYPE|DOCKER|DOCKERHUB|GHCR|QUAY)_(PASSWORD|TOKEN)|HATCH_INDEX_AUTH/,
  /(GEM_HOST|RUBYGEMS|NUGET|HEX)_API_KEY|DOCKER_AUTH_CONFIG|COCOAPODS_TRUNK_TOKEN|(VSCE|OVSX)_PAT/,
  // Whoever has one of these addresses can post as the user.
  /(SLACK|DISCORD|TEAMS)_WEBHOOK(_URL)?/,
])

/** Whether an entry of `may use` is a variable, or with a last `*` several. Any other is a path. */
export function namesVariable(entry: string): boolean {
  return /^\$?[A-Za-z_]\w*\*?$/.test(entry)
}

/** A path as a loop writes it: from the home folder, or else from the work tree. */
export function writtenPath(path: string, workTree: string, env: NodeJS.ProcessEnv): string {
  return resolve(
    workTree,
    path.replace(/^~(?=$|[\\/])/, () => env.HOME ?? homedir()),
  )
}

/** What a program under `confinement` goes without, of all that is on this machine and in `env`. */
export function withheldFrom(confinement: Confinement, env: NodeJS.ProcessEnv): Withheld {
  const { mayUse = [], alsoWithheld = [] } = confinement
  if (mayUse === "all") return { variables: [], paths: [], given: [] }
  const home = env.HOME ?? homedir()
  const workTree = realPath(confinement.workTree)
  const names = [
    ...mayUse.filter(namesVariable).map((name) => name.replace("$", "")),
    ...userRegistryVariables(home, env),
  ]
  const isNamed = (name: string): boolean =>
    names.some((each) => (each.endsWith("*") ? name.startsWith(each.slice(0, -1)) : name === each))
  const placesOf = (name: string): string[] => (env[name] ?? "").split(delimiter).filter(isAbsolute).map(realPath)
  const given = [
    ...mayUse.filter((entry) => !namesVariable(entry)).map((path) => realPath(writtenPath(path, workTree, env))),
    ...POINTERS.filter(isNamed).flatMap(placesOf),
  ]
  const around = [workTree, realPath(home), realPath(env.TMPDIR ?? tmpdir())]
  // What lies in the work tree is the project's own, and a mask over a whole home folder would hide the tools too.
  const isMasked = (path: string): boolean =>
    ![...given, workTree].some((open) => liesIn(path, open)) && !around.some((folder) => liesIn(folder, path))
  const accounts = othersAccounts(confinement, home, env)
  const stores = [...storesOf(home, env), ...accounts.paths].filter(existsSync)
  const paths = [...new Set([...stores.map(realPath), ...POINTERS.flatMap(placesOf).filter(existsSync)])].filter(
    isMasked,
  )
  const isCredential = (name: string): boolean => {
    if (POINTERS.includes(name)) return placesOf(name).some((place) => paths.includes(place))
    // A profile is only a name, but one that cannot be found stops every AWS client, even against a stand-in.
    if (/^AWS_\w*PROFILE$/.test(name)) return paths.includes(realPath(join(home, ".aws")))
    return VARIABLES.test(name) || accounts.isKey(name)
  }
  const variables = Object.keys(env).filter(
    (name) => env[name] && (alsoWithheld.includes(name) || isCredential(name)) && !isNamed(name),
  )
  return { variables, paths, given }
}

function storesOf(home: string, env: NodeJS.ProcessEnv): string[] {
  const under = (folders: (string | undefined)[], names: string[]): string[] =>
    [...new Set(folders)].flatMap((folder) =>
      folder && existsSync(folder) ? names.map((name) => join(folder, name)) : [],
    )
  return [
    ...under([home], STORES),
    ...under([join(home, ".config"), env.XDG_CONFIG_HOME], CONFIG_STORES),
    ...under([`/run/user/${process.getuid?.()}`, env.XDG_RUNTIME_DIR], RUNTIME_STORES),
    ...(env.VSCODE_GIT_IPC_HANDLE ? [env.VSCODE_GIT_IPC_HANDLE] : []),
    // A tick has no SSH_AUTH_SOCK, though the user's agent is still running.
    ...entriesOf("/tmp").flatMap(([name]) => (/^ssh-[A-Za-z\d]{6,12}$/.test(name) ? `/tmp/${name}` : [])),
    ...cargoLogins(home, env),
  ]
}

function anyOf(patterns: RegExp[]): RegExp {
  return new RegExp(`^(?:${patterns.map(({ source }) => source).join("|")})$`)
}
