"""Containers that ignore both the end of their input and TERM, on real engines."""

import json
import os
import signal
import subprocess

from stage import MCPREAP, PATIENCE_SECONDS, Stage, hang_up, until

SLOW = [f"--cleanup-timeout={PATIENCE_SECONDS}s", "--grace=1s"]


class Scenes:
    def test_one_in_use_is_one_row_and_is_spared(self):
        image = self.image("-db")
        line = self.run_line(image, f"--name={self.name}")
        entry = {"command": line[0], "args": line[1:]}
        (self.home / ".claude.json").write_text(json.dumps({"mcpServers": {f"{self.tag}-orders": entry}}))
        client, container = self.start(image, line)

        [row] = self.rows()

        assert (row["name"], row["state"], row["pid"]) == (f"{self.tag}-orders", "active", client.pid)
        assert row["container"]["image"].startswith(image)
        assert [row["container"][key] for key in ["engine", "id", "name"]] == [self.engine, container, self.name]
        assert [member["command"][0] for member in row["processes"]] == [self.engine, "/bin/sleep"]
        assert self.sweep() == set()
        assert self.running(image) == {container}

    def test_a_dead_hosts_containers_are_stopped_named_or_not(self):
        image = self.image()
        options = [[], [f"--name={self.name}"], [f"--cidfile={self.home}/id"]]
        started = [self.start(image, self.run_line(image, *given)) for given in options]
        containers = {container for _, container in started}
        for client, _ in started:
            hang_up(client)
        self.await_states(dict.fromkeys(containers, "orphaned"))

        planned = self.mcpreap("sweep", "--dry-run")["containers"]
        assert {stop["id"] for stop in planned} == self.running(image) == containers

        assert self.sweep() == containers
        assert self.running(image) == set()
        assert all(client.poll() is not None for client, _ in started)

    def test_a_killed_clients_container_keeps_its_name_and_is_stopped_but_not_removed(self):
        image = self.image("-db")
        line = [self.engine, "run", "-i", "--network=none", "-e", "BASE=orders", image]
        other = [word.replace("orders", "stock") for word in line]
        entries = {f"{self.tag}-{words[-2][5:]}": {"command": words[0], "args": words[1:]} for words in [line, other]}
        (self.home / ".claude.json").write_text(json.dumps({"mcpServers": entries}))
        client, container = self.start(image, line)

        client.kill()

        self.await_states({container: "orphaned"})
        assert [row["configured_names"] for row in self.rows()] == [[f"{self.tag}-orders"]]
        assert self.sweep() == {container}
        assert self.running(image) == set()
        assert container in self.cli("rm", container)

    def test_a_label_makes_a_server(self):
        image = self.image("-tool", "LABEL io.modelcontextprotocol.server.name=example/tool")
        client, container = self.start(image, self.run_line(image))

        client.kill()

        self.await_states({container: "orphaned"})
        assert self.sweep() == {container}

    def test_what_is_meant_to_last_is_never_an_orphan(self):
        image = self.image()
        plain = [self.engine, "run", "-i", "--network=none"]
        kinds = [["--detach"], ["--restart=on-failure"], ["--label=toolhive=true"], ["--detach", "--tty"]]
        started = [self.start(image, [*plain, *options, image]) for options in kinds]
        containers = {container for _, container in started}

        for client, _ in started:
            client.kill()

        self.await_states(dict.fromkeys(containers, "service"))
        assert self.sweep() == set()
        assert self.running(image) == containers

    def test_a_job_whose_client_was_killed_is_spared(self):
        batch, server = self.image("-batch"), self.image()
        job_client, job = self.start(batch, self.run_line(batch))
        task_client, task = self.start(server, [*self.run_line(server), "sleep", "3599"])

        job_client.kill()
        task_client.kill()

        self.await_states({task: "suspect"})
        assert self.sweep() == set()
        assert (self.running(batch), self.running(server)) == ({job}, {task})

    def test_of_two_unnamed_copies_only_the_leaked_one_is_stopped(self):
        image = self.image()
        _, used = self.start(image, self.run_line(image))
        client, leaked = self.start(image, self.run_line(image))

        client.kill()

        self.await_states({used: "active", leaked: "orphaned"})
        assert self.sweep() == {leaked}
        assert self.running(image) == {used}

    def test_one_whose_output_is_still_read_or_that_has_a_visitor_is_spared(self):
        image, other = self.image(), self.image("-other-mcp")
        reader, answering = self.start(image, self.run_line(image))
        client, visited = self.start(other, self.run_line(other))
        visit = [self.engine, "exec", visited, "sh", "-c", "echo in; exec sleep 3600"]
        self.clients.append(subprocess.Popen(visit, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        assert self.clients[-1].stdout.readline() == b"in\n"

        reader.stdin.close()
        client.kill()

        self.await_states({answering: {"docker": "unknown", "podman": "active"}[self.engine], visited: "suspect"})
        assert self.sweep() == set()

    def test_wrap_stops_its_own_container_however_it_ends(self):
        image = self.image()
        _, bystander = self.start(image, self.run_line(image))
        for ending in ["hang-up", "term", "kill of the group"]:
            with self.subTest(ending):
                command = [MCPREAP, "wrap", *SLOW, "--", *self.run_line(image)]
                wrap, container = self.start(image, command, start_new_session=True)
                assert [row["pid"] for row in self.rows() if (row["container"] or {}).get("id") == container] == [
                    wrap.pid
                ]

                if ending == "hang-up":
                    hang_up(wrap)
                elif ending == "term":
                    wrap.terminate()
                else:
                    os.killpg(wrap.pid, signal.SIGKILL)

                wrap.wait(PATIENCE_SECONDS)
                until("only the bystander runs", lambda: self.running(image) == {bystander})

    def test_each_of_two_jobs_stops_only_its_own_container(self):
        image = self.image()
        # The job holds its client's wire until it has read a line, and then exits.
        host = "import subprocess as s, sys; c = s.Popen(sys.argv[1:], stdin=s.PIPE, stdout=s.PIPE); input()"
        reports = [self.home / name for name in ["first.json", "second.json"]]
        stray_client, stray = self.start(image, self.run_line(image))
        stray_client.kill()
        jobs = []
        for report in reports:
            line = [MCPREAP, "run", *SLOW, "--check", f"--report={report}", "--", "python3", "-c", host]
            jobs.append(self.start(image, [*line, *self.run_line(image)], stderr=subprocess.DEVNULL))
        left = {stray} | {container for _, container in jobs}

        for (job, container), report in zip(jobs, reports, strict=True):
            job.communicate(b"\n", PATIENCE_SECONDS)

            left.remove(container)
            document = json.loads(report.read_text())
            assert [stop["id"] for stop in document["containers"]] == [container], document
            assert (job.returncode != 0, document["complete"], document["leftovers"]) == (True, True, [])
            assert self.running(image) == left


class Docker(Scenes, Stage):
    engine = "docker"

    def test_a_member_of_its_group_cannot_read_the_pipe(self):
        user = {"user": 4242, "group": 4242, "extra_groups": [os.stat("/var/run/docker.sock").st_gid]}
        image = self.image()
        unnamed_client, unnamed = self.start(image, self.run_line(image), **user)
        named_client, named = self.start(image, self.run_line(image, f"--name={self.name}"), **user)
        self.await_states({unnamed: "unknown", named: "active"}, **user)

        unnamed_client.kill()
        hang_up(named_client)

        self.await_states({unnamed: "suspect", named: "orphaned"}, **user)
        assert self.sweep(**user) == {named}
        assert self.sweep() == {unnamed}

    def test_wrap_needs_no_sight_of_the_engine(self):
        image = self.image()
        hidden = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]
        wrap, _ = self.start(image, [*hidden, MCPREAP, "wrap", *SLOW, "--", *self.run_line(image)])

        hang_up(wrap)

        wrap.wait(PATIENCE_SECONDS)
        assert self.running(image) == set()


class Podman(Scenes, Stage):
    engine = "podman"
