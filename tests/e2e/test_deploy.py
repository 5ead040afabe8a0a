"""The files in deploy/. There is no cluster here: containers are namespaces, arranged as each manifest says."""

import json
import re
import shlex
import signal

import yaml

from support import machine
from support.apps import Apps
from support.fleet import NO_PROXY, Hub, Node, behind_wrapper, fetch, free_port, is_listening, status
from support.monitor import private_settings
from support.process import wait_until
from support.recording import own_events, sampled_methods

DEPLOY = machine.ROOT / "deploy"
FIELDS = {"metadata.name": "orders-7d9f", "metadata.namespace": "prod", "spec.nodeName": "node-1"}
# What containerd and Docker give a container that asks for nothing.
USUAL_CAPABILITIES = "chown dac_override fowner fsetid kill setgid setuid setpcap net_bind_service net_raw sys_chroot"


def documents(name):
    return list(yaml.safe_load_all((DEPLOY / "kubernetes" / name).read_text()))


def schema_faults(sandbox, objects):
    """The schemas pass a member that they do not know. Such a one is found by their never reading it."""
    script = """
        const load = require("module").createRequire(process.argv[1] + "/package.json");
        const unread = new Set(), faults = [];
        function watched(value, path) {
            if (typeof value !== "object") return value;
            for (const key in value) {
                unread.add(`${path}.${key}`);
                value[key] = watched(value[key], `${path}.${key}`);
            }
            return new Proxy(value, {get: (_, key) => (unread.delete(`${path}.${String(key)}`), value[key])});
        }
        JSON.parse(fs.readFileSync(0)).forEach((object, index) => {
            const [version, group = "core"] = object.apiVersion.split("/").reverse();
            const name = [group, version, object.kind].map(word => word[0].toUpperCase() + word.slice(1)).join("");
            const {validate} = load(`./_schemas/IoK8sApi${name}.js`);
            if (!validate(watched(object, index)))
                faults.push(...validate.errors.map(error => `${error.instancePath} ${error.message}`));
        });
        console.log(JSON.stringify([...faults, ...unread]));
    """
    models = machine.installed("kubernetes-models")
    return sandbox.run("node", "-e", script, models, input=json.dumps(objects).encode()).json


def test_the_manifests_pass_the_schemas(sandbox):
    objects = [document for file in sorted(DEPLOY.glob("kubernetes/*.yaml")) for document in documents(file.name)]
    assert {document["kind"] for document in objects} == {
        "Namespace",
        "Service",
        "StatefulSet",
        "DaemonSet",
        "Deployment",
    }
    assert schema_faults(sandbox, objects) == []

    (wrong_type,), (misspelt,) = documents("agent-daemonset.yaml"), documents("agent-daemonset.yaml")
    wrong_type["spec"]["template"]["spec"]["hostPID"] = "yes"
    misspelt["spec"]["template"]["spec"]["containers"][0]["securityContext"]["runAsUsr"] = 0
    first, second = schema_faults(sandbox, [wrong_type, misspelt])
    assert "hostPID" in first
    assert "runAsUsr" in second


def privileges(uid, capabilities):
    listed = ",".join(["-all", *(f"+{name.lower()}" for name in capabilities)]).replace("+perfmon", "+cap_38")
    user = [f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]
    return machine.permitted("setpriv", *user, "--no-new-privs", "--inh-caps=-all", f"--bounding-set={listed}")


class Pod:
    """A volume is a folder of the sandbox, and the one for /tmp is mounted on TMPDIR, where nobody outside sees it."""

    def __init__(self, sandbox, manifest, secret=None):
        machine.as_user()
        self.sandbox, self.secret = sandbox, secret or {}
        self.spec = documents(manifest)[-1]["spec"]["template"]["spec"]
        assert self.spec.get("hostPID") or self.spec.get("shareProcessNamespace") or len(self.spec["containers"]) == 1
        self.node = Node(sandbox, name="pod")
        for key, value in self.secret.items():
            (sandbox.folder("volume-secret") / key).write_text(value)

    def _prepare(self, name):
        (container,) = (container for container in self.spec["containers"] if container["name"] == name)
        security = self.spec.get("securityContext", {}) | container["securityContext"]
        assert security["capabilities"]["drop"] == ["ALL"]
        added = security["capabilities"].get("add", [])
        mounts = {
            mount["mountPath"]: self.sandbox.folder(f"volume-{mount['name']}") for mount in container["volumeMounts"]
        }
        script = f'mount --bind {mounts.pop("/tmp")} {self.sandbox.tmp} && exec "$@"'
        wrapper = [*self.node.inside, "unshare", "--mount", "sh", "-c", script, "sh"]
        wrapper += [*([] if "PERFMON" in added else machine.without_perf()), *privileges(security["runAsUser"], added)]

        env = NO_PROXY | {"HOSTNAME": FIELDS["metadata.name"], "HOME": "/"}
        for variable in container.get("env", []):
            source = variable.get("valueFrom", {})
            field, key = source.get("fieldRef", {}).get("fieldPath"), source.get("secretKeyRef", {}).get("key")
            value = variable.get("value") or FIELDS.get(field) or self.secret[key]
            env[variable["name"]] = mounts.get(value, value)
        words = [re.sub(r"\$\((\w+)\)", lambda match: env[match[1]], word) for word in container.get("args", [])]
        for path, folder in mounts.items():
            words = [word.replace(f"={path}", f"={folder}") for word in words]
        return words, {"env": env, "wrapper": wrapper}

    def app(self):
        return Apps(self.sandbox).start("hot", **self._prepare("app")[1])

    def start(self, name, addresses, command=None):
        """`addresses` moves the manifest's to loopback. `command` is for `kubectl exec`."""
        words, options = self._prepare(name)
        for address, local in addresses.items():
            assert any(word.endswith(address) for word in words)
            words = [word.replace(address, local) for word in words]
        return self.sandbox.start(self.sandbox.public_copy(self.node.clrlens.path), *(command or words), **options)


def start_agent(pod, hub):
    hub.run("schedule", "new", "all", "service=orders,namespace=prod", "dotnet", "3s", 2)
    agent = pod.start("agent", {"https://clrlens-hub.clrlens.svc:7070": hub.url})
    agent.wait_for("checked in")
    return behind_wrapper(agent)


def sampler_of(hub, oracle, profile):
    hub.run("hub", "get", profile["id"], "-o", "got.nettrace")
    assert "Hot.Crunch" in sampled_methods(oracle, "got.nettrace")
    return own_events(oracle, "got.nettrace", "RecordingStarted")[0]["Sampler"]


def test_the_agent_as_a_sidecar(sandbox, oracle):
    hub = Hub(sandbox, "https")
    pod = Pod(sandbox, "agent-sidecar.yaml", {"token": hub.new_agent("orders", "--enrol") + "\n"})
    pod.app()
    agent = start_agent(pod, hub)
    assert (status(agent.pid)["Uid"].split()[0], int(status(agent.pid)["CapBnd"], 16)) == ("1654", 0)
    profile = hub.await_profiles(1)[0]
    agent.close()
    assert profile["agent"] == "prod.orders-7d9f"
    labels = {"service": "orders", "version": "1.0.0", "pod": "orders-7d9f", "namespace": "prod", "node": "node-1"}
    assert profile["labels"] == labels | {"app": "Fixture"}
    assert sampler_of(hub, oracle, profile) == "weighted"


def test_the_agent_as_a_daemon_set(sandbox, oracle):
    hub = Hub(sandbox, "https")
    pod = Pod(sandbox, "agent-daemonset.yaml", {"token": hub.new_agent("nodes", "--enrol")})
    script = f'mount -t tmpfs none {sandbox.tmp} && exec "$@"'
    container = [*machine.in_container(), "sh", "-c", script, "sh"]
    users = {"ordinary": (1654, []), "another": (2000, []), "root": (0, USUAL_CAPABILITIES.split())}
    for name, user in users.items():
        env = {"TMPDIR": sandbox.tmp, "HOSTNAME": name, "OTEL_SERVICE_NAME": "orders"}
        env["OTEL_RESOURCE_ATTRIBUTES"] = "k8s.namespace.name=prod"
        scenario = "hot" if name == "ordinary" else "idle"
        assert pod.node.app(scenario, env=env, wrapper=[*container, *privileges(*user)]).inner_pid == 1
    agent = start_agent(pod, hub)
    profiles = {
        name: hub.await_profiles(1, holds=lambda row, name=name: row["labels"]["pod"] == name)[0] for name in users
    }
    agent.close()
    assert {(profile["agent"], profile["labels"]["node"]) for profile in profiles.values()} == {("node-1", "node-1")}
    sampler = sampler_of(hub, oracle, profiles["ordinary"])
    machine.needs_perf()
    assert sampler == "kernel"


def test_the_hub_as_a_stateful_set(sandbox):
    pod, port = Pod(sandbox, "hub.yaml"), free_port()
    server = pod.start("hub", {"0.0.0.0:7070": f"127.0.0.1:{port}"})
    server.wait_until(lambda: is_listening(port))
    probe = pod.spec["containers"][0]["readinessProbe"]["httpGet"]
    assert json.loads(fetch(f"{probe['scheme'].lower()}://127.0.0.1:{port}{probe['path']}"))["status"] == "ok"
    token = pod.start("hub", {}, ["agent", "new", "nodes", "--enrol"]).wait().stdout
    pod.node.running_agent("--hub", f"https://127.0.0.1:{port}", token=token).wait_for("checked in")
    behind_wrapper(server).signal(signal.SIGTERM)
    server.wait()


def test_the_monitor_as_a_sidecar(sandbox, clrlens, oracle, work):
    key = clrlens.run("monitor", "generatekey", "--output", "MachineJson").json
    settings, token = key["Authentication"]["MonitorApiKey"], key["AuthorizationHeader"].removeprefix("Bearer ")
    pod = Pod(sandbox, "monitor-sidecar.yaml", {"subject": settings["Subject"], "public-key": settings["PublicKey"]})
    pod.app()
    api, metrics = free_port(), free_port()
    monitor = pod.start("monitor", {"127.0.0.1:52323": f"127.0.0.1:{api}", "0.0.0.0:52325": f"127.0.0.1:{metrics}"})
    monitor.wait_until(lambda: is_listening(api) and is_listening(metrics))
    wait_until(lambda: b"working_set" in fetch(f"http://127.0.0.1:{metrics}/metrics").replace(b".", b"_"), pause=0.3)
    (work / "got.nettrace").write_bytes(fetch(f"http://127.0.0.1:{api}/trace?profile=Cpu&durationSeconds=2", token))
    assert "Hot.Crunch" in sampled_methods(oracle, "got.nettrace")


def test_the_image_that_stands_in_for_microsofts(sandbox, clrlens, work):
    """With the arguments and variables that a manifest written for theirs has, and an app that is pid 1."""
    text = (DEPLOY / "container/Containerfile.monitor").read_text()
    (entry,) = json.loads(re.search(r"^ENTRYPOINT (.*)", text, re.MULTILINE)[1])
    link = work / entry.rpartition("/")[2]
    link.symlink_to(clrlens.path)
    env = dict(word.split("=") for word in shlex.split(" ".join(re.findall(r"^ENV (.*)", text, re.MULTILINE))))
    shared, url = sandbox.root / "new/diag", f"http://127.0.0.1:{(port := free_port())}"
    settings = {
        "DiagnosticPort__ConnectionMode": "Listen",
        "Storage__DefaultSharedPath": shared,
        "Storage__DumpTempFolder": shared / "dumps/growing",
        "Urls": url,
        "Metrics__Endpoints": "http://127.0.0.1:0",
    }
    env |= private_settings(sandbox) | {f"DOTNETMONITOR_{key}": value for key, value in settings.items()}
    monitor = sandbox.start(link, "collect", "--no-auth", env=env, wrapper=machine.in_container())
    monitor.wait_until(lambda: is_listening(port))
    ports = {"DOTNET_DiagnosticPorts": shared / "dotnet-monitor.sock"}
    Apps(sandbox).start("idle", env=ports, wrapper=machine.in_container())
    assert json.loads(fetch(f"{url}/process"))["pid"] == 1
    assert fetch(f"{url}/dump?type=Mini")[:4] == b"\x7fELF"
    assert fetch(f"{url}/") == fetch(f"{url}/openapi.json")
    assert "AUTHENTICATION IS OFF" in json.loads(monitor.stderr)["Message"]
    assert re.fullmatch(r"[-\d]{10}T[:\d]{8}\.\d{7}Z", json.loads(monitor.stdout.splitlines()[0])["Timestamp"])


def test_the_units(sandbox, clrlens, work):
    units = {}
    for file in DEPLOY.glob("systemd/*.service"):
        units[file.stem] = file.read_text().replace("/usr/bin/clrlens", str(clrlens.path))
        (work / file.name).write_text(units[file.stem])
    verify = (machine.installed("systemd-analyze"), "verify", "--man=no", "--recursive-errors=no")
    assert "clrlens" not in sandbox.run(*verify, *work.glob("*.service")).stderr
    (work / "clrlens-wrong.service").write_text(units["clrlens-hub"].replace("KillMode", "KillMood"))
    assert "KillMood" in sandbox.run(*verify, work / "clrlens-wrong.service", expect=None).stderr

    def command(name, options):
        line = re.search(r"^ExecStart=(.*)", units[name], re.MULTILINE)[1].replace("$OPTIONS", options)
        return shlex.split(re.sub(r"=/(etc/clrlens|var/lib)/", f"={work}/", line))

    url = f"http://127.0.0.1:{(port := free_port())}"
    sandbox.start(*command("clrlens-hub", f"--listen {url}")).wait_until(lambda: is_listening(port))
    (work / "agent.token").write_text(clrlens.run("agent", "new", "a", "--data", "clrlens").stdout)
    agent = sandbox.start(*command("clrlens-agent", f"--hub {url}"), wrapper=machine.in_container())
    agent.wait_for("checked in at the hub as a")
